import { once } from 'node:events';
import t from 'tap';
import { rawSocket, send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';

const ask = (path, method = 'GET') => `${method} ${path} HTTP/1.1\r\nHost: x\r\n\r\n`;
const head = (body) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n`;
const ended = (proxy, exchange) => proxy.wait({ type: 'response', exchange });

/** A proxy to a server that answers with the path. `sockets` has the connection of each request. */
async function proxyToEcho(t) {
  const sockets = [];
  const upstream = await rawUpstream(t, (socket, bytes) => {
    for (const [, method, path] of String(bytes).matchAll(/(\w+) (\S+) HTTP/g)) {
      sockets.push(socket);
      socket.write(head(path) + (method === 'HEAD' ? '' : path));
    }
  });
  return { proxy: await proxyTo(t, upstream), sockets };
}

async function idleClient(t, proxy) {
  const client = rawSocket(t, proxy.proxy, ask('/a'));
  await client.until('/a');
  return client;
}

t.test("a late body for one client's HEAD does not reach the next client", async (t) => {
  let first;
  const upstream = await rawUpstream(t, (socket, bytes) => {
    if (bytes.includes('HEAD')) return (first = socket).write(head('/a'));
    first.write(`${head('/a')}/a`, () => socket.write(`${head('/b')}/b`));
  });
  const proxy = await proxyTo(t, upstream);
  await send(proxy.proxy, '/a', { method: 'HEAD' });
  t.equal((await send(proxy.proxy, '/b')).text, '/b');
});

t.test("one client's unread body does not spoil the next client's request", async (t) => {
  const upstream = await rawUpstream(t, (socket, bytes) => {
    socket.write(socket.hasUnreadBody ? head('').replace('200', '501') : head(''));
    socket.hasUnreadBody = /content-length/i.test(bytes);
  });
  const proxy = await proxyTo(t, upstream);
  await send(proxy.proxy, '/', { body: '{"a":1}', headers: { 'content-length': 7 } });
  t.equal((await send(proxy.proxy, '/')).status, 200);
});

t.test('a server that closes unannounced after each reply resets no client', async (t) => {
  const upstream = await rawUpstream(t, (socket) => {
    if (socket.isDone) return socket.resetAndDestroy();
    socket.isDone = true;
    socket.write(head(''));
  });
  const proxy = await proxyTo(t, upstream);
  for (let count = 0; count < 20; count++) t.equal((await send(proxy.proxy, '/')).status, 200);
});

t.test(
  'requests share an upstream connection only if they shared a client connection',
  async (t) => {
    const { proxy, sockets } = await proxyToEcho(t);
    const client = await idleClient(t, proxy);
    await idleClient(t, proxy);
    client.socket.write(ask('/b') + ask('/c') + ask('/d', 'DELETE') + ask('/e'));
    t.strictSame((await client.until('/e')).match(/\/[a-e]/g), ['/a', '/b', '/c', '/d', '/e']);
    t.strictSame(
      sockets.map((socket) => sockets.indexOf(socket)),
      [0, 1, 0, 0, 0, 0],
    );
  },
);

for (const [how, event] of [
  ['end', 'end'],
  ['resetAndDestroy', 'error'],
]) {
  t.test(`${how}() on an idle connection passes in both directions`, async (t) => {
    const { proxy, sockets } = await proxyToEcho(t);
    const [leaving, staying] = [await idleClient(t, proxy), await idleClient(t, proxy)];
    leaving.socket[how]();
    await t.resolves(once(sockets[0], event));
    sockets[1][how]();
    await t.resolves(once(staying.socket, event));
  });
}

t.test("a request that crosses the upstream's close is recorded, and is not sent", async (t) => {
  const { proxy, sockets } = await proxyToEcho(t);
  const client = await idleClient(t, proxy);
  client.socket.allowHalfOpen = true;
  sockets[0].end();
  await once(client.socket, 'end');
  client.socket.write(ask('/b', 'POST'));
  t.match(await ended(proxy, 2), { outcome: 'upstream-error', forwarded: false, injected: false });
  t.equal(sockets.length, 1);
});

t.test('a fail that never reaches the upstream leaves the pair as it was', async (t) => {
  const { proxy, sockets } = await proxyToEcho(t);
  await proxy.arm({ match: { path: '/b' }, action: 'fail', body: 'failed' });
  const client = await idleClient(t, proxy);
  client.socket.write(ask('/b'));
  await client.until('failed');
  client.socket.write(ask('/c'));
  await client.until('/c');
  t.strictSame([sockets.length, sockets[0] === sockets[1]], [2, true]);
});

for (const stage of ['request', 'response']) {
  t.test(`an upstream that tires of waiting for a held ${stage} breaks nothing`, async (t) => {
    const { proxy, sockets } = await proxyToEcho(t);
    await proxy.arm({ match: { path: '/b' }, action: 'hold-until-released', stage });
    const client = await idleClient(t, proxy);
    client.socket.write(ask('/b'));
    await proxy.wait({ type: 'fault' });
    await once(sockets[0].end(), 'close');
    await proxy.client.release();
    await client.until('/b');
    client.socket.write(ask('/c'));
    await client.until('/c');
    const reconnecting = await ended(proxy, stage === 'request' ? 2 : 3);
    t.match(reconnecting, { outcome: 'complete', adapted: ['reconnect'] });
  });
}

t.test('the rest of a reply that a rule replaced is not taken for the next reply', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) =>
    url === '/a' ? response.write('endless') : response.end(url),
  );
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { path: '/a' }, action: 'fail', stage: 'response', body: 'failed' });
  const client = rawSocket(t, proxy.proxy, ask('/a'));
  await client.until('failed');
  client.socket.write(ask('/b'));
  t.notMatch(await client.until('/b'), 'endless');
});

t.test('stray bytes reach their own client, and its later exchanges say so', async (t) => {
  const { proxy, sockets } = await proxyToEcho(t);
  const client = await idleClient(t, proxy);
  sockets[0].write('stray');
  await client.until('/astray');
  client.socket.write(ask('/b'));
  t.strictSame((await ended(proxy, 2)).adapted, ['stray-bytes']);
});

t.test('a whole URL matches path rules if it names the upstream or the proxy', async (t) => {
  const upstream = await httpUpstream(t);
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  const proxy = await proxyTo(t, { url: `${upstream.url}/base` }, { onWarning });
  await proxy.arm({ match: { path: '/a' }, action: 'fail', stage: 'response' });
  for (const url of [`${upstream.url}/base/a?b`, `${proxy.proxy}/a?b`]) {
    t.equal((await send(proxy.proxy, url)).status, 503);
    t.equal(upstream.seen.at(-1).url, '/base/a?b');
  }
  t.strictSame((await ended(proxy, 1)).adapted, ['target']);
  t.strictSame(warnings, []);

  t.equal((await send(proxy.proxy, 'http://user:hunter2@other.test/a')).status, 200);
  t.match(warnings, [/ http:\/\/other\.test .*--forward/]);
  const tunnel = rawSocket(t, proxy.proxy, ask('other.test:443', 'CONNECT'));
  await tunnel.closed;
  t.match(warnings[1], /CONNECT.*--forward/);
});
