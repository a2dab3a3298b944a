import t from 'tap';
import { cli, recordsOf, scratch } from '../support/proxy.js';

t.setTimeout(600_000);

t.test('the real T3 passes the scenario of a plain turn', async (t) => {
  const { code, stdout, stderr } = await cli(
    ['run', '--driver', 't3', '--side', 't3=released', '--scenario', 't3-plain-turn'],
    { cwd: scratch() },
  );
  t.equal(code, 0, 'the run exits 0', { stderr });
  const [capture] = JSON.parse(stdout).captures;
  t.match(recordsOf(capture, 'attempt.end').at(-1).summary, {
    sequence: ['P'],
    verdict: { result: 'PASS' },
  });
  t.match(recordsOf(capture, 'note').findLast(({ name }) => name === 'outcome').data, {
    status: 'completed',
    text: 'Done.',
  });
});
