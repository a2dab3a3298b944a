import { once } from 'node:events';
import http from 'node:http';
import t from 'tap';
import { ASK, LONG_REPLY } from '../../dist/integrations/opencode/launcher/stand-in-prompts.js';
import { collect } from '../support/clients.js';
import { proxyTo } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';
import { connect } from '../support/stand-in.js';

t.setTimeout(300_000);
const fixture = await realOpenCode(t);
const { opencode } = fixture;
const directory = fixture.newProject();
const COMPLETED = { status: 'completed' };

async function listen(t, base) {
  const request = http.get(`${base}/api/event`, { agent: false, headers: opencode.headers });
  const stream = collect((await once(request, 'response'))[0]);
  t.teardown(() => stream.destroy());
  await stream.until('server.connected');
  stream.events = () =>
    [...stream.text.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json));
  return stream;
}

/** Opens an attempt at a shipped scenario, with `changes` to it, and a session to prompt. */
async function begin(t, id, changes) {
  const proxy = await proxyTo(t, opencode);
  const api = connect(proxy.proxy, opencode.headers);
  const stream = await listen(t, proxy.proxy);
  const shipped = (await proxy.client.scenarios()).find((scenario) => scenario.id === id);
  const scenario = changes ? { ...shipped, id: 'changed', ...changes } : id;
  const { id: sessionID } = await api.session.create({ location: { directory } });
  const attempt = await proxy.client.attempt({ scenario, side: 'any', directory });
  let after = attempt.seq;
  return {
    proxy,
    api,
    stream,
    attempt,
    sessionID,
    message: shipped.message,
    prompt: (text = shipped.message) => api.session.prompt({ sessionID, text }),
    /** Waits for the next terminal events, delivered or not. */
    async endings(count) {
      const lines = [];
      while (lines.length < count) {
        lines.push(
          await attempt.wait({ type: 'message', event: 'turn-end', after, timeout: '60s' }),
        );
        after = lines.at(-1).seq;
      }
      return lines;
    },
  };
}

const depths = (lines) => lines.map(({ facts }) => facts.depth);

/** The grandchild replies only once the root has ended, however slow the machine. */
async function family(run, endingsBeforeGrandchild) {
  const grandchild = fixture.model.slowMessage();
  await run.prompt(`${run.message} ${grandchild.text}`);
  const first = await endingsBeforeGrandchild();
  grandchild.finish();
  return [...first, ...(await run.endings(2))];
}

/** The child's terminal event, and then the fault that holds the root's. */
async function rootHeld(run) {
  const child = await run.endings(1);
  await run.attempt.wait({ type: 'fault', rule: 'root-end-overtaken', timeout: '60s' });
  return child;
}

t.test('the child, the root, the grandchild and the child again pass', async (t) => {
  const run = await begin(t, 'subagent-order');
  const lines = await family(run, () => run.endings(2));
  const [child, root, grandchild] = lines.map(({ session }) => session);
  t.equal(root, run.sessionID);
  t.strictSame(
    lines.map(({ facts }) => [facts.depth, facts.parent]),
    [
      [1, root],
      [0, undefined],
      [2, child],
      [1, root],
    ],
  );
  t.match(
    run.proxy.records('message').find(({ facts }) => facts?.item === 'synthetic'),
    { session: child, facts: { child: grandchild, state: 'completed' } },
  );
  t.match(await run.attempt.end(), { injected: false, verdict: { result: 'PASS' } });
});

t.test('with no driver to let it go, the grandchild still waits for the root', async (t) => {
  const run = await begin(t, 'subagent-order');
  await run.prompt();
  t.strictSame(depths(await run.endings(4)), [1, 0, 2, 1]);
  t.equal((await run.attempt.end()).verdict.result, 'PASS');
});

t.test('a grandchild that really ends before the root fails', async (t) => {
  const run = await begin(t, 'subagent-order', { message: ASK.subagent });
  await run.prompt(`${ASK.subagent}${ASK.subagent}Say that it is done.`);
  const lines = await run.endings(3);
  t.strictSame(depths(lines), [2, 1, 0]);
  t.match((await run.attempt.end()).verdict, { result: 'FAIL', reasons: [`L${lines[0].seq}`] });
});

