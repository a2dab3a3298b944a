import t from 'tap';
import { cli } from './support/proxy.js';
import { stage } from './support/turns.js';

const started = 'session.execution.started';
const succeeded = 'session.execution.succeeded';
const own = (expected, more) => ({
  id: 'own',
  message: '$greet',
  expect: { only: expected },
  ...more,
});
const heldM = [{ label: 'S1' }, { label: 'M', result: 'timeout' }, { label: 'S2' }];
const oneEnd = {
  events: [{ event: started }, { event: [succeeded, 'session.execution.failed'], count: 1 }],
};

const cases = [
  ['the row as written', 'R09', 'after', 'S M S P:greet', 'PASS'],
  ['an unused rule', 'R09', 'before', 'S P:greet M', 'PASS'],
  ['a side that is ruled out', 'R15', 'before', 'S P', 'N/A'],

  [
    'a rule that the scenario does not name',
    'R04',
    'after',
    'S M S P:greet',
    'INSUFFICIENT',
    /empty-s1/,
    { rules: ['empty-s1'] },
  ],
  [
    'another message',
    'R01',
    'after',
    'P:greet',
    'INSUFFICIENT',
    /does not start/,
    { text: 'goodbye' },
  ],
  [
    'a gate that only the end released',
    'R15',
    'after',
    'S M& stop settled',
    'INSUFFICIENT',
    /released only/,
  ],

  ['a cold S1', 'R04', 'after', 'S M S P:greet', 'PASS', undefined, { cold: [[]] }],
  ['a warm S1 in a cold row', 'R04', 'after', 'S P:greet', 'INSUFFICIENT', /not set up/],
  [
    'built-ins where S1 must be empty',
    'R04',
    'before',
    'S P',
    'INSUFFICIENT',
    /not \[\]/,
    { cold: [['report']] },
  ],
  [
    'an empty S1 where it must hold built-ins',
    'R04-builtins',
    'before',
    'S P',
    'INSUFFICIENT',
    /is empty/,
    { cold: [[]] },
  ],
  [
    'a prompt that the server refused',
    'R02',
    'after',
    'S refuse P:greet,other',
    'INSUFFICIENT',
    /400/,
  ],
  [
    'an error where a timeout is wanted',
    own(heldM),
    'only',
    'S refuse M S',
    'INSUFFICIENT',
    /ended as error/,
  ],
  [
    'a skill read that may be a menu’s',
    'R02',
    'after',
    'S S P:greet,other',
    'INSUFFICIENT',
    /does not explain/,
  ],
  [
    'a skill read where none is expected',
    'R01',
    'after',
    'S P',
    'INSUFFICIENT',
    /does not explain/,
  ],
  [
    'the same, with a wrong prompt too',
    'R01-embedded',
    'after',
    'S P:greet',
    'FAIL',
    /has \[greet\]/,
  ],

  ['the old client on the new side', 'R07', 'after', 'S P:greet', 'FAIL', /where M was expected/],
  [
    'the new client on the old side',
    'R07',
    'before',
    'S M S P:greet',
    'FAIL',
    /where P was expected/,
  ],
  ['skills out of order', 'R02', 'after', 'S P:other,greet', 'FAIL', /not \[greet, other\]/],
  ['an unknown ID, which the server refuses', 'R06', 'before', 'S refuse P:HOME', 'FAIL', /HOME/],
  ['a second prompt', 'R01', 'after', 'P P', 'FAIL', /after the last/],
  ['S2 while M is held', 'R14-found', 'after', 'S M& S P:greet', 'FAIL', /before M .* had ended/],
  ['giving up too soon', 'R12', 'before', 'S~ P', 'FAIL', /gave up/],
  ['a timeout', own(heldM, { minWait: 0, rules: ['hold-m'] }), 'only', 'S M~ S', 'PASS'],
  ['steps that stop', 'R13', 'after', 'S M', 'INSUFFICIENT', /S2 never came/],
  ['steps that stop in a settled turn', 'R13', 'after', 'S M settled', 'FAIL', /S2 never came/],

  ['a set-up read that ends first', 'R03', 'after', 'M M S P:greet', 'PASS'],
  [
    'a set-up read that has not ended',
    'R03',
    'after',
    'hang M& S P:greet',
    'FAIL',
    /before M:setup/,
  ],
  [
    'a directory seen before',
    'R03',
    'after',
    'M S P:greet',
    'INSUFFICIENT',
    /already read/,
    { before: ({ client }) => client.models() },
  ],
  ['Stop, then release', 'R15', 'after', 'S M& stop settled release S', 'PASS'],
  ['Stop, then an abort', 'R15', 'after', 'S M& stop abort settled', 'PASS'],
  [
    'a prompt after Stop',
    'R15',
    'after',
    'S M& stop settled release S P:greet',
    'FAIL',
    /P \(L\d+\) after/,
  ],
  [
    'Stop after M has ended',
    'R15',
    'after',
    'S M& release stop settled',
    'INSUFFICIENT',
    /while M/,
  ],
  ['Stop that never settles', 'R15', 'after', 'S M& stop release', 'INSUFFICIENT', /"settled"/],
  ['a command', 'R16', 'after', 'C command', 'PASS'],
  ['a prompt for a command', 'R16', 'after', 'C S P:greet', 'FAIL', /where command/],
  ['a steer', 'R18', 'after', 'steer', 'PASS', undefined, { before: ({ emit }) => emit(started) }],
  [
    'a plain prompt for a steer',
    'R18',
    'after',
    'P',
    'FAIL',
    /delivery/,
    { before: ({ emit }) => emit(started) },
  ],
  [
    'a steer into a finished turn',
    'R18',
    'after',
    `event:${succeeded} steer`,
    'INSUFFICIENT',
    /no turn/,
    { before: ({ emit }) => emit(started) },
  ],
  [
    'an attachment',
    'R19-attachment',
    'after',
    'S P:greet',
    'PASS',
    undefined,
    { text: '/hello $greet\n\n/a.txt' },
  ],
  ['no attachment', 'R19-attachment', 'after', 'S P:greet', 'INSUFFICIENT', /no attachment/],

  [
    'one terminal event',
    own(oneEnd),
    'only',
    `P event:${started} event:other event:${succeeded}`,
    'PASS',
  ],
  [
    'two terminal events',
    own(oneEnd, { rules: ['turn-end-twice'] }),
    'only',
    `event:${started} event:${succeeded}`,
    'INSUFFICIENT',
    /is extra/,
  ],
  ['no terminal event', own(oneEnd), 'only', `event:${started}`, 'INSUFFICIENT', /0 times/],
  [
    'events out of order',
    own(oneEnd),
    'only',
    `event:${succeeded} event:${started}`,
    'INSUFFICIENT',
    /not the expected/,
  ],
];

