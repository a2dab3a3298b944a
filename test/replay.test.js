import { once } from 'node:events';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { openStream, send } from './support/clients.js';
import { cli, proxyTo, proxyToMock, spawnProxy } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const ids = ({ json }) => json.data.map(({ id }) => id);
const replayOf = (t, { capture }, more) => proxyTo(t, undefined, { replay: { capture, ...more } });

/** Two turns in one directory: a warm one, then a cold one whose events follow S2 and P. */
async function record(t) {
  const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
  const stream = await openStream(proxy.proxy);
  await stream.until('server.connected');
  const client = await proxy.t3('/work/p').open();
  const emit = (type) => (upstream.event(type, client.session), stream.until(type));
  await client.models();
  const warm = await proxy.client.attempt({ id: 'warm', directory: '/work/p' });
  await client.skills();
  await client.prompt('$greet', ['greet']);
  await emit('first.ended');
  await client.models();
  await warm.end();

  upstream.coldLists = [[]];
  const cold = await proxy.client.attempt({
    id: 'cold',
    directory: '/work/p',
    scenario: 'R04',
    side: 'after',
  });
  await client.skills();
  await client.models();
  await client.skills();
  await emit('scan.ended');
  await client.prompt('$greet again please', ['greet']);
  await emit('turn.ended');
  await cold.end();
  await client.models();
  await proxy.close();
  await upstream.stop();
  return proxy;
}
const recorded = await record(t);

t.test('one attempt replays in order, each event after its request', async (t) => {
  const proxy = await replayOf(t, recorded, { attempt: 'cold' });
  const stream = await openStream(proxy.proxy);
  const client = await proxy.t3('/work/p').open();
  await client.models();
  const attempt = await proxy.client.attempt({ scenario: 'R04', side: 'after' });
  const first = await client.skills();
  await client.models();
  t.same(
    proxy.records('message').map(({ event }) => event),
    ['server.connected'],
  );
  t.same([ids(first), ids(await client.skills())], [[], ['greet', 'other']]);
  await stream.until('scan.ended');
  t.equal(proxy.records('message').length, 2);
  await client.prompt('$greet again please', ['greet']);
  await stream.until('turn.ended');
  t.equal((await client.models()).status, 200);

  t.equal(first.headers.get('x-harness'), 'replay');
  t.same(stream.types(), ['server.connected', 'scan.ended', 'turn.ended']);
  t.match((await attempt.end()).verdict, {
    result: 'PASS',
    replay: true,
    reasons: [/not native evidence/],
  });
  await proxy.close();
  t.same(
    [
      ...new Set(
        proxy
          .records()
          .map(({ origin }) => origin)
          .filter(Boolean),
      ),
    ],
    ['HARNESS / replay'],
  );
  t.same(proxy.records('run.end')[0].unused, []);
  const { stdout } = await cli(['report', proxy.capture]);
  t.match(stdout, /PASS\*\* \(replay\)/);
  t.notMatch(stdout, 'native OpenCode');
});

t.test(
  'a client that skips requests still gets the events, and the unused exchanges are listed',
  async (t) => {
    const proxy = await spawnProxy(
      t,
      [recorded.capture, '--attempt', 'cold', '--map', '/work/p=/moved here'],
      { command: 'replay' },
    );
    const stream = await openStream(proxy.proxy);
    const client = proxy.t3('/moved here', 'ses_1');
    t.same((await client.skills()).json, { location: { directory: '/moved here' }, data: [] });
    await client.prompt('$greet again please');
    await stream.until('turn.ended');
    await proxy.stop();
    t.match(await proxy.stderr.until('S2'), /Unused exchanges[^]*L\d+ M GET[^]*L\d+ S2 GET/);
    t.equal((await cli(['verify', proxy.capture])).code, 0);
  },
);

t.test('a whole capture replays turn by turn, and a new run rewinds it', async (t) => {
  const proxy = await replayOf(t, recorded);
  for (const run of ['one', 'two']) {
    await proxy.client.nextRun(run);
    const client = await proxy.t3('/work/p').open();
    t.same(ids(await client.skills()), ['greet', 'other']);
    await client.prompt('$greet');
    t.same(ids(await client.skills()), []);
  }
});

