import assert from 'node:assert/strict';
import { once } from 'node:events';
import fc from 'fast-check';
import t from 'tap';
import { openStream, send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { chunked, cuts, holds, sseStream } from './support/random.js';
import { httpUpstream } from './support/servers.js';

const bytes = fc.oneof(
  fc.uint8Array({ maxLength: 2000 }).map((array) => Buffer.from(array)),
  fc.json().map((text) => Buffer.from(text)),
);
const header = fc.tuple(
  fc.constantFrom(
    'X-A',
    'x-a',
    'X-b',
    'Cookie',
    'Set-Cookie',
    'Authorization',
    'Content-Type',
    'Content-Encoding',
    'ETag',
    'Location',
  ),
  fc.oneof(
    fc.constantFrom('application/json', 'gzip', ''),
    fc.stringMatching(/^[!-~\xa1-\xff][ -~]{0,20}[!-~]$/),
  ),
);
const message = {
  headers: fc.array(header, { maxLength: 6 }).map((pairs) => pairs.flat()),
  body: bytes,
  isChunked: fc.boolean(),
};
const requests = fc.record({
  ...message,
  method: fc.constantFrom('GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'REPORT'),
  path: fc.oneof(
    fc.constantFrom('/api/skill', '/api/model', '/api/session', '/api/session/s/prompt'),
    fc.stringMatching(/^\/[!-~]{0,30}$/),
  ),
});
const replies = fc.record({
  ...message,
  status: fc.constantFrom(200, 201, 204, 301, 304, 401, 421, 500, 503),
});

const framed = ({ headers, body, isChunked }) => [
  ...headers,
  ...(isChunked ? ['Transfer-Encoding', 'chunked'] : ['content-length', String(body.length)]),
];

/** The headers without those that may differ on each connection. */
function endToEnd(raw) {
  const pairs = raw.flatMap((name, at) => (at % 2 ? [] : [`${name}: ${raw[at + 1]}`]));
  return pairs.filter((pair) => !/^(connection|keep-alive|date):/i.test(pair));
}

for (const bodies of ['facts', 'full']) {
  t.test(
    `random exchanges look the same with and without the proxy, in ${bodies} mode`,
    async (t) => {
      let reply;
      const upstream = await httpUpstream(t, (_request, response) =>
        response.writeHead(reply.status, framed(reply)).end(reply.body),
      );
      const proxy = await proxyTo(t, upstream, { bodies });
      await proxy.arm({ match: { body: { never: 'sent' } }, action: 'reset' });
      async function bothSides(base, { method, path, body, ...request }) {
        const got = await send(base, path, {
          method,
          body,
          headers: ['Host', 'x', ...framed({ ...request, body })],
        });
        const [seen, ...more] = upstream.seen.splice(0);
        return {
          ...seen,
          more,
          rawHeaders: endToEnd(seen.rawHeaders),
          got: [got.error, got.status, got.body, endToEnd(got.rawHeaders)],
        };
      }
      await holds(
        t,
        'on both sides',
        fc.asyncProperty(requests, replies, async (request, next) => {
          reply = next;
          assert.deepEqual(
            await bothSides(proxy.proxy, request),
            await bothSides(upstream.url, request),
          );
        }),
        300,
      );
    },
  );
}

for (const armed of [false, true]) {
  t.test(
    `a stream is byte-identical however it is chunked${armed ? ', with a rule armed that does not fire' : ''}`,
    async (t) => {
      const upstream = await httpUpstream(t, (_request, response) =>
        response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders(),
      );
      const proxy = await proxyTo(t, upstream);
      await proxy.arm({ armed, match: { message: { type: 'never' } }, action: 'drop' });
      await holds(
        t,
        'for any stream, even one that ends in mid-event',
        fc.asyncProperty(sseStream, cuts, async (sent, offsets) => {
          const [stream, [, response]] = await Promise.all([
            openStream(proxy.proxy),
            once(upstream, 'seen'),
          ]);
          // Each write is one HTTP chunk, so the proxy gets it apart from the others.
          for (const chunk of chunked(sent, offsets)) response.write(chunk);
          response.end();
          await stream.closed;
          assert.equal(stream.text, sent.toString('latin1'));
        }),
      );
    },
  );
}
