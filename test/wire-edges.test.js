import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { framerFor } from '../dist/wire/framers.js';
import { openStream, rawSocket, send } from './support/clients.js';
import { cli, proxyTo } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';

const SSE = { 'content-type': 'text/event-stream' };
const GET = 'GET /a HTTP/1.1\r\nHost: x\r\n';

t.test('a rule that kept a reply waiting is tagged on it, though it never fires', async (t) => {
  const upstream = await httpUpstream(t, async ({ url }, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).write('{"data":');
    // The slowness is the input here. It comes in parts, so that one stall cannot hide it.
    if (url.endsWith('slow')) for (let part = 0; part < 8; part++) await pause(50);
    response.end('[]}');
  });
  const proxy = await proxyTo(t, upstream);
  const rules = [{ id: 'r', action: 'truncate', bytes: 500 }];
  const scenario = { id: 's', rules, expect: { any: { steps: [{ label: 'S1' }], unused: ['r'] } } };
  const read = async (path) => {
    const attempt = await proxy.client.attempt({ scenario });
    const { text } = await send(proxy.proxy, path);
    const { injected, action } = proxy.records('response').at(-1);
    return [text, injected, action, (await attempt.end()).verdict.result];
  };
  const body = '{"data":[]}';
  t.strictSame(await read('/api/skill'), [body, false, undefined, 'PASS']);
  t.strictSame(await read('/api/skill?slow'), [body, true, 'read-ahead', 'INSUFFICIENT']);
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('truncate lets go of a stream when its attempt ends', async (t) => {
  const upstream = await httpUpstream(t, (_, response) =>
    response.writeHead(200, SSE).write(':\n'),
  );
  const proxy = await proxyTo(t, upstream);
  const rules = [{ id: 'r', action: 'truncate', bytes: 9 }];
  const attempt = await proxy.client.attempt({ rules });
  const [[, events], stream] = await Promise.all([once(upstream, 'seen'), openStream(proxy.proxy)]);
  await attempt.end();
  events.end('data: {"type":"later"}\n\n');
  await stream.closed;
  t.strictSame([stream.types(), stream.ended], [['later'], true]);
});

t.test('a truncated body that would end by closing does not look whole', async (t) => {
  const proxy = await proxyTo(
    t,
    await rawUpstream(t, (socket) => socket.end('HTTP/1.0 200 OK\r\n\r\nhello')),
  );
  await proxy.arm({ action: 'truncate', bytes: 3 });
  t.match(await send(proxy.proxy, '/'), { text: /^hel$/, error: 'INCOMPLETE' });
});

t.test('the first part of an event arrives though the upstream then breaks', async (t) => {
  const upstream = await httpUpstream(t, (_, response) =>
    response.writeHead(200, SSE).write('data: {"ty', () => response.socket.end()),
  );
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { event: 'other' }, action: 'drop' });
  t.match(await send(proxy.proxy, '/'), { text: 'data: {"ty', error: 'INCOMPLETE' });
});

t.test('a request is answered whatever follows it, and the closing is on its line', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  for (const [bytes, adapted] of [
    [`${GET}\r\n\0garbage`, ['close']],
    [`${GET}Connection: close\r\n\r\n${GET}\r\n`, undefined],
    [`${GET}Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n`, ['close']],
  ]) {
    const reply = rawSocket(t, proxy.proxy, bytes);
    await reply.closed;
    t.match(reply.text, /^HTTP\/1.1 200.*Connection: close\r\n\r\nok$/s);
    const response = proxy.records('response').at(-1);
    t.strictSame([response.outcome, response.adapted], ['complete', adapted]);
  }
});

t.test('every link in a header leads back to the proxy', async (t) => {
  const links = (base) => ({
    link: `<${base}/p2>; rel=next, <https://elsewhere.test/base/x>; rel=help`,
    refresh: `5; URL='${base}/wait'`,
    'operation-location': `${base}/operations/1`,
  });
  const upstream = await httpUpstream(t, ({ headers }, response) =>
    response.writeHead(200, links(`http://${headers.host}/base`)).end(),
  );
  const proxy = await proxyTo(t, { url: `${upstream.url}/base` });
  t.hasStrict((await send(proxy.proxy, '/')).headers, links(proxy.proxy));
  t.strictSame(proxy.records('response')[0].adapted, Object.keys(links('')));
});

t.test('a run of blank lines is one piece', async (t) => {
  const blank = '\n\r\n'.repeat(1000);
  for (const [type, message] of [
    ['text/event-stream', 'data: 1\n\n'],
    ['application/x-ndjson', '1\n'],
  ]) {
    const framer = framerFor({ status: 200, headers: ['content-type', type] });
    const pieces = framer.split(Buffer.from(blank + message + blank));
    t.strictSame(
      pieces.map(({ kind, bytes }) => [kind, bytes.toString()]),
      [
        ['heartbeat', blank],
        ['message', message],
        ['heartbeat', blank],
      ],
    );
  }
});

t.test('other connections are served in the middle of one compressed flood', async (t) => {
  const events = 60_000;
  const flood = gzipSync('data: {"type":"a"}\n\n'.repeat(events));
  const upstream = await httpUpstream(t, ({ url }, response) =>
    url === '/flood'
      ? response.writeHead(200, { ...SSE, 'content-encoding': 'gzip' }).end(flood)
      : response.end(),
  );
  const meanwhile = [];
  const proxy = await proxyTo(t, upstream, {
    onRecord({ type }) {
      if (type === 'message') meanwhile[0] ??= send(proxy.proxy, '/small');
    },
  });
  t.ok((await send(proxy.proxy, '/flood')).body.equals(flood));
  await Promise.all(meanwhile);
  const messages = proxy.records('message');
  t.equal(messages.length, events);
  t.ok(proxy.records('request')[1].seq < messages.at(-1).seq);
});

t.test('a 426 keeps its Upgrade header, from the upstream or from a rule', async (t) => {
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(426, { upgrade: 'websocket', connection: 'Upgrade' }).end(),
  );
  const proxy = await proxyTo(t, upstream);
  const expected = (upgrade) => ({ status: 426, headers: { upgrade, connection: /^Upgrade, / } });
  t.match(await send(proxy.proxy, '/'), expected('websocket'));
  await proxy.arm({ action: 'fail', status: 426, headers: { Upgrade: 'TLS/1.2' } });
  t.match(await send(proxy.proxy, '/'), expected('TLS/1.2'));
});
