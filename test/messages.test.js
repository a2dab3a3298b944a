import { once } from 'node:events';
import t from 'tap';
import { openStream } from './support/clients.js';
import { cli, proxyTo, proxyToMock } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

// As docs/limits.md states them.
const limits = { queuedBytes: 4 << 20, messageBytes: 16 << 20 };
const B = { message: { type: 'b' } };

/** Opens an event stream and only then arms the rule, because T3 keeps one stream open for good. */
async function streaming(t, rule, options) {
  const { proxy, upstream } = await proxyToMock(t, options);
  const stream = await openStream(proxy.proxy);
  await stream.until('server.connected');
  const attempt = await proxy.client.attempt({ rules: [{ id: 'r', match: B, ...rule }] });
  const emit = (types) =>
    upstream.write([...types].map((type) => `id: 7\ndata: {"type":"${type}"}\n\n`).join(''));
  const got = async (last) => (await stream.until(`"${last}"`), stream.types().slice(1).join(''));
  const lines = () =>
    proxy
      .records('message')
      .slice(1)
      .map(({ event, injected, action }) => (injected ? `${event}:${action}` : event));
  return { proxy, upstream, stream, attempt, emit, got, lines };
}

const instant = [
  [{ action: 'drop' }, 'ac', ['a', 'b:drop', 'c']],
  [{ action: 'duplicate' }, 'abbc', ['a', 'b', 'b:duplicate', 'c']],
  [{ action: 'patch', patch: { type: 'x' } }, 'axc', ['a', 'x:patch', 'c']],
  [{ action: 'inject', data: { type: 'x' } }, 'abxc', ['a', 'b', 'x:inject', 'c']],
  [{ action: 'delay', duration: 30 }, 'abc', ['a', 'b:delay', 'c:queued']],
];
for (const [rule, delivered, recorded] of instant) {
  t.test(`${rule.action} acts on one event, and only what it changed is tagged`, async (t) => {
    const { proxy, attempt, emit, got, lines } = await streaming(t, rule);
    emit('abc');
    t.equal(await got('c'), delivered);
    t.same(lines(), recorded);
    t.same(
      (await attempt.end()).events.map(({ event }) => event),
      recorded.map((line) => line[0]),
    );
    await proxy.close();
    t.match(proxy.records('response'), [
      { label: 'events', injected: true, rule: 'r', attempt: undefined },
    ]);
    t.equal((await cli(['verify', proxy.capture])).code, 0);
  });
}

t.test(
  'a patched event keeps its other fields, and the record also keeps the original',
  async (t) => {
    const { proxy, stream, emit } = await streaming(
      t,
      { action: 'patch', patch: { type: 'x' } },
      { bodies: 'full' },
    );
    emit('b');
    t.match(await stream.until('"x"}\n\n'), 'id: 7\ndata: {"type":"x"}\n\n');
    t.match(proxy.records('message').at(-1), {
      body: { type: 'x' },
      native: { event: 'b', body: { type: 'b' } },
    });
  },
);

t.test('skip and times count messages', async (t) => {
  const { emit, got } = await streaming(t, { action: 'drop', skip: 1, times: 1 });
  emit('bababc');
  t.equal(await got('c'), 'baabc');
});

t.test('heartbeats pass a held event, and later events queue behind it', async (t) => {
  const { proxy, upstream, stream, attempt, emit, got, lines } = await streaming(t, {
    action: 'hold-until-released',
  });
  emit('abcb');
  upstream.write(': heartbeat\n\n');
  await stream.until('heartbeat');
  t.equal(await got('a'), 'a');
  t.match(await proxy.client.holds(), [{ event: 'b', attempt: attempt.id, rule: 'r' }]);
  t.equal(await attempt.release(), 1);
  t.equal(await got('c'), 'abc', 'the second b waits for its own release');
  await attempt.end();
  emit('d');
  t.equal(await got('d'), 'abcbd');
  t.same(lines(), ['a', 'b:hold-until-released', 'c:queued', 'b:hold-until-released', 'd']);
});

t.test('overtake lets later events pass', async (t) => {
  const { attempt, emit, got, lines } = await streaming(t, {
    action: 'hold-until-released',
    overtake: true,
  });
  emit('abc');
  t.equal(await got('c'), 'ac');
  await attempt.release();
  t.equal(await got('b'), 'acb');
  t.same(lines(), ['a', 'c', 'b:hold-until-released']);
});

