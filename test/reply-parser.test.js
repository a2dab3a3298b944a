import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { ReplyParser } from '../dist/transports/http/upstream/reply-parser.js';
import { send } from './support/clients.js';
import { chunked, cuts, holds } from './support/random.js';
import { rawUpstream } from './support/servers.js';

function parse(pieces) {
  const got = { body: Buffer.alloc(0) };
  const parser = new ReplyParser('GET', {
    interim() {},
    head: ({ status, headers }) => Object.assign(got, { status, rawHeaders: headers }),
    data: (chunk) => (got.body = Buffer.concat([got.body, chunk])),
  });
  for (const piece of pieces) parser.push(piece);
  assert.ok(parser.isComplete || parser.endsByClosing);
  return { ...got, rawTrailers: parser.trailers };
}

const fields = fc
  .array(fc.stringMatching(/^X-[a-zA-Z]{1,4}:[ \t]{0,2}[!-~\xa0-\xff]{0,9} {0,2}$/), {
    maxLength: 4,
  })
  .map((lines) => lines.map((line) => `${line}\r\n`).join(''));
const parts = fc.array(fc.stringMatching(/^[0a\r\n\xff]{1,30}$/), { maxLength: 4 });
const chunk = (part) =>
  `${part.length.toString(16)}${part.length % 2 ? ';a=b' : ''}\r\n${part}\r\n`;
const framedBody = fc.oneof(
  parts.map((all) => `\r\n${all.join('')}`),
  parts.map((all) => `Content-Length: ${all.join('').length}\r\n\r\n${all.join('')}`),
  fc
    .tuple(parts, fields)
    .map(
      ([all, trailers]) =>
        `Transfer-Encoding: chunked\r\n\r\n${all.map(chunk).join('')}0\r\n${trailers}\r\n`,
    ),
);
const replies = fc
  .tuple(fc.constantFrom('', 'HTTP/1.1 103 Early\r\nLink: a\r\n\r\n'), fields, framedBody)
  .map(([interim, headers, body]) =>
    Buffer.from(`${interim}HTTP/1.1 200 OK\r\n${headers}${body}`, 'latin1'),
  );

t.test('a reply is read as node:http reads it', async (t) => {
  let reply;
  const upstream = await rawUpstream(t, (socket) => socket.end(reply));
  await holds(
    t,
    'however it is cut',
    fc.asyncProperty(replies, cuts, async (bytes, offsets) => {
      reply = bytes;
      const { status, rawHeaders, rawTrailers, body } = await send(upstream.url, '/');
      assert.deepEqual(parse(chunked(bytes, offsets)), { status, rawHeaders, rawTrailers, body });
    }),
    300,
  );
});

t.test('a reply that curl refuses is refused, with the cause', async (t) => {
  const OK = 'HTTP/1.1 200 OK\r\n';
  for (const [text, message] of [
    ['SSH-2.0\r\n', /status line/],
    [`${OK}Content-Length: -1\r\n\r\n`, /not a number/],
    [`${OK}Content-Length: many\r\n\r\n`, /not a number/],
    [`${OK}no colon\r\n\r\n`, /malformed/],
    [`${OK}A: b\0c\r\n\r\n`, /malformed/],
    [`${OK}Transfer-Encoding: chunked\r\n\r\nx1\r\n`, /no valid size/],
    [`${OK}Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n`, /longer than/],
    [`${OK}A: ${'a'.repeat(1 << 20)}`, /too long/],
  ])
    t.throws(() => parse([Buffer.from(text)]), { code: 'INVALID_REPLY', message });
});
