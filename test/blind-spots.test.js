import { once } from 'node:events';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { limits } from '../dist/model/limits.js';
import { openStream, rawSocket, send } from './support/clients.js';
import { cli, proxyTo, proxyToMock, scratch, spawnProxy } from './support/proxy.js';
import { httpUpstream, mockOpenCode, sendJson } from './support/servers.js';

t.setTimeout(300_000);
const own = (any, more) => ({ id: 'own', expect: { any }, ...more });
const at = (directory) => ({ location: { directory } });
const ended = 'session.execution.succeeded';

async function judged(t, attempt, result, reason = /^/) {
  const summary = await attempt.end();
  t.equal(summary.verdict.result, result, summary.verdict.reasons.join());
  t.match(summary.verdict.reasons[0] ?? '', reason);
  return summary;
}

/** Sends an event, and waits until it has its line. */
async function emit({ proxy, upstream }, type, session, extra) {
  const { seq: after } = await proxy.client.status();
  upstream.event(type, session, extra);
  return proxy.wait({ type: 'message', event: type, after });
}

async function offlineAgrees(t, proxy, summaries) {
  await proxy.close();
  const out = join(scratch(), 'public');
  const chosen = summaries.flatMap(({ id }) => ['--attempt', id]);
  await cli(['publish', proxy.capture, '--out', out, ...chosen]);
  for (const path of [proxy.capture, out]) {
    const { attempts } = JSON.parse((await cli(['report', path, '--format', 'json'])).stdout);
    t.strictSame(
      summaries.map(({ id }) => attempts.find((each) => each.id === id).verdict),
      summaries.map(({ verdict }) => verdict),
    );
    t.equal((await cli(['verify', path])).code, 0);
  }
}

t.test('a step that could not be placed spoils each attempt that could own it', async (t) => {
  const { proxy } = await proxyToMock(t);
  const silent = own([]);
  const a = await proxy.client.attempt({ directory: '/a', scenario: silent });
  const b = await proxy.client.attempt({ directory: '/b', session: 'ses_b', scenario: silent });
  await proxy.t3('/a', 'ses_old').prompt('after Stop');
  const { seq } = await proxy.wait({ type: 'request', label: 'P' });
  const spoiled = await judged(t, a, 'INSUFFICIENT', new RegExp(`L${seq}: P could not be placed`));
  await offlineAgrees(t, proxy, [spoiled, await judged(t, b, 'PASS')]);
});

t.test('so does one that was placed by elimination, for both attempts', async (t) => {
  const { proxy } = await proxyToMock(t);
  const a = await proxy.client.attempt({ directory: '/a', scenario: own([]) });
  const steps = [{ label: 'S1' }, { label: 'P' }];
  const b = await proxy.client.attempt({ directory: '/b', scenario: own(steps) });
  await proxy.t3('/b').skills();
  await proxy.t3('/a', 'ses_old').prompt('hi');
  await judged(t, a, 'INSUFFICIENT', /elimination, and could be this attempt's/);
  await judged(t, b, 'INSUFFICIENT', /elimination, and could be another attempt's/);
});

t.test('a guess that an event proves wrong is withdrawn', async (t) => {
  const world = await proxyToMock(t);
  await openStream(world.proxy.proxy);
  const attempt = await world.proxy.client.attempt({
    directory: '/a',
    scenario: own([{ label: 'P' }]),
  });
  await world.proxy.t3('/b', 'ses_old').prompt('hi');
  await emit(world, ended, 'ses_old', at('/b'));
  await judged(t, attempt, 'INSUFFICIENT', /its session is elsewhere/);
});

t.test(
  'a request that is still sending its body is no silence, nor the next attempt’s step',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const attempt = await proxy.client.attempt({ scenario: own([]) });
    const head = 'POST /api/session/s/prompt HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n';
    const sending = rawSocket(t, proxy.proxy, `${head}Content-Length: 2\r\n\r\n`);
    await sending.until('100');
    await judged(t, attempt, 'INSUFFICIENT', /still arriving or being read/);
    const next = await proxy.client.attempt({ scenario: own([{ label: 'P' }]) });
    sending.socket.write('{}');
    await next.wait({ type: 'response' });
    await judged(t, next, 'INSUFFICIENT', /began before the attempt did/);
  },
);

t.test("another session's prompt and events are not the attempt's", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  await openStream(proxy.proxy);
  const [named, other] = [await proxy.t3('/a').open(), await proxy.t3('/a').open()];
  const place = { directory: '/a', session: named.session };
  const r02 = await proxy.client.attempt({ ...place, scenario: 'R02', side: 'after' });
  await other.skills();
  await other.prompt('$greet $other $greet', ['greet', 'other']);
  await judged(t, r02, 'INSUFFICIENT', /another session/);
  const turn = await proxy.client.attempt({
    ...place,
    scenario: own({ events: [{ event: ended }] }),
  });
  await emit(world, ended, other.session);
  await judged(t, turn, 'INSUFFICIENT', /came 0 times/);
});