t.test('a grandchild that the proxy lets overtake the root does not pass', async (t) => {
  const run = await begin(t, 'subagent-order', { rules: ['root-end-overtaken'] });
  const lines = await family(run, () => rootHeld(run));
  await run.attempt.release();
  t.strictSame(depths([...lines, ...(await run.endings(1))]), [1, 2, 1, 0]);
  const { verdict } = await run.attempt.end();
  t.match(verdict, { result: /FAIL|INSUFFICIENT/, reasons: [`L${lines[1].seq}`] });
});

for (const [status, result] of [
  ['completed', 'PASS'],
  ['stuck', 'FAIL'],
]) {
  t.test(`a client that is ${status} when the root ends last is a ${result}`, async (t) => {
    const run = await begin(t, 'root-ends-last');
    await family(run, () => rootHeld(run));
    t.equal(await run.attempt.release(), 1);
    await run.endings(1);
    await run.attempt.note('outcome', { status });
    t.equal((await run.attempt.end()).verdict.result, result);
  });
}

t.test('a late report comes after the turn that it woke', async (t) => {
  const run = await begin(t, 'late-report');
  const lines = await family(run, () => run.endings(2));
  t.notMatch(run.stream.text, '"synthetic"');
  t.equal(await run.attempt.release(), 1);
  const after = lines.at(-1).seq;
  await run.attempt.wait({ type: 'message', event: 'session.inbox.enqueued', after });
  await run.stream.until('"synthetic"');
  await run.attempt.note('outcome', COMPLETED);
  t.match(await run.attempt.end(), { injected: true, verdict: { result: 'PASS' } });
});

t.test('each execution has exactly one terminal event', async (t) => {
  const run = await begin(t, 'one-end-each');
  await run.prompt();
  await run.endings(2);
  t.equal((await run.attempt.end()).verdict.result, 'PASS');
});

for (const [action, depth, lines] of [
  ['duplicate', 0, 3],
  ['duplicate', 1, 3],
  ['drop', 0, 2],
  ['drop', 1, 2],
]) {
  t.test(`a ${action} of the terminal event at depth ${depth} does not pass`, async (t) => {
    const rule = { id: 'r', match: { event: 'turn-end', facts: { depth } }, action };
    const run = await begin(t, 'one-end-each', { rules: [rule] });
    await run.prompt();
    await run.endings(lines);
    const { verdict, rules } = await run.attempt.end();
    t.strictSame(rules.fired, ['r']);
    t.match(verdict, { result: /FAIL|INSUFFICIENT/, reasons: [/turn-end|execution\.succeeded/] });
  });
}

const joinedDeltas = (events) =>
  events.map(({ type, data }) => (type === 'session.text.delta' ? data.delta : '')).join('');

async function savedReply({ api, sessionID }) {
  const { data } = await api.message.list({ sessionID });
  return data
    .find(({ type }) => type === 'assistant')
    .content.map(({ text }) => text)
    .join('');
}

for (const [habit, result, read] of [
  ['joins the deltas it got', 'FAIL', (_run, events) => joinedDeltas(events)],
  ['reads the saved reply', 'PASS', savedReply],
]) {
  t.test(`after a cut in mid-reply, a client that ${habit} is a ${result}`, async (t) => {
    const run = await begin(t, 'mid-turn-reconnect');
    const direct = await listen(t, opencode.url);
    await run.prompt();
    await run.stream.closed;
    const second = await listen(t, run.proxy.proxy);
    await direct.until('session.execution.succeeded');
    t.equal(joinedDeltas(direct.events()), LONG_REPLY.join(''));
    const text = await read(run, [...run.stream.events(), ...second.events()]);
    await run.attempt.note('outcome', { ...COMPLETED, text });
    t.match(await run.attempt.end(), { rules: { fired: ['mid-reply-cut'] }, verdict: { result } });
  });
}
