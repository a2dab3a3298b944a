import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import t from 'tap';
import { rawSocket, send } from './support/clients.js';
import { cli, proxyTo } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';

const ask = (path, method = 'GET') => `${method} ${path} HTTP/1.1\r\nHost: x\r\n\r\n`;
const echo = ({ url }, response) => response.end(url);
const ended = (proxy, exchange) => proxy.wait({ type: 'response', exchange });

t.test('a held client that half-closes is answered, and one that closes has left', async (t) => {
  const proxy = await proxyTo(
    t,
    await rawUpstream(t, 'HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok'),
  );
  await proxy.arm({ match: { path: '/' }, action: 'hold-until-released' });
  const patient = rawSocket(t, proxy.proxy, ask('/'));
  patient.socket.end();
  await patient.until('H');
  const leaving = rawSocket(t, proxy.proxy, ask('/'));
  await proxy.wait({ type: 'fault', exchange: 2 });
  leaving.destroy();
  const left = await ended(proxy, 2);
  t.strictSame([left.outcome, left.adapted], ['client-abort', undefined]);
  t.equal(await proxy.client.release(), 1);
  await patient.closed;
  t.match(patient.text, /^HTTP\/1.1 200 OK\r\n[^]*ok$/);
  t.match(await ended(proxy, 1), { outcome: 'complete', adapted: ['half-close'] });
});

t.test(
  'a client that leaves a quiet reply is seen, though the upstream takes no notice',
  async (t) => {
    const stream = 'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n';
    for (const head of ['', stream, stream.replace('1.1', '1.0')]) {
      const upstream = await rawUpstream(t, (socket) => {
        socket.allowHalfOpen = true;
        socket.write(head, () => upstream.emit('seen'));
      });
      const proxy = await proxyTo(t, upstream);
      const client = rawSocket(t, proxy.proxy, ask('/'));
      await (head ? client.until('\r\n\r\n') : once(upstream, 'seen'));
      client.destroy();
      t.equal((await ended(proxy, 1)).outcome, 'client-abort');
    }
  },
);

t.test('what a fault does to a pipelined request, it does to those behind', async (t) => {
  for (const [rule, outcome, injected] of [
    [{ action: 'delay', duration: '20ms' }, 'complete', true],
    [{ action: 'reset' }, 'reset', true],
    [{ action: 'reset', stage: 'response' }, 'reset', true],
    [{ action: 'fail', status: 503 }, 'complete', false],
  ]) {
    const proxy = await proxyTo(t, await httpUpstream(t, echo));
    await proxy.arm({ match: { path: '/b' }, ...rule });
    const client = rawSocket(
      t,
      proxy.proxy,
      ['/a', '/b', '/c', '/d'].map((path) => ask(path)).join(''),
    );
    await (outcome === 'reset' ? client.closed : client.until('/d'));
    t.match(await ended(proxy, 1), { outcome: 'complete', injected: false });
    for (const exchange of [3, 4])
      t.match(await ended(proxy, exchange), { outcome, injected }, rule.action);
  }
});

t.test('a request that waits behind a hold until its client leaves is tagged', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t, echo));
  await proxy.arm({ match: { path: '/a' }, action: 'hold-until-timeout' });
  const client = rawSocket(t, proxy.proxy, ask('/a') + ask('/b'));
  await proxy.wait({ type: 'request', exchange: 2 });
  client.destroy();
  t.match(await ended(proxy, 2), { outcome: 'client-abort', injected: true, rule: 'r' });
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('a pipelined reply is not complete until it can be sent', async (t) => {
  const upstream = await httpUpstream(
    t,
    (request, response) => request.url === '/a' || echo(request, response),
  );
  const proxy = await proxyTo(t, upstream);
  const first = once(upstream, 'seen');
  rawSocket(t, proxy.proxy, ask('/a') + ask('/b') + ask('/c', 'DELETE'));
  const [, response] = await first;
  while (upstream.seen.length < 2) await once(upstream, 'seen');
  response.setHeader('connection', 'close').end();
  t.equal((await ended(proxy, 1)).outcome, 'complete');
  for (const exchange of [2, 3])
    t.match(await ended(proxy, exchange), { outcome: 'upstream-error', injected: false });
  t.strictSame(
    upstream.seen.map(({ url }) => url),
    ['/a', '/b'],
    'a write waits for its turn',
  );
});

t.test('a long pipeline, with an upgrade at its end, is answered in order', async (t) => {
  const upstream = await httpUpstream(t, echo);
  upstream.on('upgrade', (_request, socket) =>
    socket.write('HTTP/1.1 101 Go\r\nUpgrade: x\r\n\r\nlast'),
  );
  const proxy = await proxyTo(t, upstream);
  const paths = Array.from({ length: 200 }, (_, at) => `/p${at}`);
  const upgrade = 'GET / HTTP/1.1\r\nHost: x\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n';
  const text = await rawSocket(
    t,
    proxy.proxy,
    paths.map((path) => ask(path)).join('') + upgrade,
  ).until('last');
  t.strictSame(text.match(/\/p\d+/g), paths);
});