t.test('a side that could prove nothing does not pass', async (t) => {
  const { proxy } = await proxyToMock(t);
  await openStream(proxy.proxy);
  const misspelt = {
    id: 'r',
    action: 'drop',
    match: { label: 'events', message: { type: 'tpyo' } },
  };
  const idle = { label: 'S1', delivery: 'steer', name: 'x', attachment: true };
  for (const [scenario, reason] of [
    [own({}), /expects nothing/],
    [{ id: 'explored' }, /expects nothing/],
    [own([idle]), /attachment, delivery, name, which S1 never has/],
    [own([{ label: 'S1' }], { rules: [misspelt] }), /the rule r never fired/],
  ]) {
    const attempt = await proxy.client.attempt({ scenario });
    await proxy.t3().skills();
    await judged(t, attempt, 'INSUFFICIENT', reason);
  }
  const file = join(scratch({ 'r.json': JSON.stringify({ scenarios: [own([idle])] }) }), 'r.json');
  t.match(await cli(['check', file]), { code: 0, stderr: /warning: .*r.json:1:\d+: .*delivery/ });
});

t.test("the event stream is everyone's", async (t) => {
  const world = await proxyToMock(t);
  const { proxy, upstream } = world;
  const summaries = [];
  for (const directory of [undefined, '/a']) {
    const attempt = await proxy.client.attempt({ directory, scenario: own([{ label: 'events' }]) });
    const stream = await openStream(proxy.proxy);
    summaries.push(await judged(t, attempt, 'PASS'));
    stream.destroy();
  }
  const stream = await openStream(proxy.proxy);
  await stream.until('server.connected');
  const reconnects = own(
    { events: [{ event: 'server.connected', count: 1 }] },
    { rules: ['mid-turn-cut'] },
  );
  const a = await proxy.client.attempt({ directory: '/a', scenario: reconnects });
  const quiet = own({ events: [{ event: ended, count: 0 }] });
  const b = await proxy.client.attempt({ directory: '/b', scenario: quiet });
  upstream.event('session.text.started', 'ses_a', at('/a'));
  await stream.closed;
  await (await openStream(proxy.proxy)).until('server.connected');
  summaries.push(await judged(t, a, 'PASS'));
  summaries.push(await judged(t, b, 'INSUFFICIENT', /another attempt's rule cut the stream/));
  await offlineAgrees(t, proxy, summaries);
});

t.test("a fault on another attempt's message does not mark the stream's attempt", async (t) => {
  const world = await proxyToMock(t);
  const { proxy, upstream } = world;
  const a = await proxy.client.attempt({ directory: '/a', scenario: own([]) });
  const stream = await openStream(proxy.proxy, '/api/event?location[directory]=/a');
  const b = await proxy.client.attempt({ directory: '/b', rules: ['turn-end-lost'] });
  await emit(world, ended, 'ses_b', at('/b'));
  upstream.streams.forEach((each) => each.end());
  await stream.closed;
  t.equal((await judged(t, a, 'PASS')).injected, false);
  t.equal((await b.end()).injected, true);
  t.strictSame(
    proxy
      .records()
      .filter(({ injected }) => injected)
      .map(({ attempt }) => attempt),
    [b.id],
  );
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('a rule for all traffic marks the stream, whichever attempt has the message', async (t) => {
  const world = await proxyToMock(t);
  const { proxy, upstream } = world;
  const a = await proxy.client.attempt();
  const stream = await openStream(proxy.proxy);
  await stream.until('server.connected');
  await a.end();
  await proxy.client.attempt();
  await proxy.client.arm('turn-end-lost');
  await emit(world, ended, 'ses_b', at('/b'));
  upstream.streams.forEach((each) => each.end());
  await stream.closed;
  t.match(proxy.records('response'), [{ attempt: a.id, injected: true, rule: 'turn-end-lost' }]);
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('an absence of events counts only where they could have been seen', async (t) => {
  const world = await proxyToMock(t);
  const { proxy, upstream } = world;
  const none = () =>
    proxy.client.attempt({
      directory: '/a',
      scenario: own({ events: [{ event: ended, count: 0 }] }),
    });
  await judged(t, await none(), 'INSUFFICIENT', /no stream was open/);
  await openStream(proxy.proxy);
  await judged(t, await none(), 'PASS');

  const unplaced = await none();
  await emit(world, ended, 'ses_old');
  await judged(t, unplaced, 'INSUFFICIENT', /could not be placed/);

  const gap = await none();
  upstream.streams.forEach((stream) => stream.end());
  await proxy.wait({ type: 'response', label: 'events' });
  await judged(t, gap, 'INSUFFICIENT', /the stream ended/);
  await openStream(proxy.proxy);

  const garbled = await none();
  upstream.write(`data: {"type":"${ended}","loc\n\n`);
  await proxy.wait({ type: 'message', after: garbled.seq });
  await judged(t, garbled, 'INSUFFICIENT', /it has no type/);
  const misspelt = own({ events: [{ event: 'turn-ends', count: 0 }] });
  await judged(
    t,
    await proxy.client.attempt({ scenario: misspelt }),
    'INSUFFICIENT',
    /misspelt kind/,
  );

  const unread = await none();
  upstream.event(ended, 's', { ...at('/a'), padding: 'x'.repeat(limits.messageBytes) });
  await proxy.wait({ type: 'message', after: unread.seq });
  await judged(t, unread, 'INSUFFICIENT', /a message was not read/);

  upstream.override = (_request, response) =>
    !response
      .writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': 'made-up' })
      .flushHeaders();
  await openStream(proxy.proxy);
  await judged(t, await none(), 'INSUFFICIENT', /a stream was not read/);
});

t.test('the server is blamed only for what one unbroken stream shows', async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const scenario = own({ events: [{ event: ended, count: 1 }] }, { audits: 'server' });
  const first = await openStream(proxy.proxy);
  await judged(t, await proxy.client.attempt({ scenario }), 'FAIL', /came 0 times/);

  const gap = await proxy.client.attempt({ scenario });
  first.destroy();
  await proxy.wait({ type: 'response', label: 'events' });
  await openStream(proxy.proxy);
  await judged(t, gap, 'INSUFFICIENT', /after a time with none/);

  const second = await openStream(proxy.proxy);
  const twins = await proxy.client.attempt({ scenario });
  await emit(world, ended, 's');
  await second.until(ended);
  await judged(t, twins, 'INSUFFICIENT', /two streams/);
});

t.test(
  'an optional step leaves a required one its request, and a scrubbed note is no FAIL',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const steps = [{ label: 'P', optional: true }, { label: 'P' }];
    const once = await proxy.client.attempt({ scenario: own(steps) });
    await proxy.t3().prompt('hi');
    await judged(t, once, 'PASS');
    const data = { text: 'abc12345xyz' };
    const noted = await proxy.client.attempt({ scenario: own({ notes: [{ name: 'o', data }] }) });
    await send(proxy.proxy, '/', { headers: { authorization: `Bearer ${data.text}` } });
    await noted.note('o', data);
    await judged(t, noted, 'INSUFFICIENT', /REDACTED/);
  },
);

t.test('a table that has forgotten gives no verdict', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.t3('/old').models();
  const forgotten = await proxy.client.attempt({
    directory: '/a',
    scenario: own([{ label: 'S1' }]),
  });
  await proxy.t3('/a').skills();
  for (let batch = 0; batch < limits.directories / 50; batch++)
    await Promise.all(Array.from({ length: 50 }, (_, n) => proxy.t3(`/d${batch}-${n}`).skills()));
  await proxy.t3('/a').models();
  await judged(t, forgotten, 'INSUFFICIENT', /its turn was forgotten/);
  const scenario = own([{ label: 'S1' }], { given: ['fresh-directory'] });
  const stale = await proxy.client.attempt({ directory: '/old', scenario });
  await proxy.t3('/old').skills();
  await judged(t, stale, 'INSUFFICIENT', /none is known to be fresh/);
});

t.test('a wait that the proxy slept through is no timeout', async (t) => {
  const proxy = await spawnProxy(t, ['--upstream', (await mockOpenCode(t)).url]);
  const scenario = own([{ label: 'S1', result: 'timeout' }], { rules: ['hold-s1'], minWait: '2s' });
  const attempt = await proxy.client.attempt({ scenario });
  const { socket } = rawSocket(t, proxy.proxy, 'GET /api/skill HTTP/1.1\r\nHost: x\r\n\r\n');
  await attempt.wait({ type: 'fault' });
  proxy.child.kill('SIGSTOP');
  socket.resetAndDestroy();
  // The pause is the input here, so it has to last.
  await Promise.all([once(socket, 'close'), new Promise((done) => setTimeout(done, 2200))]);
  proxy.child.kill('SIGCONT');
  t.ok((await attempt.wait({ type: 'response' })).lateMs >= 2000);
  await judged(t, attempt, 'INSUFFICIENT', /stood still.*\(L\d+\)/);
});

t.test(
  "a child belongs to the attempt that prompted its root, though the root's home is unknown",
  async (t) => {
    const world = await proxyToMock(t);
    await openStream(world.proxy.proxy);
    const attempt = await world.proxy.client.attempt({ directory: '/a' });
    await world.proxy.t3('/a', 'ses_root').prompt('hi');
    const data = { sessionID: 'ses_child', parentID: 'ses_root', ...at('/w') };
    t.match(await emit(world, 'session.created', 'ses_child', { data }), { attempt: attempt.id });
  },
);

t.test('an abort that a rule answered does not interrupt a 1.x turn', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) => {
    if (url === '/event')
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  });
  const proxy = await proxyTo(t, upstream);
  const [[, events]] = await Promise.all([
    once(upstream, 'seen'),
    openStream(proxy.proxy, '/event'),
  ]);
  const status = (type) => {
    const properties = { sessionID: 's', status: { type } };
    events.write(`data: ${JSON.stringify({ type: 'session.status', properties })}\n\n`);
  };
  await proxy.arm({ match: { label: 'interrupt' }, action: 'fail' });
  status('busy');
  await proxy.wait({ type: 'message', event: 'turn-start' });
  await send(proxy.proxy, '/session/s/abort', { method: 'POST' });
  status('idle');
  t.equal((await proxy.wait({ type: 'message', event: 'turn-end' })).facts.outcome, 'succeeded');
});

