import { once } from 'node:events';
import zlib from 'node:zlib';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { rawSocket, send } from './support/clients.js';
import { cli, proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const GET = 'GET / HTTP/1.1\r\nHost: x\r\n\r\n';
const SSE = 'text/event-stream';
const SECOND = { message: { n: 2 } };
const events = [1, 2, 3].map((n) => `data: {"n":${n}}\n\n`);
const lines = [1, 2, 3].map((n) => `{"n":${n}}\n`);
const compressors = {
  gzip: zlib.createGzip,
  deflate: zlib.createDeflate,
  br: zlib.createBrotliCompress,
};

const ended = (proxy) => proxy.wait({ type: 'response' });
const whole =
  (body, headers = {}) =>
  (_request, response) =>
    response.writeHead(200, { ...headers, 'content-length': body.length }).end(body);
const inChunks = (body) => (_request, response) => response.write(body, () => response.end());

/** A stream that stays open after its messages. */
const streaming = (type, messages, coding) => async (_request, response) => {
  response.writeHead(200, { 'content-type': type, ...(coding && { 'content-encoding': coding }) });
  if (!coding) return response.write(messages.join(''));
  const compressor = compressors[coding]();
  compressor.pipe(response);
  for (const message of messages) {
    compressor.write(message);
    await new Promise((resolve) => compressor.flush(resolve));
  }
};

async function faulted(t, handle, rule) {
  const proxy = await proxyTo(t, await httpUpstream(t, handle));
  await proxy.arm(rule);
  return proxy;
}

async function faultedWebSocket(t, rule) {
  const upstream = await httpUpstream(t);
  const accepted = once(new WebSocketServer({ server: upstream }), 'connection');
  const proxy = await proxyTo(t, upstream);
  await proxy.arm(rule);
  const client = new WebSocket(proxy.proxy.replace('http', 'ws')).on('error', () => {});
  t.teardown(() => client.terminate());
  const got = [];
  client.on('message', (data) => got.push(String(data)));
  const [[peer]] = await Promise.all([accepted, once(client, 'open')]);
  return { proxy, client, peer, got };
}

/** Reads a reply from a raw socket, and says whether the connection was closed or reset. */
async function readToEnd(t, proxy) {
  const client = rawSocket(t, proxy.proxy, GET);
  await client.closed;
  return { text: client.text, how: client.socket.errored ? 'reset' : 'close' };
}

for (const ending of ['close', 'reset']) {
  t.test(`ending: ${ending} comes after the bytes so far`, async (t) => {
    for (const [handle, rule, last] of [
      [whole('0123456789'), { action: 'truncate', bytes: 4 }, '\r\n0123'],
      [whole('0123456789'), { action: 'truncate', bytes: 0 }, '\r\n\r\n'],
      [inChunks('0123456789'), { action: 'truncate', fraction: 0.5 }, '\r\n01234\r\n'],
      [streaming(SSE, events), { action: 'cut', match: SECOND }, `${events[0]}\r\n`],
    ]) {
      const proxy = await faulted(t, handle, { ...rule, ending });
      const { text, how } = await readToEnd(t, proxy);
      t.strictSame([text.endsWith(last), how], [true, ending], JSON.stringify(last));
      const line = await ended(proxy);
      t.match(line, { outcome: 'reset', injected: true });
      t.equal(line.ending, ending === 'reset' ? ending : undefined);
    }
  });
}

t.test('a reset waits for a slow reader', { skip: process.platform !== 'linux' }, async (t) => {
  const bytes = 1_000_000;
  const proxy = await faulted(t, whole('x'.repeat(2 * bytes)), {
    action: 'truncate',
    bytes,
    ending: 'reset',
  });
  const client = rawSocket(t, proxy.proxy, GET);
  client.socket.on('data', () =>
    setTimeout(() => client.socket.resume(), 20, client.socket.pause()),
  );
  await client.closed;
  // Node drops what a paused stream has read but not yet emitted, so this counts at the socket.
  const headBytes = client.text.indexOf('\r\n\r\n') + 4;
  t.equal(client.socket.bytesRead - headBytes, bytes);
});

t.test('ending: clean gives a reply that fetch reads with no error', async (t) => {
  const packed = whole(zlib.gzipSync('0123456789'), { 'content-encoding': 'gzip' });
  const cut = { action: 'cut', match: SECOND };
  const inject = { action: 'inject', match: { message: { n: 1 } }, event: 'error', data: 'oops' };
  for (const [handle, rule, wanted] of [
    [whole('0123456789'), { action: 'truncate', bytes: 4 }, '0123'],
    [inChunks('0123456789'), { action: 'truncate', bytes: 4 }, '0123'],
    [packed, { action: 'truncate', fraction: 0.5 }, '01234'],
    [streaming(SSE, events), { action: 'truncate', bytes: 17 }, `${events[0]}da`],
    [streaming(SSE, events, 'gzip'), { action: 'truncate', bytes: 15 }, events[0]],
    [streaming('application/x-ndjson', lines), cut, lines[0]],
    ...[undefined, ...Object.keys(compressors)].map((coding) => [
      streaming(SSE, events, coding),
      cut,
      events[0],
    ]),
    [streaming(SSE, events), inject, `${events[0]}event: error\ndata: oops\n\n`],
  ]) {
    const proxy = await faulted(t, handle, { ...rule, ending: 'clean' });
    t.equal(await (await fetch(proxy.proxy)).text(), wanted);
    t.match(await ended(proxy), { outcome: 'complete', injected: true, ending: 'clean' });
  }
});

t.test('a compressed stream that is cut cleanly has a valid trailer and capture', async (t) => {
  const proxy = await faulted(t, streaming(SSE, events, 'gzip'), {
    action: 'cut',
    match: SECOND,
    ending: 'clean',
  });
  t.equal(String(zlib.gunzipSync((await send(proxy.proxy, '/')).body)), events[0]);
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('a WebSocket gets a Close frame only from ending: clean', async (t) => {
  for (const rule of [
    { action: 'cut', match: SECOND },
    { action: 'truncate', bytes: 12 },
  ]) {
    for (const [ending, code] of [
      ['clean', 1000],
      ['reset', 1006],
    ]) {
      const { proxy, client, peer, got } = await faultedWebSocket(t, { ...rule, ending });
      const closed = new Promise((resolve) => client.on('close', resolve));
      for (const line of lines) peer.send(line);
      t.strictSame([await closed, got], [code, [lines[0]]], `${rule.action}, ${ending}`);
      t.match(await ended(proxy), { injected: true, ending });
    }
  }
});

t.test('a clean cut of what the client sends closes both sides normally', async (t) => {
  const { client, peer } = await faultedWebSocket(t, {
    action: 'cut',
    match: { ...SECOND, direction: 'to-upstream' },
    ending: 'clean',
  });
  client.send(lines[1]);
  const closes = await Promise.all([once(client, 'close'), once(peer, 'close')]);
  t.strictSame(
    closes.map(([code]) => code),
    [1000, 1000],
  );
});

t.test('ending: stall sends the first bytes, and waits for the client to leave', async (t) => {
  for (const handle of [whole('0123456789'), inChunks('0123456789')]) {
    const proxy = await faulted(t, handle, { action: 'truncate', bytes: 4, ending: 'stall' });
    const client = rawSocket(t, proxy.proxy, GET);
    await client.until('0123');
    t.match((await proxy.client.status()).holds, [{ action: 'truncate' }]);
    client.destroy();
    t.match(await ended(proxy), { outcome: 'client-abort', bytes: 4, ending: 'stall' });
    t.equal(proxy.records('fault').length, 1);
  }
});

t.test('stage: body sends the head at once, and tags the messages that it delays', async (t) => {
  for (const handle of [whole(events[0]), streaming(SSE, events)]) {
    const proxy = await proxyTo(t, await httpUpstream(t, handle));
    const rules = [{ id: 'late', action: 'delay', stage: 'body', duration: '10m' }];
    const attempt = await proxy.client.attempt({ rules });
    const client = rawSocket(t, proxy.proxy, GET);
    t.match(await client.until('\r\n\r\n'), /x-harness: injected[^]*\r\n\r\n$/);
    await attempt.end();
    await client.until(events[0]);
    t.ok(proxy.records('message').every(({ rule }) => rule === 'late'));
  }
});

t.test('stage: request throttles the upload, and skips a request with no body', async (t) => {
  const upstream = await httpUpstream(t, (_request, response, body) => response.end(body));
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ action: 'throttle', stage: 'request', bytesPerSecond: 1000 });
  const body = 'x'.repeat(200);
  t.equal((await send(proxy.proxy, '/', { method: 'POST', body })).text, body);
  const line = await ended(proxy);
  t.ok(line.injected && line.durationMs >= 190, `took ${line.durationMs} ms`);
  t.notOk((await send(proxy.proxy, '/')).headers['x-harness']);
  t.match(proxy.records('fault.skipped'), [{ reason: /no HTTP body/ }]);
});

t.test('event renames a patched SSE event, and is skipped on other streams', async (t) => {
  const rule = { action: 'patch', match: SECOND, patch: { n: 9 }, event: 'new' };
  const sse = await faulted(t, streaming(SSE, [`id: 7\nevent: old\n${events[1]}`]), rule);
  t.match(
    await rawSocket(t, sse.proxy, GET).until('9}\n\n'),
    '\r\nevent: new\nid: 7\ndata: {"n":9}',
  );
  t.match(sse.records('message'), [{ event: 'new', injected: true, native: { event: 'old' } }]);
  const ndjson = await faulted(t, streaming('application/x-ndjson', lines), rule);
  await rawSocket(t, ndjson.proxy, GET).until(lines.join(''));
  t.match(ndjson.records('fault.skipped'), [{ reason: /only a server-sent event/ }]);
});

t.test('a stall with a heartbeat sends nothing else', async (t) => {
  const rule = { action: 'stall', match: SECOND, heartbeat: '5ms' };
  const finite = (_request, response) =>
    response.writeHead(200, { 'content-type': SSE }).end(events.join(''));
  const proxy = await faulted(t, finite, rule);
  const stream = rawSocket(t, proxy.proxy, GET);
  await stream.until(': heartbeat\n\n\r\nd\r\n: heartbeat');
  t.notMatch(stream.text, /"n":[23]/);
  stream.destroy();
  t.match(await ended(proxy), { outcome: 'client-abort', injected: true });

  const { client, peer, got } = await faultedWebSocket(t, rule);
  for (const line of lines) peer.send(line);
  await once(client, 'ping');
  await once(client, 'ping');
  t.strictSame(got, [lines[0]]);
});

t.test('a heartbeat can be a message, which is recorded as injected', async (t) => {
  const rule = { action: 'stall', match: SECOND, heartbeat: '5ms', event: 'ping', data: {} };
  const proxy = await faulted(t, streaming(SSE, events), rule);
  t.notMatch(await rawSocket(t, proxy.proxy, GET).until('event: ping\ndata: {}\n\n'), /"n":[23]/);
  t.match(proxy.records('message')[1], { event: 'ping', injected: true, action: 'stall' });
});

t.test('code answers a JSON-RPC request with an error for its ID', async (t) => {
  const proxy = await faulted(t, undefined, { action: 'fail', code: -32000, message: 'no' });
  const call = (id) => `{"jsonrpc":"2.0","id":${id},"method":"m"}`;
  const error = (id) => `{"jsonrpc":"2.0","id":${id},"error":{"code":-32000,"message":"no"}}`;
  const post = (body) =>
    send(proxy.proxy, '/', {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json' },
    });
  for (const id of ['1', '"a"', '12345678901234567890'])
    t.has(await post(call(id)), { status: 200, text: error(id) });
  t.equal((await post(`[${call(1)},${call(2)}]`)).text, `[${error(1)},${error(2)}]`);
  t.match(await ended(proxy), { injected: true, forwarded: false, rpcError: { code: -32000 } });
  t.equal((await post('{"id":1}')).status, 503, 'any other request gets an HTTP error');
});

t.test('a setting that cannot apply is refused, with the reason', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  for (const [rule, reason] of [
    [{ action: 'cut', match: SECOND, ending: 'stall' }, /ending.*clean/],
    [{ action: 'truncate' }, /either bytes or fraction/],
    [{ action: 'truncate', bytes: 1, fraction: 0.5 }, /either bytes or fraction/],
    [{ action: 'fail', stage: 'body' }, /stage of fail is request or response/],
    [{ action: 'patch', patch: {}, event: 'a' }, /event.*needs match.message/],
    [{ action: 'inject', match: SECOND, data: 1, event: 'a\nb' }, /one line/],
    [{ action: 'stall', match: SECOND, heartbeat: 0 }, /at least 1ms/],
  ])
    await t.rejects(proxy.arm(rule), reason);
});
