import { once } from 'node:events';
import t from 'tap';
import { Sender, WebSocket, WebSocketServer } from 'ws';
import { openStream, send } from './support/clients.js';
import { proxyTo, proxyToMock } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const B = { message: { type: 'b' } };
const tags = (proxy) => proxy.records('message').map(({ event, action }) => [event, action]);
const releasers = (proxy) => proxy.records('release').map(({ by }) => by);

async function streaming(t) {
  const { proxy, upstream } = await proxyToMock(t);
  const stream = await openStream(proxy.proxy);
  await stream.until('server.connected');
  return { proxy, upstream, stream };
}

t.test('a delayed message is delivered when its attempt ends', async (t) => {
  const { proxy, upstream, stream } = await streaming(t);
  const rules = [{ id: 'r', match: B, action: 'delay', duration: '5s' }];
  const attempt = await proxy.client.attempt({ rules });
  upstream.event('b');
  await attempt.wait({ type: 'fault' });
  await attempt.end();
  upstream.event('c');
  await stream.until('"c"');
  t.strictSame(tags(proxy).slice(1), [
    ['b', 'delay'],
    ['c', undefined],
  ]);
  t.strictSame(releasers(proxy), ['end']);
});

for (const rule of [
  { action: 'delay', duration: '5s' },
  { action: 'delay', duration: '5s', stage: 'response' },
  { action: 'throttle', bytesPerSecond: 1 },
]) {
  t.test(`${JSON.stringify(rule)} ends with its attempt`, async (t) => {
    const proxy = await proxyTo(t, await httpUpstream(t, (_, response) => response.end('whole')));
    const attempt = await proxy.client.attempt({ rules: [{ id: 'r', ...rule }] });
    const reply = send(proxy.proxy, '/');
    await attempt.wait({ type: 'fault' });
    await attempt.end();
    t.equal((await reply).text, 'whole');
    t.strictSame(releasers(proxy), ['end']);
  });
}

t.test('a throttled stream is no longer tagged once its attempt has ended', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const rules = [{ id: 'r', action: 'throttle', bytesPerSecond: 10 }];
  const attempt = await proxy.client.attempt({ rules });
  const stream = await openStream(proxy.proxy);
  await stream.until('d');
  await attempt.end();
  await stream.until('connected"}\n\n');
  upstream.event('c');
  await stream.until('"c"');
  t.strictSame(tags(proxy), [
    ['server.connected', 'throttle'],
    ['c', undefined],
  ]);
});

t.test('an event that came while its stream’s head was held is tagged', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  await proxy.arm({ action: 'hold-until-released', stage: 'response' });
  const opening = openStream(proxy.proxy);
  await proxy.wait({ type: 'fault' });
  await proxy.api('POST', '/holds/release');
  const stream = await opening;
  await stream.until('connected');
  upstream.event('c');
  await stream.until('"c"');
  t.strictSame(tags(proxy), [
    ['server.connected', 'hold-until-released'],
    ['c', undefined],
  ]);
});

t.test('events that wait behind a held one are tagged, even past the queue’s limit', async (t) => {
  const { proxy, upstream, stream } = await streaming(t);
  await proxy.arm({ match: B, action: 'hold-until-released' });
  const [response] = upstream.streams;
  upstream.event('b');
  response.end(`data: ${'x'.repeat(4096)}\n\n`.repeat(3000));
  // Wait until the socket has accepted nothing for 50 round trips to the control API.
  for (let stuck = 0, left; stuck < 50; stuck++) {
    if (left !== response.writableLength) [stuck, left] = [0, response.writableLength];
    await proxy.client.holds();
  }
  await proxy.api('POST', '/holds/release');
  await stream.closed;
  t.equal(tags(proxy).filter(([, action]) => action === 'queued').length, 3000);
});

t.test(
  'an attempt is INSUFFICIENT if its event still waits behind another attempt’s held event',
  async (t) => {
    const { proxy, upstream, stream } = await streaming(t);
    const rules = [{ id: 'r', match: B, action: 'hold-until-released' }];
    await proxy.client.attempt({ directory: '/a', rules });
    const scenario = { id: 'none', expect: { any: { events: [{ event: 'c', count: 0 }] } } };
    const waiting = await proxy.client.attempt({ directory: '/b', scenario });
    const bystander = await proxy.client.attempt({ directory: '/c', scenario });
    upstream.event('b', undefined, { location: { directory: '/a' } });
    upstream.event('c', undefined, { location: { directory: '/b' } });
    upstream.write(': heartbeat\n\n');
    await stream.until('heartbeat');
    t.equal((await waiting.end()).verdict.result, 'INSUFFICIENT');
    t.equal((await bystander.end()).verdict.result, 'PASS');
  },
);

async function connected(t, rule) {
  const server = await httpUpstream(t);
  const accepted = once(new WebSocketServer({ server }), 'connection');
  const proxy = await proxyTo(t, server);
  await proxy.arm({ match: B, ...rule });
  const client = new WebSocket(proxy.proxy.replace('http', 'ws'));
  const got = [];
  client.on('message', (data) => got.push(JSON.parse(data).type));
  const [[peer, { socket }]] = await Promise.all([accepted, once(client, 'open')]);
  return { peer, socket, got, closed: once(client, 'close') };
}

t.test(
  'a WebSocket Close waits for a delayed message, although other messages overtake it',
  async (t) => {
    const { peer, got, closed } = await connected(t, {
      action: 'delay',
      duration: 50,
      overtake: true,
    });
    for (const type of 'bc') peer.send(JSON.stringify({ type }));
    peer.close();
    await closed;
    t.strictSame(got.map(String).toSorted(), ['b', 'c']);
  },
);

t.test('a dropped message may have any number of pongs inside it', async (t) => {
  const { peer, socket, got, closed } = await connected(t, { action: 'drop' });
  const frame = (text, opcode, fin) =>
    Buffer.concat(Sender.frame(Buffer.from(text), { opcode, fin }));
  const pongs = Buffer.alloc(2 * 200_000, frame('', 10, true));
  socket.write(Buffer.concat([frame('{"type":', 1, false), pongs, frame('"b"}', 0, true)]));
  peer.send('{"type":"c"}');
  peer.close();
  await closed;
  t.strictSame(got, ['c']);
});