t.test('a body in a transfer coding is read, and redacted', async (t) => {
  const upstream = await httpUpstream(t, (_request, response) => {
    response.writeHead(200, {
      'content-type': 'application/json',
      'transfer-encoding': 'gzip, chunked',
    });
    response.end(gzipSync('{"apiKey":"sk-0123456789"}'));
  });
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  await send(proxy.proxy, '/');
  t.strictSame((await proxy.wait({ type: 'response' })).body, { apiKey: '[REDACTED]' });
});

t.test('under a declared profile', async (t) => {
  const upstream = await httpUpstream(t, (_request, response) => sendJson(response, {}));
  const labels = [
    { id: 'read', match: { path: '/orders/*' }, session: 'request.segments[1]' },
    {
      id: 'pay',
      match: { path: '/pay' },
      facts: { sum: 'request.body.sum', door: 'request.body.password' },
    },
  ];
  const folder = scratch({ 'p.json': JSON.stringify({ profile: { name: 'p', labels } }) });
  const proxy = await proxyTo(t, upstream, { profile: join(folder, 'p.json') });
  const open = (session, steps) => proxy.client.attempt({ session, scenario: own(steps) });

  const [a, b] = [await open('a', [{ label: 'read' }]), await open('b', [])];
  await t.rejects(open('a', []), { status: 409 });
  for (const order of ['a', 'c']) await send(proxy.proxy, `/orders/${order}`);
  await judged(t, b, 'PASS');
  const c = await open('c', []);
  await send(proxy.proxy, '/pay');
  await judged(t, a, 'INSUFFICIENT', /pay could not be placed/);
  await c.end();

  const large = await open(undefined, [{ label: 'pay', facts: { sum: 2 ** 53 } }]);
  await send(proxy.proxy, '/pay', { method: 'POST', body: '{"sum":9007199254740993}' });
  await judged(t, large, 'INSUFFICIENT', /too large to be read exactly/);

  const secret = await open(undefined, [{ label: 'pay', facts: { door: 'PIN55' } }]);
  await send(proxy.proxy, '/pay', { method: 'POST', body: '{"password":"PIN55"}' });
  await judged(t, secret, 'INSUFFICIENT', /it is redacted/);
  t.notMatch(JSON.stringify(proxy.records()), 'PIN55');

  const noted = await open(undefined, { notes: [{ name: 'o', data: { a: 1 } }] });
  for (const a of [1, 2]) await noted.note('o', { a });
  await judged(t, noted, 'FAIL', /has {"a":2}/);
});

