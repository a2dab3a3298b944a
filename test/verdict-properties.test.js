import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { openStream } from './support/clients.js';
import { proxyToMock } from './support/proxy.js';
import { holds } from './support/random.js';

const ended = 'session.execution.succeeded';
const correct = ['skills', 'models', 'skills', 'prompt', 'turn'];
const steps = [
  { label: 'S1' },
  { label: 'M' },
  { label: 'S2', injected: true, result: 'error' },
  { label: 'P', skills: ['greet'] },
];
const scenario = {
  id: 'own',
  message: '$greet',
  rules: ['fail-s2'],
  expect: { any: { steps, events: [{ event: 'turn-end', count: 1 }] } },
};

/** Each makes a correct script into one that the scenario forbids. */
const bugs = {
  none: (script) => script,
  skips: (script, at) => script.toSpliced(at % 4, 1),
  // A second model read is `M:extra`, which is background.
  repeats: (script, at) => script.toSpliced(at, 0, at === 1 ? 'skills' : script[at]),
  promptsAgain: (script) => [...script, 'prompt'],
  promptsEarly: (script, at) => script.toSpliced(at % 3, 0, 'prompt'),
  losesTheSkill: (script) => script.with(3, 'bare'),
  promptsElsewhere: (script) => script.with(3, 'elsewhere'),
};

const noises = ['skills', 'models', 'prompt', 'turn', 'strangerPrompt', 'strangerTurn'];
const neighbourRules = ['fail-s1', 'empty-s2', 'turn-end-gated', 'turn-end-lost', 'turn-end-twice'];

const trial = fc.record({
  bug: fc.constantFrom('none', 'none', ...Object.keys(bugs)),
  at: fc.nat(4),
  sessionWasSeen: fc.boolean(),
  namesSession: fc.boolean(),
  neighbour: fc.option(fc.subarray(neighbourRules, { maxLength: 2 })),
  noise: fc.array(fc.tuple(fc.nat(6), fc.constantFrom(...noises)), { maxLength: 4 }),
});

t.test('among side traffic, other attempts and faults', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const stream = await openStream(proxy.proxy);
  const results = new Set();
  let count = 0;

  async function actor(seen) {
    const client = proxy.t3(`/p${++count}`, `ses_old${count}`);
    if (seen) await client.open();
    const sibling = await proxy.t3(client.directory).open();
    const turn = async (session, extra) => {
      upstream.event(ended, session, extra);
      const mark = `mark-${++count}.`;
      // A heartbeat passes a gate, so this shows that the proxy has read the event.
      upstream.write(`: ${mark}\n\n`);
      await stream.until(mark);
    };
    return {
      ...client,
      prompt: (text = '$greet') => client.prompt(text, ['greet']),
      bare: () => client.prompt('$greet'),
      elsewhere: () => sibling.prompt('$greet', ['greet']),
      turn: () => turn(client.session, { location: { directory: client.directory } }),
      strangerPrompt: (text) => proxy.t3('/x', `ses_${++count}x`).prompt(text, ['greet']),
      strangerTurn: () => turn(`ses_${++count}x`),
    };
  }

  async function play({ bug, at, sessionWasSeen, namesSession, neighbour, noise }) {
    const [client, other] = [await actor(sessionWasSeen), await actor(at % 2 === 0)];
    // Only an attempt that names its session can know a prompt to be in another.
    const session = namesSession || bug === 'promptsElsewhere' ? client.session : undefined;
    const second =
      neighbour && (await proxy.client.attempt({ directory: other.directory, rules: neighbour }));
    const attempt = await proxy.client.attempt({ directory: client.directory, session, scenario });
    // With no session named, nothing on the wire tells the same words from a stranger.
    const strayText = bug === 'none' || session ? '$greet' : 'other words';
    for (const [index, act] of [...bugs[bug](correct, at), undefined].entries()) {
      for (const [, stray] of noise.filter(([when]) => when === index))
        await other[stray](strayText);
      await client[act]?.();
    }
    await attempt.note('settled');
    const { verdict } = await attempt.end();
    await second?.end();
    // Closes the neighbour's turn, as the next trial must not inherit it.
    await (await proxy.client.attempt()).end();
    results.add(`${bug === 'none' ? 'correct' : 'broken'} ${verdict.result}`);
    assert.notEqual(verdict.result, bug === 'none' ? 'FAIL' : 'PASS', verdict.reasons.join());
  }

  await holds(
    t,
    'no broken client passes, and no correct one fails',
    fc.asyncProperty(trial, play),
    150,
  );
  t.strictSame([...results].map(String).sort(), [
    'broken FAIL',
    'broken INSUFFICIENT',
    'correct INSUFFICIENT',
    'correct PASS',
  ]);
});
