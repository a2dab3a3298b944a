import { readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import t from 'tap';
import { attach } from '../dist/transports/stdio/attach.js';
import { tap } from '../dist/transports/stdio/tap.js';
import { openSession, serveAgent } from './support/acp.js';
import { captureFile, manifestOf, proxyTo } from './support/proxy.js';

t.setTimeout(120_000);
const acpProxy = (t, options) => proxyTo(t, undefined, { profile: 'acp', ...options });

/** Both ends of a tap in this process. */
async function wired(t, proxy) {
  const [client, agent] = [0, 1].map(() => ({ says: new PassThrough(), hears: new PassThrough() }));
  const sockets = await attach(new URL(proxy.control));
  t.teardown(() => Object.values(sockets).forEach((socket) => socket.destroy()));
  const { outputEnded, broken } = tap(sockets, client, agent);
  Promise.race([outputEnded, broken]).then(() => client.hears.end());
  return { client, agent };
}

async function session(t, proxy, version, options) {
  const { client, agent } = await wired(t, proxy);
  serveAgent(version, agent.says, agent.hears);
  return openSession(version, client.says, client.hears, options);
}

const send = (party, message) => party.says.write(`${JSON.stringify(message)}\n`);
const kinds = (proxy) => proxy.records('message').map(({ kind }) => kind ?? '-');

t.test('a successful turn becomes an idle error, and the next prompt is native', async (t) => {
  const proxy = await acpProxy(t);
  const attempt = await proxy.client.attempt({ rules: ['idle-error'] });
  const { say } = await session(t, proxy, 2);
  t.match((await say('one')).end, { stopReason: 'error', error: { code: -32000 } });
  t.match(await say('two'), { status: 'completed', text: 'Done.' });
  await attempt.end();
  const [first, second, ...more] = proxy.records('message').filter((it) => it.kind === 'turn-end');
  t.match(first, {
    origin: 'HARNESS / injected',
    rule: 'idle-error',
    facts: { stopReason: 'error', code: -32000 },
    native: { kind: 'turn-end', facts: { stopReason: 'end_turn' }, body: undefined },
  });
  t.match(second, { origin: 'native acp', injected: false, session: first.session });
  t.strictSame([second.facts, more], [{ stopReason: 'end_turn', depth: 0 }, []]);
});

for (const version of [1, 2]) {
  t.test(`version ${version}: a turn with a permission inside it`, async (t) => {
    const proxy = await acpProxy(t);
    const steps = [
      { label: 'P', facts: { text: 'ask', stopReason: version === 1 ? 'end_turn' : null } },
      { label: 'permission', facts: { outcome: 'selected', option: 'yes' } },
    ];
    const scenario = { id: 'asks', expect: { any: steps } };
    const attempt = await proxy.client.attempt({ scenario, side: 'x' });
    await (await session(t, proxy, version)).say('ask');
    t.strictSame((await attempt.end()).verdict, { result: 'PASS', reasons: [] });
    t.strictSame(
      proxy.records('request').map(({ label, direction }) => `${label} ${direction}`),
      [
        'initialize to-upstream',
        'session-new to-upstream',
        'P to-upstream',
        'permission to-client',
      ],
    );
    const inSecond = ['turn-start', '-', '-', 'text', 'text', 'turn-end'];
    t.strictSame(kinds(proxy), version === 1 ? ['text', 'text'] : inSecond);
    await proxy.close();
    const about = { acpVersion: version, agentName: 'mock', agentVersion: '3.1.4' };
    t.has(manifestOf(proxy.capture), about);
  });

  t.test(`version ${version}: the verdict of each shipped scenario`, async (t) => {
    const proxy = await acpProxy(t);
    const scenarios = await proxy.client.scenarios();
    const judge = async ({ id, setup = {} }) => {
      const cwd = `/${id}`;
      const attempt = await proxy.client.attempt({ scenario: id, side: 'x', directory: cwd });
      const patienceMs = version === 1 && /lost|held/.test(id) ? 1000 : undefined;
      const { say } = await session(t, proxy, version, { cwd, patienceMs });
      if (setup.followUp) await say('hello');
      const { status } = await say('hello');
      if (setup.release) await attempt.release();
      await attempt.note('outcome', { status });
      await attempt.note('settled');
      const { result, reasons } = (await attempt.end()).verdict;
      const expected = (setup.acpVersion ?? version) === version ? 'PASS' : 'INSUFFICIENT';
      t.equal(result, expected, id, { reasons });
    };
    await Promise.all(scenarios.map(judge));
    t.equal(scenarios.length, 13);
  });
}

t.test('a follow-up in a new session is a FAIL', async (t) => {
  const proxy = await acpProxy(t);
  const attempt = await proxy.client.attempt({ scenario: 'acp-follow-up', side: 'x' });
  for (let turns = 0; turns < 2; turns++) await (await session(t, proxy, 2)).say('hello');
  t.match((await attempt.end()).verdict, { result: 'FAIL', reasons: [/session-new/] });
});

t.test('two agents that give the same session ID are told apart', async (t) => {
  const proxy = await acpProxy(t);
  const faulted = await proxy.client.attempt({ directory: '/a', rules: ['idle-error'] });
  const plain = await proxy.client.attempt({ directory: '/b' });
  const a = await session(t, proxy, 2, { cwd: '/a' });
  const b = await session(t, proxy, 2, { cwd: '/b/' });
  const outcomes = await Promise.all([b.say('ask'), a.say('ask')]);
  t.strictSame(
    outcomes.map(({ status }) => status),
    ['completed', 'failed'],
  );
  const seen = ({ id }) =>
    proxy
      .records()
      .filter(({ attempt, type }) => attempt === id && ['request', 'message'].includes(type))
      .flatMap(({ label, kind, directory }) =>
        (label ?? kind) ? `${label ?? kind} ${directory}` : [],
      );
  const turn = ['session-new', 'P', 'turn-start', 'permission', 'text', 'text', 'turn-end'];
  t.strictSame(
    [seen(faulted), seen(plain)],
    ['/a', '/b'].map((directory) => turn.map((name) => `${name} ${directory}`)),
  );
});

t.test('a state that is only repeated starts and ends no turn', async (t) => {
  const proxy = await acpProxy(t);
  const { client, agent } = await wired(t, proxy);
  const update = (update) =>
    send(agent, { method: 'session/update', params: { sessionId: 's', update } });
  const state = (state, stopReason) => update({ sessionUpdate: 'state_update', state, stopReason });
  state('idle', 'end_turn');
  await proxy.wait({ type: 'message' });
  send(client, { id: 1, method: 'session/prompt', params: { sessionId: 's', prompt: [] } });
  await proxy.wait({ type: 'request' });
  state('idle', 'end_turn');
  for (const name of ['requires_action', 'running', 'unknown', 'running']) state(name);
  update({ sessionUpdate: 'agent_message', messageId: 'm' });
  state('idle', 'end_turn');
  state('idle', 'end_turn');
  send(agent, { id: 1, result: {} });
  await proxy.wait({ type: 'response' });
  t.strictSame(kinds(proxy), ['-', '-', 'turn-start', '-', '-', '-', 'text', 'turn-end', '-']);
});

for (const bodies of ['facts', 'full']) {
  t.test(`--bodies ${bodies}: no credential is kept, even when it is quoted later`, async (t) => {
    const proxy = await acpProxy(t, { bodies });
    const { client, agent } = await wired(t, proxy);
    const planted = [];
    const key = () => planted[planted.push(`Zq7${planted.length}xK9mW2pL5vR8tY4nB6cD`) - 1];
    const pair = (name, prefix = '') => ({ name, value: prefix + key() });
    // A variable with an ordinary name is blanked where it stands, and not hunted elsewhere.
    const ordinary = { name: 'ANYTHING', value: 'in-place-only' };
    const servers = () => ({
      cwd: '/work',
      mcpServers: [
        {
          type: 'http',
          name: 'harmless-name',
          url: `https://me:${key()}@mcp.test/v1?key=${key()}`,
          headers: [pair('Authorization', 'Bearer '), pair('X-Tenant')],
        },
        {
          name: 'files',
          command: '/bin/files',
          args: ['--api-key', key(), `--token=${key()}`, `postgres://me:${key()}@db/x`],
          env: [pair('GITHUB_TOKEN'), ordinary],
        },
      ],
    });
    const calls = [
      ...['new', 'load', 'resume', 'fork'].map((verb) => [`session/${verb}`, servers()]),
      ['authenticate', { methodId: 'api', _meta: { 'api-key': key(), key: key(), pat: key() } }],
      ['auth/login', { methodId: 'api', _meta: { gateway: { headers: { 'X-Own': key() } } } }],
      ['providers/set', { providerId: 'p', headers: { 'X-Own': key() } }],
      ['terminal/create', { command: 'ls', env: [pair('NPM_TOKEN'), ordinary] }],
    ];
    for (const [id, [method, params]] of calls.entries()) send(client, { id, method, params });
    const prompt = [{ type: 'text', text: `harmless-name ${planted.join(' ')}` }];
    send(client, { id: 'p', method: 'session/prompt', params: { sessionId: 's', prompt } });
    const { facts } = await proxy.wait({ type: 'request', label: 'P' });
    send(agent, { id: 0, error: { code: -32000, message: `refused ${planted[2]}` } });
    await proxy.wait({ type: 'response' });
    await proxy.close();
    const text = readFileSync(captureFile(proxy.capture), 'utf8');
    t.strictSame(
      [...planted, ordinary.value].filter((value) => text.includes(value)),
      [],
    );
    t.match(facts.text, /^harmless-name /);
    t.equal(text.includes('mcp.test/v1'), bodies === 'full');
  });
}