t.test("a step of the attempt's own session is not lost to another directory", async (t) => {
  const { proxy } = await proxyToMock(t);
  const client = await proxy.t3('/real/w').open();
  const place = { directory: '/w', session: client.session };
  const attempt = await proxy.client.attempt({ ...place, scenario: own([]) });
  await client.prompt('after Stop');
  await offlineAgrees(t, proxy, [await judged(t, attempt, 'INSUFFICIENT', /in another directory/)]);
});

t.test('a turn is not judged on what came after its client stopped listening', async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const failed = 'session.execution.failed';
  const played = async (scenario, endsFirst) => {
    const attempt = await proxy.client.attempt({ scenario });
    const stream = await openStream(proxy.proxy);
    await proxy.t3('/a', 's').prompt('hi');
    if (endsFirst) await emit(world, ended, 's');
    stream.destroy();
    await attempt.wait({ type: 'response', label: 'events' });
    return attempt;
  };
  const none = own({ events: [{ event: failed, count: 0 }] });
  await judged(t, await played(none, true), 'PASS');
  await judged(t, await played(none), 'INSUFFICIENT', /closed the stream in mid-turn/);
  const one = own({ events: [{ event: ended }] }, { audits: 'server' });
  await judged(t, await played(one), 'INSUFFICIENT', /closed the stream in mid-turn/);
});

t.test("the server is neither blamed nor credited for a rule's doing", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  await openStream(proxy.proxy);
  const open = (count, more) =>
    proxy.client.attempt({
      scenario: own({ events: [{ event: ended, count }] }, { audits: 'server', ...more }),
    });
  const hidden = await open(0, { rules: ['turn-end-lost'] });
  await emit(world, ended, 's');
  await judged(t, hidden, 'INSUFFICIENT', /shows nothing of the server/);
  await judged(t, await open(1, { message: 'hi' }), 'INSUFFICIENT', /never sent/);
  const withheld = await open(1, { rules: ['fail-prompt'] });
  await proxy.t3().prompt('hi');
  await judged(t, withheld, 'INSUFFICIENT', /a rule kept P \(L\d+\) from the server/);
});

t.test("a client is not blamed for someone else's fault on its stream", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const scenario = own({ notes: [{ name: 'outcome', data: { status: 'completed' } }] });
  const stuck = async (disturb) => {
    const attempt = await proxy.client.attempt({ directory: '/a', scenario });
    await disturb();
    await attempt.note('outcome', { status: 'stuck' });
    return attempt;
  };
  await judged(t, await stuck(() => {}), 'FAIL');
  const cut = await stuck(async () => {
    const stream = await openStream(proxy.proxy);
    await proxy.client.attempt({ directory: '/b', rules: ['mid-turn-cut'] });
    await emit(world, 'session.text.started', 'ses_b', at('/b'));
    await stream.closed;
  });
  await judged(t, cut, 'INSUFFICIENT', /stuck.*another attempt's rule cut the stream/);
  await proxy.arm({ match: { label: 'events' }, action: 'fail' });
  const refused = await stuck(() => send(proxy.proxy, '/api/event'));
  await judged(t, refused, 'INSUFFICIENT', /the rule r fired on its stream/);
});