t.test('an idle or slow connection has no deadline', async (t) => {
  const proxy = await proxyTo(t, Object.assign(await httpUpstream(t), { keepAliveTimeout: 0 }));
  const servers = [];
  const note = ({ server }) => servers.push(server);
  subscribe('http.server.request.start', note);
  t.teardown(() => unsubscribe('http.server.request.start', note));
  t.notMatch(await rawSocket(t, proxy.proxy, ask('/')).until('ok'), /timeout=/);
  const { keepAliveTimeout, headersTimeout, requestTimeout, timeout } = servers[0];
  t.strictSame([keepAliveTimeout, headersTimeout, requestTimeout, timeout], [0, 0, 0, 0]);
});

// At this length, work that grows with the square would outlast the test by many minutes.
t.test('a long run of one character in a header stops nothing', async (t) => {
  let header;
  const upstream = await rawUpstream(t, (socket) =>
    socket.write(`HTTP/1.1 200 OK\r\n${header}\r\nContent-Length: 2\r\n\r\n{}`),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  const names = [
    'Connection',
    'Content-Type',
    'Content-Encoding',
    'Expect',
    'Authorization',
    'Cookie',
    'Location',
  ];
  for (const name of names) {
    for (const filler of [' ', '/', ',']) {
      const value = `a${filler.repeat(900_000)}b`;
      header = `${name}: ${value}`;
      t.equal(
        (await send(proxy.proxy, '/', { headers: { [name]: value } })).status,
        200,
        `${name} "${filler}"`,
      );
    }
  }
});

t.test('an upstream with a name gets it, and the addresses that go with it', async (t) => {
  const upstream = await httpUpstream(t, ({ headers }, response) =>
    response
      .writeHead(307, {
        location: headers['x-to'] ?? `http://${headers.host}/base/next?a`,
        'access-control-allow-origin': headers.origin ?? '*',
      })
      .end(JSON.stringify([headers.host, headers.origin, headers.referer])),
  );
  const named = upstream.url.replace('127.0.0.1', 'localhost');
  const proxy = await proxyTo(t, { url: `${named}/base` });
  const own = proxy.proxy;
  const reply = await send(own, '/', { headers: { origin: own, referer: `${own}/page` } });
  t.strictSame(JSON.parse(reply.text), [new URL(named).host, named, `${named}/base/page`]);
  t.equal(reply.headers.location, `${own}/next?a`);
  t.equal(reply.headers['access-control-allow-origin'], own);
  t.strictSame((await ended(proxy, 1)).adapted, [
    'origin',
    'referer',
    'host',
    'location',
    'access-control-allow-origin',
  ]);

  const foreign = await send(own, '/', { headers: { origin: `${own}0` } });
  t.equal(JSON.parse(foreign.text)[1], `${own}0`, "another site's Origin stays foreign");
  for (const [to, wanted] of [['/base/a', '/a'], ['/basement'], ['next'], [`${named}0/base/a`]])
    t.equal((await send(own, '/', { headers: { 'x-to': to } })).headers.location, wanted ?? to);
});

t.test('a redirect built from Host stays on the proxy, with nothing changed', async (t) => {
  const upstream = await httpUpstream(t, ({ headers }, response) =>
    response.writeHead(307, { location: `http://${headers.host}/b` }).end(),
  );
  const proxy = await proxyTo(t, upstream);
  t.equal((await send(proxy.proxy, '/a')).headers.location, `${proxy.proxy}/b`);
  t.equal((await ended(proxy, 1)).adapted, undefined);
});

const PROMPT = 'POST /api/session/ses_x/prompt HTTP/1.1\r\nHost: x\r\n';

async function expectUnforwarded(t, proxy) {
  await proxy.close();
  t.strictSame(
    proxy.records('response').map(({ label, outcome, forwarded }) => [label, outcome, forwarded]),
    [['P', 'shutdown', false]],
  );
  t.equal((await cli(['verify', proxy.capture])).code, 0);
}

t.test('a prompt that is still arriving at a shutdown has its lines', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  const head = `${PROMPT}Expect: 100-continue\r\nContent-Length: 9\r\n\r\n`;
  await rawSocket(t, proxy.proxy, `${head}{`).until('100 Continue');
  await expectUnforwarded(t, proxy);
});

t.test('a large prompt that is being read at a shutdown is not forwarded', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  // The worker starts only once the body is whole, and answers in a later turn of the loop.
  const isBeingRead = once(process, 'worker');
  const body = JSON.stringify({ text: 'word '.repeat(100_000) });
  rawSocket(t, proxy.proxy, `${PROMPT}Content-Length: ${body.length}\r\n\r\n${body}`);
  await isBeingRead;
  await expectUnforwarded(t, proxy);
});
