import { on, once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { WebSocket } from 'ws';
import { ClientAfter, ClientBefore } from '../../dist/integrations/demo/client.js';
import { proxyTo, run, spawnProxy } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';
import { audit, connect, connected } from '../support/stand-in.js';

const ENDED = 'session.execution.succeeded';
t.setTimeout(300_000);
const fixture = await realOpenCode(t);
const { opencode } = fixture;
const turn = (thread, text) => ({ ...thread, text, log: [] });

async function curl(proxy, path, ...args) {
  return JSON.parse(
    (await run('curl', ['-sS', '--noproxy', '*', proxy.control + path, ...args])).stdout,
  );
}

async function warmThread(t, options) {
  const proxy = await proxyTo(t, opencode, options);
  const client = await connected(t, ClientAfter, proxy, fixture);
  return { proxy, client, thread: await client.openThread(fixture.newProject()) };
}

t.test(
  'in a directory that OpenCode has not yet scanned, the skill is missing from S1 and present in S2',
  async (t) => {
    const proxy = await proxyTo(t, opencode);
    async function coldTurn(triesLeft) {
      await opencode.restart();
      const client = await connected(t, ClientAfter, proxy, fixture);
      const directory = fixture.newProject();
      const { id: sessionID } = await client.api.session.create({ location: { directory } });
      const attempt = await proxy.client.attempt({ directory });
      await client.send(turn({ directory, sessionID }, '$greet'));
      const summary = await attempt.end();
      // The scan is a real race, and can end before S1 or after S2.
      const isCold = summary.steps[2]?.facts.skills?.includes('greet');
      return isCold || triesLeft === 0 ? summary : coldTurn(triesLeft - 1);
    }
    const { sequence, injected, steps, events } = await coldTurn(5);
    t.same([sequence, injected], [['S1', 'M', 'S2', 'P'], false]);
    t.same(
      [steps[0], steps[2], steps[3]].map(({ facts }) => facts.skills.includes('greet')),
      [false, true, true],
    );
    t.equal(events.filter(({ event }) => event === ENDED).length, 1);
  },
);

t.test('with curl alone, a rule hits one step of one attempt', async (t) => {
  const { proxy, client, thread } = await warmThread(t);
  const attempt = async (rules) => {
    const { id } = await curl(proxy, '/attempts', '-d', JSON.stringify({ rules }));
    const message = turn(thread, '$greet then echo $HOME');
    await client.send(message);
    const { steps } = await curl(proxy, `/attempts/${id}/end`, '-X', 'POST');
    return [
      steps
        .slice(0, 4)
        .map(({ label, injected, result }) => `${label}${injected ? '*' : ''}:${result}`)
        .join(' '),
      message.log.length,
    ];
  };
  t.same(await attempt(['fail-s2']), ['S1:ok M:ok S2*:error P:ok', 1]);
  t.same(await attempt([]), ['S1:ok M:ok S2:ok P:ok', 0]);
  t.same(await attempt(['hold-m']), ['S1:ok M*:timeout S2:ok P:ok', 1]);
  await proxy.api('POST', '/rules/empty-s1/arm');
  t.same((await client.api.skill.list({ location: { directory: thread.directory } })).data, []);
});

for (const bodies of ['facts', 'full']) {
  t.test(`the password and the provider key appear nowhere, in ${bodies} mode`, async (t) => {
    const proxy = await spawnProxy(t, ['--upstream', opencode.url, '--bodies', bodies]);
    const client = await connected(t, ClientAfter, proxy, fixture);
    const thread = await client.openThread(fixture.newProject());
    const get = async (path, method) =>
      (await fetch(proxy.proxy + path, { method, headers: opencode.headers })).text();
    const attempt = await proxy.client.attempt();
    for (const what of ['model', 'provider', 'config']) {
      t.match(
        await get(`/api/${what}?location[directory]=${thread.directory}`),
        opencode.apiKey,
        `${what} carries the key`,
      );
    }
    const { code } = JSON.parse(await get('/api/pair', 'POST'));
    await client.send(turn(thread, `$HOME ${opencode.password} ${opencode.apiKey} ${code}`));
    const outputs = [JSON.stringify(await attempt.end())];
    for (const path of ['/status', '/attempts', '/records'])
      outputs.push((await proxy.api('GET', path)).text);
    await proxy.stop();
    outputs.push(
      proxy.stderr.text,
      ...readdirSync(proxy.capture).map((name) => readFileSync(join(proxy.capture, name))),
    );
    const secrets = [
      opencode.password,
      opencode.apiKey,
      opencode.headers.authorization.slice(6),
      code,
    ];
    t.same(
      secrets.filter((secret) => outputs.join().includes(secret)),
      [],
    );
  });
}

t.test('a turn’s terminal event is held, dropped, or cut off', async (t) => {
  const { proxy, client, thread } = await warmThread(t);
  const { sessionID, directory } = thread;
  const prompt = () => client.api.session.prompt({ sessionID, text: 'hello' });
  /** Counts the turn-ending events that the real client gets. A new session marks where to stop. */
  async function endingsDuring(act) {
    const events = client.api.event.subscribe()[Symbol.asyncIterator]();
    let next = events.next();
    await act();
    await client.api.session.create({ location: { directory } });
    let endings = 0;
    for (; (await next).value.type !== 'session.created'; next = events.next())
      endings += (await next).value.type === ENDED;
    await events.return();
    return endings;
  }

  const gated = await proxy.client.attempt({ directory, rules: ['turn-end-gated'] });
  const whenHeld = async () => {
    await prompt();
    await gated.wait({ type: 'fault' });
    t.match(await curl(proxy, '/holds'), { holds: [{ event: ENDED, session: sessionID }] });
    t.same(await curl(proxy, '/holds/release', '-X', 'POST'), { released: 1 });
  };
  t.equal(await endingsDuring(whenHeld), 1);
  await gated.end();

  const lost = await proxy.client.attempt({ directory, rules: ['turn-end-lost'] });
  t.equal(
    await endingsDuring(() => prompt().then(() => lost.wait({ type: 'message', event: ENDED }))),
    0,
  );
  await lost.end();

  const cut = await proxy.client.attempt({ directory, rules: ['mid-turn-cut'] });
  const reconnected = client.events.next(['server.connected']);
  await prompt();
  await reconnected;
  const broken = await proxy.wait({ type: 'response', label: 'events', after: cut.seq });
  t.match(broken, { outcome: 'reset', injected: true });
  t.not(
    (await proxy.wait({ type: 'response.start', after: broken.seq })).exchange,
    broken.exchange,
  );
});

t.test('one message of a terminal is dropped, and the rest arrive in order', async (t) => {
  const { proxy, client, thread } = await warmThread(t);
  const { directory } = thread;
  const { data } = await client.api.pty.create({ location: { directory }, command: 'cat' });
  await proxy.arm({
    match: { path: '/api/pty/*/connect', direction: 'to-upstream', message: {} },
    action: 'drop',
    skip: 1,
    times: 1,
  });
  const url = `${proxy.proxy.replace('http', 'ws')}/api/pty/${data.id}/connect?location[directory]=${directory}`;
  const terminal = new WebSocket(url, { headers: opencode.headers });
  const messages = on(terminal, 'message');
  await once(terminal, 'open');
  for (const text of ['one ', 'two ', 'three ', 'four\n']) terminal.send(text);
  let screen = '';
  for await (const [text] of messages) if ((screen += text).includes('four')) break;
  terminal.terminate();
  t.match(screen, 'one three four');
});

t.test('a recorded R04 replays 100 times for both clients, with OpenCode stopped', async (t) => {
  const { capture, attempts } = await audit(fixture, ClientAfter, ['R04']);
  const [{ id, verdict, directory }] = attempts;
  t.equal(verdict.result, 'PASS');
  await opencode.stop();

  const proxy = await proxyTo(t, undefined, { replay: { capture, attempt: id } });
  const scenario = (await proxy.client.scenarios()).find((it) => it.id === 'R04');
  async function replay(Client, side, rules) {
    await proxy.client.nextRun(side);
    const client = new Client(connect(proxy.proxy, { authorization: 'Basic b3RoZXI6b3RoZXI=' }));
    await client.events.open();
    const message = turn(await client.openThread(directory), scenario.message);
    const attempt = await proxy.client.attempt({ scenario: 'R04', side, directory, rules });
    await client.send(message);
    const summary = await attempt.end();
    await client.events.close();
    const endings = summary.events.filter(({ event }) => event === ENDED).length;
    return `${summary.notation.replace(/S2=\S+/, 'S2')} ${summary.verdict.result}, ${endings} ending, ${message.log.length} errors`;
  }
  const outcomes = new Set();
  for (let round = 0; round < 100; round++)
    outcomes.add(await replay(ClientAfter, 'after')).add(await replay(ClientBefore, 'before'));
  t.same(
    [...outcomes],
    ['S1=[] M S2 P(greet) PASS, 1 ending, 0 errors', 'S1=[] P(-) PASS, 1 ending, 0 errors'],
  );
  t.equal(
    await replay(ClientAfter, 'after', ['fail-s2']),
    'S1=[] M S2*:error P(-) INSUFFICIENT, 1 ending, 1 errors',
  );
});
