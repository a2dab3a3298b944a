import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { Masks } from '../dist/reports/masks.js';
import { send } from './support/clients.js';
import { captureFile, proxyTo, scratch } from './support/proxy.js';
import { mismatches, replayOf } from './support/replay.js';
import { httpUpstream } from './support/servers.js';

const SSE = { 'content-type': 'text/event-stream' };
const get = ({ proxy }) => send(proxy, '/');
const lastLine = (proxy) => proxy.records('response').at(-1);

/** Gives all that the client heard, and how its socket closed. */
async function talk(proxy, act = () => {}) {
  const after = proxy.records().length;
  const client = new WebSocket(proxy.proxy.replace('http', 'ws'));
  const heard = [];
  client.on('message', (data) => heard.push(String(data))).on('open', () => act(client));
  const [code, reason] = await once(client, 'close');
  await proxy.wait({ type: 'response', after });
  return [...heard, code, String(reason)];
}

function socketReplay(t, serve, act, options) {
  const record = (source, server) => {
    new WebSocketServer({ server }).on('connection', serve);
    return talk(source, act);
  };
  return replayOf(t, undefined, record, {}, options);
}

/** A replay of the same capture, as a release that knew no such field would have written it. */
function withoutField(t, { source }, field) {
  const lines = source.records().map((record) => JSON.stringify({ ...record, [field]: undefined }));
  const capture = join(scratch(), 'old.ndjson');
  writeFileSync(capture, `${lines.join('\n')}\n`);
  return proxyTo(t, undefined, { replay: { capture } });
}

t.test('a WebSocket ends as the server ended it', async (t) => {
  const endings = [
    [(peer) => peer.close(4001, 'bye'), 4001, 'bye'],
    [(peer) => peer.close(), 1005, ''],
    [(peer) => peer.terminate(), 1006, ''],
  ];
  for (const [end, code, reason] of endings) {
    const proxy = await socketReplay(t, (peer) => peer.send('a', () => end(peer)));
    t.strictSame(lastLine(proxy.source).close, {
      code,
      ...(reason && { reason }),
      first: 'upstream',
    });
    t.strictSame(await talk(proxy), ['a', code, reason]);
    t.strictSame(mismatches(proxy), [undefined]);
    t.strictSame(await talk(await withoutField(t, proxy, 'close')), ['a', 1000, '']);
  }
});

t.test('whoever had the last word, the side that closed first does so again', async (t) => {
  const speak = (client) => client.send('x');
  const refused = await socketReplay(
    t,
    (peer) => peer.on('message', () => peer.close(1008)),
    speak,
  );
  t.strictSame(await talk(refused, speak), [1008, '']);

  const leave = (client) => client.on('message', () => client.close(4002, 'done'));
  const left = await socketReplay(t, (peer) => peer.send('a'), leave);
  t.strictSame(await talk(left, leave), ['a', 4002, 'done']);
  t.equal(lastLine(left).close.first, 'client');
});

t.test("a close's reason is redacted, cut to fit, and kept only with bodies", async (t) => {
  const serve = (peer) => peer.close(4001, `${'é'.repeat(55)}?token=a1b2c3`);
  const proxy = await socketReplay(t, serve);
  t.equal(lastLine(proxy.source).close.reason, `${'é'.repeat(55)}?token=[REDACTED]`);
  t.strictSame(await talk(proxy), [4001, `${'é'.repeat(55)}?token=[REDAC`]);
  const bare = { code: 4001, first: 'upstream' };
  t.strictSame(new Masks().mask(lastLine(proxy.source)).close, bare);
  t.strictSame(lastLine(proxy).close, bare);
});

t.test(
  "a WebSocket's line says when the client's messages are not the recorded ones",
  async (t) => {
    const saying = (texts) => (client) => {
      for (const text of texts) client.send(text);
      client.close(1000);
    };
    const recorded = ['{"token":"first-credential","n":1.10}', Buffer.from([255]), '{"id":1}'];
    const proxy = await socketReplay(t, () => {}, saying(recorded));
    const cases = [
      [recorded, undefined],
      [recorded.with(0, '{"n":1.1,"token":"another-credential"}'), undefined],
      [['other', 'another'], 'its message 1 differs from capture.ndjson:L4'],
      [recorded.with(1, Buffer.from([254])), 'its message 2 differs from capture.ndjson:L5'],
      [
        [...recorded.with(2, '{"id":2}'), 'more'],
        'its message 3 differs from capture.ndjson:L6 only in IDs, which are mapped; ' +
          'its message 4 is more than was recorded, and gets no answer',
      ],
    ];
    for (const [texts, mismatch] of cases) {
      const replay = await proxyTo(t, undefined, { replay: { capture: proxy.source.capture } });
      await talk(replay, saying(texts));
      t.strictSame(mismatches(replay), [mismatch]);
    }
  },
);