t.test('what a declared profile could not read or hear is not taken for absent', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) => {
    if (url.startsWith('/events'))
      response
        .writeHead(url.endsWith('401') ? 401 : 200, { 'content-type': 'text/event-stream' })
        .flushHeaders();
    else if (url !== '/pay?slow') sendJson(response, {});
  });
  const labels = [
    { id: 'delete', match: { path: '/rpc', body: { op: 'delete' } } },
    { id: 'login', match: { path: '/login' } },
    { id: 'chat', match: { path: '/events/chat' } },
    { id: 'pay', match: { path: '/pay' }, facts: { coupon: 'request.body.coupon' } },
  ];
  const folder = scratch({ 'p.json': JSON.stringify({ profile: { name: 'p', labels } }) });
  const proxy = await proxyTo(t, upstream, { profile: join(folder, 'p.json') });
  const post = (path, body = '{}', headers = {}) =>
    send(proxy.proxy, path, { method: 'POST', body, headers });
  const check = async (side, act, result, reason) => {
    const attempt = await proxy.client.attempt({ scenario: own(side) });
    await act(attempt);
    await judged(t, attempt, result, reason);
  };
  const unknown = 'INSUFFICIENT';

  const packed = { 'content-encoding': 'made-up' };
  await check([], () => post('/rpc', '{"op":"delete"}', packed), unknown, /label is not known/);
  const plain = [{ label: 'pay', facts: { coupon: null } }];
  await check(plain, () => post('/pay'), 'PASS');
  await check(plain, () => post('/pay', '{"coupon":"x'), unknown, /not a JSON object/);

  const once = { atMost: [{ match: { method: 'POST' }, writes: 1 }] };
  const keyed = (paths) => () =>
    Promise.all(paths.map((path) => post(path, '{}', { 'idempotency-key': 'k' })));
  await check(once, keyed(['/pay', '/pay']), 'PASS');
  await check(once, keyed(['/pay', '/refund']), 'FAIL', /2 times/);
  const leaveOneOpen = async (attempt) => {
    const { seq: after } = (await post('/pay'), await proxy.client.status());
    post('/pay?slow').catch(() => {});
    await attempt.wait({ type: 'request', after });
  };
  await check(once, leaveOneOpen, unknown, /may be one write too many/);

  const none = { events: [{ event: 'refunded', count: 0 }] };
  await check(none, () => openStream(proxy.proxy, '/events/401'), unknown, /no stream was open/);
  const cut = { id: 'cut', match: { label: 'chat' }, action: 'truncate', bytes: 0 };
  const scenario = own([{ label: 'chat', injected: true }], { rules: [cut] });
  const askingTwice = await proxy.client.attempt({ scenario });
  await post('/events/chat');
  await post('/pay');
  await judged(t, askingTwice, 'FAIL', /after the last expected step$/);
  const loggedIn = async (attempt) => {
    await post('/login');
    const stream = await openStream(proxy.proxy, '/events');
    await post('/pay');
    stream.destroy();
    await attempt.wait({ type: 'response', path: '/events' });
  };
  await check(none, loggedIn, 'PASS');
  const late = () => post('/pay').then(() => openStream(proxy.proxy, '/events'));
  await check(none, late, unknown, /pay was sent while no stream was open/);
  await check(none, () => post('/pay'), 'PASS');
});

t.test("a rule of the same ID does not fire for the scenario's own", async (t) => {
  const world = await proxyToMock(t);
  const { proxy, upstream } = world;
  const failing = (label) => ({ id: 'r', match: { label }, action: 'fail' });
  const played = async (rule, reads) => {
    const scenario = own({ notes: ['done'] }, { rules: [rule] });
    const attempt = await proxy.client.attempt({ scenario });
    for (let read = 0; read < reads; read++) await proxy.t3().skills();
    await attempt.note('done');
    return attempt;
  };
  await proxy.arm(failing('S2'));
  const summaries = [
    await judged(t, await played(failing('P'), 2), 'INSUFFICIENT', /another rule with the ID r/),
    await judged(t, await played(failing('S1'), 2), 'INSUFFICIENT', /another rule with the ID r/),
    await judged(t, await played(failing('S1'), 1), 'PASS'),
  ];

  // A stream that names no place meets only the rules for all traffic.
  await proxy.api('DELETE', '/rules/r');
  await proxy.arm(failing('events'));
  const refused = own([{ label: 'events', injected: true }], { rules: ['r'] });
  const sameRule = await proxy.client.attempt({ directory: '/a', scenario: refused });
  await send(proxy.proxy, '/api/event');
  summaries.push(await judged(t, sameRule, 'PASS'));
  await proxy.api('DELETE', '/rules/r');

  await openStream(proxy.proxy);
  const gated = own({ notes: ['done'] }, { rules: ['turn-end-gated'] });
  const [a, b] = [
    await proxy.client.attempt({ directory: '/a', scenario: gated }),
    await proxy.client.attempt({ directory: '/b', scenario: gated }),
  ];
  // One write, so that the second event is queued by the time that the first is held.
  const event = (type, directory) => `data: ${JSON.stringify({ type, ...at(directory) })}\n\n`;
  upstream.write(event(ended, '/b') + event('other', '/a'));
  await b.wait({ type: 'fault' });
  await b.release();
  t.hasStrict(await a.wait({ type: 'message' }), { rule: 'turn-end-gated', action: 'queued' });
  for (const attempt of [a, b]) await attempt.note('done');
  summaries.push(await judged(t, a, 'INSUFFICIENT', /own rule of that ID never fired/));
  summaries.push(await judged(t, b, 'PASS'));
  await offlineAgrees(t, proxy, summaries);
});

t.test("another attempt's cut is not excused by a fault of one's own", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const stream = await openStream(proxy.proxy);
  const none = { events: [{ event: 'session.execution.failed', count: 0 }] };
  const scenario = own(none, { rules: ['fail-s1'] });
  const attempt = await proxy.client.attempt({ directory: '/a', scenario });
  await proxy.client.attempt({ directory: '/b', rules: ['mid-turn-cut'] });
  await proxy.t3('/a').skills();
  await emit(world, 'session.text.started', 'ses_b', at('/b'));
  await stream.closed;
  await judged(t, attempt, 'INSUFFICIENT', /another attempt's rule cut the stream/);
});

