// One planted bug of each kind, and correct clients that must give no finding.
import t from 'tap';
import { assertFound, faultline, plantedCommand, plantedDriver } from '../support/planted.js';

t.jobs = 3;
t.setTimeout(900_000);

const IN_A_DRIVER = {
  'no-timeout': ['stuck', /GET \/items .*the client is still waiting after 4/],
  'new-key': ['repeated-write', /^When POST \/orders loses its reply.* 2 times instead of 1/],
  'error-as-empty': ['wrong-result', /GET \/items .*success with "Ordered \[\] in 2 steps"/],
  'no-back-off': ['retry-storm', /^When GET \/items keeps .* the bound is 23/],
  'poisoned-cache': ['poisoned', /GET \/items .*next attempt, with no fault, fails/],
  fallback: ['stuck', /GET \/items .* and then .*GET \/mirror\/items .*still waiting/],
  'trusts-a-cut': ['wrong-result', /^When the stream of .* is cut before .*in 1 steps/],
};

for (const [bug, [kind, description]] of Object.entries(IN_A_DRIVER))
  t.test(`${bug} is found in a driver's client`, (t) =>
    assertFound(t, plantedDriver, bug, { kind, description }),
  );

const IN_A_COMMAND = {
  'parses-any-error': ['rest', 'crash', /keeps getting a gateway's HTML.*SyntaxError/],
  'timeout-ends-at-headers': ['rest', 'stuck', /reply to GET \/items stalls halfway/],
  'ignores-retry-after': ['rest', 'early-retry', /429.*told to wait 2/],
  'trusts-a-clean-end': ['chat', 'wrong-result', /ends cleanly before .*success with "One,"/],
  'error-ends-the-answer': ['chat', 'wrong-result', /sends the service's error event/],
  'any-byte-is-progress': ['chat', 'stuck', /sends only heartbeats/],
};

for (const [bug, [call, kind, description]] of Object.entries(IN_A_COMMAND))
  t.test(`${bug} is found in a command`, async (t) => {
    const fixes = ['none', 'never-retries'];
    await assertFound(t, await plantedCommand(t, call), bug, { kind, description }, fixes);
  });

for (const [call, habit] of [
  ['rest', 'none'],
  ['rest', 'prints-the-body'],
  ['rest', 'slow-timeout'],
  ['rest', 'leaves-an-error-unread'],
  ['chat', 'none'],
])
  t.test(`a correct ${call} client (${habit}) gives no finding`, async (t) => {
    const argumentsFor = await plantedCommand(t, call);
    const { code, findings, stderr } = await faultline('explore', ...argumentsFor(habit));
    t.strictSame([code, findings], [0, []], { stderr });
  });

t.test('--check finds a wrong result in output that varies', async (t) => {
  const check = ['--check', 'grep -q "^pen,ink,paper at"'];
  const argumentsFor = await plantedCommand(t, 'rest', ...check);
  const finding = { kind: 'wrong-result', description: 'which the check rejects' };
  await assertFound(t, argumentsFor, 'hides-errors', finding, ['prints-the-time']);
  t.match(await faultline('explore', ...argumentsFor('none')), {
    code: 1,
    stderr: 'the --check command rejects',
  });
});