t.test('what the capture cannot answer gets a 501 that names the nearest request', async (t) => {
  const proxy = await replayOf(t, recorded, { attempt: 'warm' });
  t.match(await proxy.t3('/work/q').skills(), {
    status: 501,
    json: { message: /nearest.*GET \/api\/skill.*\/work\/p \(capture\.ndjson:L\d+\)/ },
  });
  await proxy.t3('/work/p').skills();
  t.match(await proxy.t3('/work/p').skills(), { status: 501, json: { message: /has been used/ } });
  t.same(
    proxy.records('response').map(({ status }) => status),
    [501, 200, 501],
  );
});

t.test('rules act on top of a replay', async (t) => {
  const proxy = await replayOf(t, recorded, { attempt: 'cold' });
  const stream = await openStream(proxy.proxy);
  const client = await proxy.t3('/work/p').open();
  const attempt = await proxy.client.attempt({
    rules: ['fail-s2', { id: 'lost', match: { message: { type: 'scan.ended' } }, action: 'drop' }],
  });
  await client.resolve();
  await stream.until('turn.ended');
  t.equal((await attempt.end()).notation, 'S1=[] M S2*:error P(greet)');
  t.notMatch(stream.text, 'scan.ended');
});

t.test(
  'recorded faults replay as faults, and a request still matches when its credential differs',
  async (t) => {
    const { proxy: source, upstream } = await proxyToMock(t, { bodies: 'full' });
    const faults = {
      fail: {},
      reset: {},
      truncate: { bytes: 5 },
      'hold-until-timeout': {},
      'hold-until-released': {},
    };
    for (const [action, more] of Object.entries(faults))
      await source.arm({ id: action, match: { path: `/${action}` }, action, ...more });
    await source.arm({ id: 'twice', match: { message: { type: 'a' } }, action: 'duplicate' });
    await source.arm({ id: 'cut', match: { message: { type: 'b' } }, action: 'cut' });
    async function visit(proxy, credential) {
      const got = [];
      for (const path of [
        '/fail',
        '/reset',
        '/truncate',
        `/auth/connect/${credential}`,
        `/x?a=1&auth_token=${credential}`,
      ]) {
        const { status, text, error } = await send(proxy.proxy, path);
        got.push([status, text, error]);
      }
      const giveUp = new AbortController();
      const held = send(proxy.proxy, '/hold-until-timeout', { signal: giveUp.signal });
      const { exchange } = await proxy.wait({ type: 'fault', rule: 'hold-until-timeout' });
      const gated = send(proxy.proxy, '/hold-until-released');
      await proxy.wait({ type: 'fault', rule: 'hold-until-released' });
      giveUp.abort();
      await Promise.all([held, proxy.wait({ type: 'response', exchange })]);
      await send(proxy.proxy, '/interrupt');
      await proxy.client.release();
      await gated;
      const stream = await openStream(proxy.proxy);
      for (const type of 'ab') upstream.event(type);
      await stream.closed;
      await proxy.close();
      const endings = proxy
        .records('response')
        .map(({ exchange, outcome, injected, rule }) => [exchange, outcome, injected, rule]);
      return { got, types: stream.types(), endings: endings.sort(([a], [b]) => a - b) };
    }
    const original = await visit(source, 'first-credential');
    const replay = await replayOf(t, source);
    t.same(await visit(replay, 'another-credential'), original);
    t.equal((await cli(['verify', replay.capture])).code, 0);
  },
);

t.test('a WebSocket replays, each reply after what prompted it', async (t) => {
  const upstream = await httpUpstream(t);
  new WebSocketServer({ server: upstream }).on('connection', (peer) =>
    peer.on('message', () => peer.send(Buffer.from([255]))),
  );
  async function talk(proxy) {
    const client = new WebSocket(proxy.proxy.replace('http', 'ws'));
    await once(client, 'open');
    t.equal(proxy.records('message').length, 0);
    client.send('hi');
    t.same(await once(client, 'message'), [Buffer.from([255]), true]);
    client.close(1000);
    t.equal((await once(client, 'close'))[0], 1000);
    await proxy.close();
    return proxy;
  }
  await talk(await replayOf(t, await talk(await proxyTo(t, upstream, { bodies: 'full' }))));
});

t.test('what cannot be replayed is refused', async (t) => {
  const bare = await proxyTo(t);
  const refusals = [
    [[bare.capture], /--bodies full/],
    [[recorded.capture, '--attempt', 'colt'], /"cold"/],
    [[recorded.capture, '--map', '/work/q=/x'], /never names \/work\/q/],
    [[recorded.capture, '--upstream', 'http://127.0.0.1:1'], /in a replay, expected NAME=URL/],
  ];
  for (const [args, stderr] of refusals)
    t.match(await cli(['replay', ...args]), { code: 2, stderr });
});