t.test('with no prompt, an absence needs a stream from start to end', async (t) => {
  const { proxy } = await proxyToMock(t);
  const scenario = own({ events: [{ event: ended, count: 0 }] });
  const late = await proxy.client.attempt({ scenario });
  const stream = await openStream(proxy.proxy);
  const summaries = [await judged(t, late, 'INSUFFICIENT', /opened after the attempt began/)];
  const left = await proxy.client.attempt({ scenario });
  stream.destroy();
  await proxy.wait({ type: 'response', label: 'events' });
  summaries.push(await judged(t, left, 'INSUFFICIENT', /the client closed the stream/));
  const prompted = await proxy.client.attempt({ scenario });
  await openStream(proxy.proxy);
  await proxy.t3().prompt('hi');
  summaries.push(await judged(t, prompted, 'PASS'));
  await offlineAgrees(t, proxy, summaries);
});

t.test('a stream that was asked for before the prompt can still open too late', async (t) => {
  const { proxy } = await proxyToMock(t);
  const rules = [{ id: 'r', match: { label: 'events' }, action: 'hold-until-released' }];
  const scenario = own({ events: [{ event: ended, count: 0 }] }, { rules });
  const attempt = await proxy.client.attempt({ scenario });
  const opening = openStream(proxy.proxy);
  await attempt.wait({ type: 'fault' });
  await proxy.t3().prompt('hi');
  await attempt.release();
  await opening;
  await judged(t, attempt, 'INSUFFICIENT', /after a time with none/);
});

t.test("an event of a session whose ancestors are not known could be the attempt's", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  await openStream(proxy.proxy);
  const [{ session }, stranger] = [await proxy.t3('/a').open(), await proxy.t3('/a').open()];
  const created = (sessionID, parentID) =>
    emit(world, 'session.created', sessionID, { data: { sessionID, parentID, ...at('/a') } });
  await created('ses_child', session);
  await created('ses_grandchild', 'ses_child');
  await created('ses_nephew', stranger.session);
  const none = own({ events: [{ event: ended, count: 0 }] });
  const hearing = async (scenario, ...event) => {
    const attempt = await proxy.client.attempt({ directory: '/a', session, scenario });
    await emit(world, ...event);
    return attempt;
  };
  const summaries = [];
  for (const [result, ...event] of [
    ['INSUFFICIENT', 'ses_nowhere'],
    ['INSUFFICIENT', 'ses_here', at('/a')],
    ['INSUFFICIENT', 'ses_grandchild'],
    ['PASS', stranger.session],
    ['PASS', 'ses_nephew'],
  ]) {
    const reason = result === 'PASS' ? undefined : /could descend from/;
    summaries.push(await judged(t, await hearing(none, ended, ...event), result, reason));
  }
  await judged(t, await hearing(none, 'other', 'ses_nowhere'), 'PASS');
  const one = own({ events: [{ event: ended }] }, { audits: 'server' });
  await judged(t, await hearing(one, ended, 'ses_nowhere'), 'INSUFFICIENT', /could descend from/);
  await offlineAgrees(t, proxy, summaries);
});

t.test("a child's end is not the end of its root's turn", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const scenario = own({ events: [{ event: 'session.execution.failed', count: 0 }] });
  const leftAfter = async (...endings) => {
    const attempt = await proxy.client.attempt({ scenario });
    const stream = await openStream(proxy.proxy);
    await proxy.t3('/a', 'root').prompt('hi');
    for (const session of ['root', 'child'])
      await emit(world, 'session.execution.started', session);
    for (const session of endings) await emit(world, ended, session);
    stream.destroy();
    await attempt.wait({ type: 'response', label: 'events' });
    return attempt;
  };
  await judged(t, await leftAfter('child'), 'INSUFFICIENT', /in mid-turn/);
  await judged(t, await leftAfter('child', 'root'), 'PASS');
});

t.test('a client that stops listening with a turn still to come shows no absence', async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  const { session } = await proxy.t3('/a').open();
  const post = (body) =>
    send(proxy.proxy, `/api/session/${session}/prompt`, { method: 'POST', body });
  const child = { data: { sessionID: 'ses_child', parentID: session, ...at('/a') } };
  const moves = {
    prompt: () => post('{"text":"hi"}'),
    queue: () => post('{"text":"hi","delivery":"queue"}'),
    start: () => emit(world, 'session.execution.started', session),
    end: () => emit(world, ended, session),
    add: () => emit(world, 'session.inbox.enqueued', session),
    take: () => emit(world, 'session.inbox.delivered', session),
    cancel: () => emit(world, 'session.inbox.cancelled', session),
    spawn: () => emit(world, 'session.created', 'ses_child', child),
    childEnd: () => emit(world, ended, 'ses_child'),
  };
  const leftAfter = async (story, entry, more) => {
    const scenario = own({ events: [entry] }, more);
    const attempt = await proxy.client.attempt({ directory: '/a', session, scenario });
    const stream = await openStream(proxy.proxy);
    for (const move of story.split(' ')) await moves[move]();
    stream.destroy();
    await proxy.wait({ type: 'response', label: 'events', after: attempt.seq });
    return attempt;
  };
  const none = { event: 'session.execution.failed', count: 0 };
  const server = { audits: 'server' };
  const summaries = [];
  for (const story of [
    'prompt start queue end',
    'prompt start queue queue end start end',
    'prompt add start take queue add end',
    'prompt start spawn end',
    'prompt start spawn end childEnd add',
  ]) {
    for (const entry of [none, { event: ended, count: 3 }]) {
      const attempt = await leftAfter(story, entry, server);
      summaries.push(await judged(t, attempt, 'INSUFFICIENT', /a turn still to come/));
    }
  }
  for (const story of [
    'queue start end',
    'prompt start prompt end',
    'prompt start queue end start end',
    // OpenCode 2.x takes a queued prompt into the running execution.
    'prompt add start take queue add prompt add take take end',
    'prompt add start take queue add cancel end',
    'prompt add start end',
    'prompt start spawn end childEnd add start take end',
  ])
    summaries.push(await judged(t, await leftAfter(story, none, server), 'PASS'));
  await judged(t, await leftAfter('prompt end', { event: ended, count: 2 }, server), 'FAIL');
  const withheld = await leftAfter('prompt', none, { rules: ['fail-prompt'] });
  summaries.push(await judged(t, withheld, 'PASS'));
  await offlineAgrees(t, proxy, summaries);
});

