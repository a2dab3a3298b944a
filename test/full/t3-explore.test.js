import t from 'tap';
import { cli, scratch } from '../support/proxy.js';

t.setTimeout(900_000);

t.test(
  'a short search of the real T3 finds its hang, and counts the trials that it skipped',
  async (t) => {
    const limits = ['--budget', '2m', '--patience', '25s', '--depth', '1'];
    const { code, stdout, stderr } = await cli(
      ['explore', '--driver', 't3', '--side', 't3=released', ...limits],
      { cwd: scratch() },
    );
    t.equal(code, 1, 'it has findings', { stderr });
    const { findings, tried, skipped } = JSON.parse(stdout);
    t.match(
      findings.filter(({ scenario }) => scenario.endsWith('no-answer')),
      [{ kind: 'stuck', scenario: 'stuck-session-create-no-answer' }],
    );
    t.ok(tried > 0 && skipped > 0);
  },
);
