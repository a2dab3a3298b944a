// How the acp profile reads subagents, and prompts that are sent again.
import { PassThrough } from 'node:stream';
import t from 'tap';
import { attach } from '../dist/transports/stdio/attach.js';
import { tap } from '../dist/transports/stdio/tap.js';
import { proxyTo } from './support/proxy.js';

const acpProxy = (t) => proxyTo(t, undefined, { profile: 'acp' });

/** Plays both ends of a connection with the session `root` open. Each line is recorded before the next. */
async function openSession(t, proxy, cwd) {
  const [client, agent] = [0, 1].map(() => ({ says: new PassThrough(), hears: new PassThrough() }));
  const sockets = await attach(new URL(proxy.control));
  t.teardown(() => Object.values(sockets).forEach((socket) => socket.destroy()));
  tap(sockets, client, agent);
  async function say(party, type, message) {
    const after = proxy.records().at(-1).seq;
    party.says.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    return proxy.wait({ type, after });
  }
  let calls = 0;
  const call = (party, method, params) => say(party, 'request', { id: ++calls, method, params });
  const answer = (result, type = 'response') => say(agent, type, { id: calls, result });
  const update = (sessionId, update) =>
    say(agent, 'message', { method: 'session/update', params: { sessionId, update } });
  await call(client, 'session/new', { cwd });
  await answer({ sessionId: 'root' });
  return {
    answer,
    prompt: (more) =>
      call(client, 'session/prompt', {
        sessionId: 'root',
        prompt: [{ type: 'text', text: 'hello' }],
        ...more,
      }),
    askPermission: (sessionId) => call(agent, 'session/request_permission', { sessionId }),
    announce: (parent, sessionId, more) =>
      update(parent, { sessionUpdate: 'subagent_update', sessionId, ...more }),
    start: (session) => update(session, { sessionUpdate: 'state_update', state: 'running' }),
    end: (session) =>
      update(session, { sessionUpdate: 'state_update', state: 'idle', stopReason: 'end_turn' }),
  };
}

for (const scope of [{ directory: '/work' }, { session: 'root' }]) {
  t.test(
    `a subagent belongs to an attempt that names its root's ${Object.keys(scope)}`,
    async (t) => {
      const proxy = await acpProxy(t);
      const { id } = await proxy.client.attempt({ ...scope, rules: ['idle-error'] });
      const agent = await openSession(t, proxy, '/work');
      await agent.prompt();
      await agent.start('root');
      await agent.announce('root', 'child', { cwd: '/elsewhere' });
      await agent.announce('child', 'grandchild');
      await agent.start('grandchild');
      t.has(await agent.askPermission('grandchild'), { attempt: id, directory: '/elsewhere' });
      t.has(await agent.end('grandchild'), {
        attempt: id,
        kind: 'turn-end',
        injected: false,
        facts: { depth: 2, parent: 'child' },
      });
      t.has(await agent.end('root'), { type: 'message', attempt: id, facts: { depth: 0 } });
      const faults = proxy.records('message').filter(({ injected }) => injected);
      t.strictSame(
        faults.map(({ session }) => session),
        ['root'],
        "a shipped rule for the turn's end acts on the root's",
      );
    },
  );
}

t.test('the subagents of two agents with the same session IDs are told apart', async (t) => {
  const proxy = await acpProxy(t);
  const sides = [];
  for (const directory of ['/a', '/b']) {
    const { id } = await proxy.client.attempt({ directory });
    const agent = await openSession(t, proxy, directory);
    await agent.prompt();
    await agent.announce('root', 'child', { cwd: '/shared' });
    sides.push({ id, agent });
  }
  for (const { id, agent } of sides) t.equal((await agent.askPermission('child')).attempt, id);
});

for (const [first, second, verdict] of [
  ['one', 'one', 'PASS'],
  ['one', 'two', 'FAIL'],
  [undefined, undefined, 'FAIL'],
]) {
  t.test(
    `a lost receipt, and prompts with the keys ${first} and ${second}: ${verdict}`,
    async (t) => {
      const proxy = await acpProxy(t);
      const attempt = await proxy.client.attempt({ scenario: 'acp-receipt-lost', side: 'x' });
      const agent = await openSession(t, proxy, '/work');
      await agent.prompt({ idempotencyKey: first });
      await agent.answer({ messageId: 'm' }, 'fault');
      await agent.start('root');
      await agent.prompt({ idempotencyKey: second });
      await agent.answer({ messageId: 'm' });
      await agent.end('root');
      await attempt.note('outcome', { status: 'completed' });
      await attempt.note('settled');
      const { result, reasons } = (await attempt.end()).verdict;
      t.equal(result, verdict, 'the verdict', { reasons });
    },
  );
}