t.test("another directory's stream does not show a prompt's events", async (t) => {
  const { proxy } = await proxyToMock(t);
  await openStream(proxy.proxy, '/api/event?location[directory]=/a');
  for (const [directory, count, result, reason] of [
    ['/b', 0, 'INSUFFICIENT', /no stream was open for P's directory/],
    ['/b', 1, 'INSUFFICIENT', /no stream was open for P's directory/],
    ['/a', 0, 'PASS'],
    ['/a', 1, 'FAIL'],
  ]) {
    const scenario = own({ events: [{ event: ended, count }] }, { audits: 'server' });
    const attempt = await proxy.client.attempt({ scenario });
    await (await proxy.t3(directory).open()).prompt('hi');
    await judged(t, attempt, result, reason);
  }
});

t.test('a declared profile’s server is judged only on what its client stayed for', async (t) => {
  let tell;
  const upstream = await httpUpstream(t, ({ url }, response) => {
    if (url !== '/feed') return sendJson(response, {});
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    tell = (text) => response.write(`data: ${text}\n\n`);
  });
  const sockets = new WebSocketServer({ noServer: true });
  upstream.on('upgrade', (...request) =>
    sockets.handleUpgrade(...request, (socket) => (tell = (text) => socket.send(text))),
  );
  const labels = ['login', 'submit', 'ack'].map((id) => ({ id, match: { path: `/${id}` } }));
  const folder = scratch({ 'p.json': JSON.stringify({ profile: { name: 'p', labels } }) });
  const proxy = await proxyTo(t, upstream, { profile: join(folder, 'p.json') });
  const listeners = {
    async sse() {
      const stream = await openStream(proxy.proxy, '/feed');
      return () => stream.destroy();
    },
    async webSocket() {
      const socket = new WebSocket(`${proxy.proxy.replace('http', 'ws')}/feed`);
      await once(socket, 'open');
      return () => socket.close();
    },
  };
  const [done, none] = [{ event: 'done' }, { event: 'failed', count: 0 }];
  const unknown = 'INSUFFICIENT';
  const summaries = [];
  for (const listen of Object.values(listeners)) {
    for (const [story, events, result, reason] of [
      ['open submit done close', [done, none], 'PASS'],
      ['open submit done close', [none], 'PASS'],
      ['login open submit done ack close', [done, none], 'PASS'],
      ['open submit', [none], 'PASS'],
      ['open submit', [done], 'FAIL'],
      ['open submit failed close', [done, none], 'FAIL'],
      ['open submit close', [none], unknown, /the client closed the stream/],
      ['open progress submit close', [none], unknown, /the client closed the stream/],
      ['open submit close', [done], unknown, /the client closed the stream/],
      ['open submit progress close', [done], unknown, /the client closed the stream/],
      ['submit open ack', [none], unknown, /submit was sent while no stream was open/],
      ['submit open ack', [done], unknown, /submit was sent while no stream was open/],
    ]) {
      const attempt = await proxy.client.attempt({
        scenario: own({ events }, { audits: 'server' }),
      });
      let hangUp;
      const close = async () => {
        hangUp();
        hangUp = undefined;
        await proxy.wait({ type: 'response', path: '/feed', after: attempt.seq });
      };
      for (const move of story.split(' ')) {
        if (move === 'open') hangUp = await listen();
        else if (move === 'close') await close();
        else if (labels.some(({ id }) => id === move))
          await send(proxy.proxy, `/${move}`, { method: 'POST' });
        else {
          tell(JSON.stringify({ type: move }));
          await attempt.wait({ type: 'message', event: move });
        }
      }
      summaries.push(await judged(t, attempt, result, reason));
      if (hangUp) await close();
    }
  }
  const rules = [{ id: 'r', match: { label: 'submit' }, action: 'fail' }];
  const scenario = own({ events: [none] }, { audits: 'server', rules });
  const withheld = await proxy.client.attempt({ scenario });
  const hangUp = await listeners.sse();
  await send(proxy.proxy, '/submit', { method: 'POST' });
  hangUp();
  await withheld.wait({ type: 'response', path: '/feed' });
  summaries.push(await judged(t, withheld, 'PASS'));
  await offlineAgrees(t, proxy, summaries);
});

t.test("in a capture with no ancestry, another session's event could be a child's", async (t) => {
  const world = await proxyToMock(t);
  const { proxy } = world;
  await openStream(proxy.proxy);
  const { session } = await proxy.t3('/a').open();
  const data = { sessionID: 'ses_child', parentID: session, ...at('/a') };
  await emit(world, 'session.created', 'ses_child', { data });
  const cases = [
    [0, ['ses_child'], 'INSUFFICIENT'],
    [1, ['ses_child', session], 'INSUFFICIENT'],
    [1, [session], 'PASS'],
  ];
  for (const [count, sessions] of cases) {
    const scenario = own({ events: [{ event: ended, count }] });
    const attempt = await proxy.client.attempt({ directory: '/a', session, scenario });
    for (const each of sessions) await emit(world, ended, each);
    await attempt.end();
  }
  await proxy.close();
  // Release 0.1 wrote no vocabulary, and gave a message no kind and no facts.
  const lines = proxy.records().map(({ vocabulary: _vocabulary, ...line }) => {
    const { kind: _kind, facts: _facts, factProblems: _problems, ...bare } = line;
    return `${JSON.stringify(line.type === 'message' ? bare : line)}\n`;
  });
  const old = join(scratch({ 'capture.ndjson': lines.join('') }), 'capture.ndjson');
  const { attempts } = JSON.parse((await cli(['report', old, '--format', 'json'])).stdout);
  t.match(
    attempts.map(({ verdict }) => verdict),
    cases.map(([, , result]) => ({ result, reasons: result === 'PASS' ? [] : [/could descend/] })),
  );
});

t.test("another session's stream does not stand in for the attempt's", async (t) => {
  const streams = new Map();
  const upstream = await httpUpstream(t, ({ url, method }, response) => {
    if (method === 'POST') return sendJson(response, {});
    streams.set(url, response.writeHead(200, { 'content-type': 'text/event-stream' }));
    response.flushHeaders();
  });
  const session = 'request.segments[1]';
  const labels = ['feed', 'pay'].map((id) => ({ id, match: { path: `/${id}/*` }, session }));
  const folder = scratch({ 'p.json': JSON.stringify({ profile: { name: 'p', labels } }) });
  const proxy = await proxyTo(t, upstream, { profile: join(folder, 'p.json') });
  const scenario = own({ events: [{ event: 'refunded', count: 0 }] });
  await openStream(proxy.proxy, '/feed/other');

  const broken = await proxy.client.attempt({ session: 'a', scenario });
  await openStream(proxy.proxy, '/feed/a');
  streams.get('/feed/a').destroy();
  await broken.wait({ type: 'response' });
  await judged(t, broken, 'INSUFFICIENT', /the stream ended/);

  const late = await proxy.client.attempt({ session: 'b', scenario });
  await send(proxy.proxy, '/pay/b', { method: 'POST' });
  await openStream(proxy.proxy, '/feed/b');
  await judged(t, late, 'INSUFFICIENT', /pay was sent while no stream was open/);
});

t.test('a prompt that was not read is not known to have no attachment', async (t) => {
  const { proxy } = await proxyToMock(t);
  const attempt = await proxy.client.attempt({
    scenario: own([{ label: 'P', attachment: false }]),
  });
  const body = JSON.stringify({ text: 'hi', files: [{ name: 'a.txt' }] });
  const headers = { 'content-encoding': 'made-up' };
  await send(proxy.proxy, '/api/session/s/prompt', { method: 'POST', body, headers });
  await judged(t, attempt, 'INSUFFICIENT', /cannot show its files/);
});

t.test("null in a note's data is a field that is absent, as in facts", async (t) => {
  const { proxy } = await proxyToMock(t);
  for (const [note, data, result] of [
    [{ data: { a: 1, error: null } }, { a: 1 }, 'PASS'],
    [{ data: { error: null } }, { error: null }, 'PASS'],
    [{ data: { error: null } }, undefined, 'PASS'],
    [{ oneOf: [{ a: { error: null } }] }, { a: {} }, 'PASS'],
    [{ data: { error: null } }, { error: false }, 'FAIL'],
    [{ data: { a: { error: null } } }, {}, 'FAIL'],
    [{ data: { a: 1 }, oneOf: [{ b: 1 }] }, { a: 2, b: 1 }, 'INSUFFICIENT'],
  ]) {
    const scenario = own({ notes: [{ name: 'o', ...note }] });
    const attempt = await proxy.client.attempt({ scenario });
    await attempt.note('o', data);
    await judged(t, attempt, result);
  }
});

t.test('publishing keeps a verdict, or refuses', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  upstream.override = (_request, response) => (
    sendJson(response, { data: [{ id: 'priv' }] }),
    true
  );
  const noting = async (expected, text) => {
    const scenario = own({ notes: [{ name: 'o', data: { text: expected } }] });
    const attempt = await proxy.client.attempt({ scenario });
    await proxy.t3().skills();
    await attempt.note('o', { text });
    return attempt;
  };
  const same = await judged(t, await noting('I used priv', 'I used priv'), 'PASS');
  const { id } = await judged(t, await noting('/home/al/x', '~/x'), 'FAIL');
  await offlineAgrees(t, proxy, [same]);
  const out = join(scratch(), 'public');
  t.match(await cli(['publish', proxy.capture, '--out', out, '--attempt', id]), {
    code: 1,
    stderr: /masking would turn the FAIL of attempt \w+ into PASS/,
  });
});

t.test('a listener that throws harms no exchange', async (t) => {
  const warnings = [];
  const { proxy } = await proxyToMock(t, {
    onRecord: ({ type }) =>
      type === 'response' ? Promise.reject(new Error('later')) : JSON.parse(''),
    onWarning: (warning) => warnings.push(warning),
  });
  t.equal((await proxy.t3().skills()).status, 200);
  t.strictSame(
    proxy.records().map(({ type }) => type),
    ['run.start', 'request', 'response'],
  );
  t.strictSame(
    warnings.map((warning) => /^onRecord threw at line (\d)/.exec(warning)[1]),
    ['1', '2', '3'],
  );
});