t.test('verdicts, live and offline', async (t) => {
  const { proxy, play } = await stage(t);
  const live = [];
  for (const [name, scenario, side, script, result, reason, options] of cases) {
    const summary = await play(scenario, side, script, options);
    live.push(summary);
    t.match(summary.verdict, { result, reasons: reason ? [reason] : [] }, `${name}: ${result}`);
    if (reason) t.match(summary.verdict.reasons[0], /L\d+/, 'the reason cites a line');
  }
  await proxy.close();
  const { code, stdout } = await cli(['report', proxy.capture, '--format', 'json']);
  t.equal(code, 1, 'a FAIL exits 1');
  t.has(JSON.parse(stdout).attempts, live);
});

t.test(
  'an abort just after the next request counts as before it, and a later one does not',
  async (t) => {
    const { proxy } = await stage(t);
    const client = proxy.t3();
    for (const [lagMs, result] of [
      [0, 'PASS'],
      [300, 'FAIL'],
    ]) {
      const scenario = own(heldM, {
        minWait: 0,
        rules: ['hold-m', { id: 'lag', match: { label: 'S2' }, action: 'delay', duration: lagMs }],
      });
      const attempt = await proxy.client.attempt({ scenario });
      const giveUp = new AbortController();
      await client.skills();
      const held = client.models({ signal: giveUp.signal });
      await attempt.wait({ type: 'fault', label: 'M' });
      await client.skills();
      giveUp.abort();
      await held;
      const { verdict } = await attempt.end();
      t.equal(verdict.result, result, verdict.reasons.join());
    }
  },
);

t.test('a verdict is pending while open, and quiet time catches a late prompt', async (t) => {
  const { proxy } = await stage(t);
  const attempt = await proxy.client.attempt({
    scenario: own([], { quiet: '1s', rules: ['fail-m'] }),
  });
  t.equal((await proxy.api('GET', `/attempts/${attempt.id}`)).json.verdict.result, 'PENDING');
  const ending = attempt.end();
  await attempt.wait({ type: 'rule.disarmed' });
  await proxy.t3().prompt('$greet');
  t.equal((await ending).verdict.result, 'FAIL');
  t.ok(proxy.records('attempt.end')[0].t - proxy.records('response').at(-1).t >= 1000);
});

t.test('steps from two directories are no proof', async (t) => {
  const { proxy } = await stage(t);
  const elsewhere = await proxy.t3('/b').open();
  const attempt = await proxy.client.attempt({ scenario: 'R09', side: 'before' });
  await proxy.t3('/a').skills();
  await elsewhere.prompt('$greet then echo $HOME', ['greet']);
  t.match((await attempt.end()).verdict, {
    result: 'INSUFFICIENT',
    reasons: [/another directory/],
  });
});