t.test('a stall stops heartbeats too, and the stream’s end waits for it', async (t) => {
  const { upstream, stream, attempt } = await streaming(t, { action: 'stall' });
  const sent = 'data: {"type":"b"}\n\n: heartbeat\n\n';
  for (const response of upstream.streams) response.end(sent);
  await attempt.wait({ type: 'fault' });
  t.equal(await attempt.release(), 1);
  await stream.closed;
  t.ok(stream.ended && stream.text.endsWith(sent));
});

t.test('a cut delivers what came before it, and nothing else', async (t) => {
  const { proxy, stream, emit, lines } = await streaming(t, { action: 'cut' });
  emit('abc');
  await stream.closed;
  t.same([stream.types().slice(1), stream.ended, lines()], [['a'], false, ['a', 'b:cut']]);
  t.match(proxy.records('response'), [{ outcome: 'reset', injected: true }]);
});

t.test('what is held when the client leaves is recorded as undelivered', async (t) => {
  const { proxy, stream, attempt, emit } = await streaming(t, { action: 'hold-until-released' });
  emit('bc');
  await attempt.wait({ type: 'fault' });
  stream.destroy();
  await proxy.wait({ type: 'response' });
  t.same(await proxy.client.holds(), []);
  t.match((await attempt.end()).events, [
    { event: 'b', delivered: false },
    { event: 'c', delivered: false },
  ]);
});

t.test('an event belongs to the attempt of its own directory or session', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const stream = await openStream(proxy.proxy);
  const { session } = await proxy.t3('/a').open();
  await proxy.client.attempt({
    id: 'a',
    directory: '/a',
    rules: [{ id: 'r', match: B, action: 'drop' }],
  });
  await proxy.client.attempt({ id: 'b', directory: '/b', session: 'ses_b' });
  upstream.event('b', session);
  upstream.event('b', undefined, { location: { directory: '/a/' } });
  upstream.event('b', 'ses_b');
  upstream.event('b', 'ses_stranger');
  await stream.until('ses_stranger');
  const placed = proxy
    .records('message')
    .slice(1)
    .map(({ attempt, injected }) => [attempt, injected]);
  t.strictSame(placed, [
    ['a', true],
    ['a', true],
    ['b', false],
    [undefined, false],
  ]);
});

t.test('a held event applies backpressure to the upstream, and no event is lost', async (t) => {
  const { upstream, stream, attempt, emit } = await streaming(t, {
    action: 'hold-until-released',
    times: 1,
  });
  const [response] = upstream.streams;
  const event = `data: ${'x'.repeat(1 << 18)}\n\n`;
  const before = stream.text.length;
  emit('b');
  await attempt.wait({ type: 'fault' });
  let sent = 0;
  // Write until the socket stays full for 50 round trips to the control API.
  for (let stuck = 0; stuck < 50 && sent < 400; stuck++) {
    if (!response.writableNeedDrain) [stuck, sent] = [0, (response.write(event), sent + 1)];
    await attempt.release({ rule: 'none' });
  }
  t.ok(sent * event.length < limits.queuedBytes + (24 << 20), `${sent} events were taken`);
  response.end();
  await attempt.release();
  await stream.closed;
  t.equal(
    stream.text.length - before,
    'id: 7\ndata: {"type":"b"}\n\n'.length + sent * event.length,
  );
});

t.test('an event past the limit passes whole, and no rule touches it', async (t) => {
  const { proxy, upstream, stream } = await streaming(t, {
    match: { message: {} },
    action: 'drop',
  });
  const event = `data: ${'x'.repeat(limits.messageBytes)}\n\n`;
  for (const response of upstream.streams) response.end(event);
  await stream.closed;
  t.ok(stream.text.endsWith(event));
  t.match(proxy.records('message').at(-1), { uninspected: /16 MiB/, injected: false });
  t.match(proxy.records('fault.skipped'), [{ reason: /16 MiB/ }]);
});

t.test('the capture says why a stream could not be altered', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) => {
    if (url === '/packed') response.setHeader('content-encoding', 'compress');
    response.setHeader('content-type', 'text/event-stream').end('data: 1\n\n');
  });
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { message: {} }, action: 'drop' });
  for (const path of ['/sized', '/packed']) {
    const stream = await openStream(proxy.proxy, path);
    await once(stream.response, 'close');
    t.equal(stream.text, 'data: 1\n\n');
  }
  t.match(proxy.records('fault.skipped'), [{ reason: /Content-Length/ }]);
  t.match(proxy.records('response')[1], { uninspected: /compressed/ });
});

t.test('each event of a throttled stream is tagged', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.arm({ action: 'throttle', bytesPerSecond: 5000 });
  await (await openStream(proxy.proxy)).until('connected"}\n\n');
  t.match(proxy.records('message'), [{ injected: true, action: 'throttle' }]);
});