t.test("a handshake's key is no ID", async (t) => {
  const shake = async (proxy, key) => {
    const headers = {
      connection: 'Upgrade',
      upgrade: 'websocket',
      'sec-websocket-key': key,
      'sec-websocket-version': '13',
    };
    const request = http.get(proxy.proxy, { headers, agent: false });
    (await once(request, 'upgrade'))[1].destroy();
    await proxy.wait({ type: 'response' });
  };
  const proxy = await replayOf(t, undefined, (source, server) => {
    new WebSocketServer({ server }).on('connection', (peer) => peer.send('a'));
    return shake(source, 'dGhlIHNhbXBsZSBub25jZQ==');
  });
  await shake(proxy, 'x3JJHMbDL1EzLkh9GBhXDw==');
  t.strictSame(mismatches(proxy), [undefined]);
});

t.test('what a stream leaves out, its line says', async (t) => {
  const deep = '['.repeat(5000) + ']'.repeat(5000);
  const events = `data: a\n\ndata: ${deep}\n\ndata: ${deep}\n\ndata: b\n\n`;
  const gap = await replayOf(t, (_, response) => response.writeHead(200, SSE).end(events), get);
  t.equal((await get(gap)).text, 'data: a\n\ndata: b\n\n');
  t.match(mismatches(gap)[0], /^the message at capture.ndjson:L5 is left out: [^;]*limit[^;]*$/);

  const error = await replayOf(
    t,
    (_, response) => response.writeHead(429, SSE).end('{"a":1}'),
    get,
  );
  t.equal((await get(error)).status, 429);
  t.match(mismatches(error)[0], /L2 has a reply of 7 bytes with no event/);
});

t.test('trailers are redacted, replayed and never published', async (t) => {
  const serve = (type) => (_request, response) => {
    response.writeHead(200, { trailer: 'grpc-status', ...type }).write('data: a\n\n');
    response.addTrailers({ 'Grpc-Status': '5', 'x-api-key': 'trailing-credential' });
    response.end();
  };
  for (const type of [{}, SSE]) {
    const proxy = await replayOf(t, serve(type), get);
    const { text, headers, rawTrailers } = await get(proxy);
    t.strictSame(
      [text, headers.trailer, rawTrailers, mismatches(proxy)],
      ['data: a\n\n', 'grpc-status', ['grpc-status', '5', 'x-api-key', '[REDACTED]'], [undefined]],
    );
    t.notMatch(readFileSync(captureFile(proxy.source.capture), 'utf8'), 'trailing-credential');
    t.equal(new Masks().mask(lastLine(proxy.source)).trailers, undefined);
    const old = await withoutField(t, proxy, 'trailers');
    t.strictSame((await get(old)).rawTrailers, []);
    t.match(mismatches(old)[0], /announces trailers/);
  }
  const facts = await proxyTo(t, await httpUpstream(t, serve({})));
  await get(facts);
  t.equal(lastLine(facts).trailers, undefined);
});

t.test('a client can revalidate with the ETag that it was served', async (t) => {
  const visit = async (proxy) => {
    const { etag = '' } = (await get(proxy)).headers;
    return [etag, (await send(proxy.proxy, '/', { headers: { 'if-none-match': etag } })).status];
  };
  const serve = ({ headers }, response) =>
    response.writeHead(headers['if-none-match'] ? 304 : 200, { etag: '"v1"' }).end('a');
  const proxy = await replayOf(t, serve, visit);
  t.strictSame(await visit(proxy), ['"v1"', 304]);
  t.strictSame(mismatches(proxy), [undefined, undefined]);
});

t.test('JSON keeps its numbers beside a credential, and loses only a BOM', async (t) => {
  const numbers = ['1.10', '1e3', '-0', '0.00000001', '12345678.123456789012', '1E400'];
  const bodies = [
    '\ufeff{"a":1.10}',
    '\ufeff{"password":"hunter2-hunter2"}',
    ...numbers.map((number) => `{"password":"hunter2-hunter2","n":[${number}]}`),
  ];
  const visit = ({ proxy }) =>
    Promise.all(bodies.map(async (_, at) => (await send(proxy, `/${at}`)).text));
  const serve = ({ url }, response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(bodies[url.slice(1)]);
  t.strictSame(
    await visit(await replayOf(t, serve, visit)),
    bodies.map((body) => body.replace('hunter2-hunter2', '[REDACTED]').trim()),
  );
});

t.test('a URL of the recorded server or its proxy leads to the replay', async (t) => {
  let others;
  const textOf = (proxy, upstream) =>
    `${proxy}/a ${upstream}?b ${proxy.replace('http', 'ws')} ${others}.`;
  for (const type of [{}, SSE]) {
    const serve = ({ headers, socket }, response) => {
      const [proxy, upstream] = [`http://${headers.host}`, `http://127.0.0.1:${socket.localPort}`];
      others = `${proxy}0/a http://127.0.0.1/a`;
      response.writeHead(200, { ...type, 'operation-location': `${proxy}/op` });
      response.end(`data: ${textOf(proxy, upstream)} "${proxy.replaceAll('/', '\\/')}"\n\n`);
    };
    const replay = await replayOf(t, serve, get);
    const [{ text, headers }, { proxy }] = [await get(replay), replay];
    t.equal(text, `data: ${textOf(proxy, proxy)} "${proxy}"\n\n`);
    t.equal(headers['operation-location'], `${proxy}/op`);
  }
});
