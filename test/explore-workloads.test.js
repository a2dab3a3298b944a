// A driver's workloads, and the findings that need the server's side of the story.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { exploreJobs, verdictsFor } from './support/jobs-client.js';

t.jobs = 2;

t.test(
  'each workload shows the bugs of its own, and their scenarios PASS once fixed',
  async (t) => {
    const bugs = 'gives-up assumes-stop assumes-success asks-twice';
    const found = await exploreJobs(bugs);
    const descriptions = found.findings.map(({ kind, description }) => `${kind}: ${description}`);
    t.equal(descriptions.length, 4, 'one finding for each bug', { descriptions });
    for (const expected of [
      /^false-failure: When submit loses its reply .* but the server finishes the work/,
      /^false-failure: When .* feed .* then status gets no answer up to three times/,
      /^wrong-result: When stop .* workload stop, .* stopped, but the server is still at work/,
      /^wrong-result: When .* workload refused, .* success, but .* the work has failed/,
    ])
      t.match(
        descriptions.find((it) => expected.test(it)),
        expected,
      );
    t.strictSame(await verdictsFor(bugs, found), Array(4).fill('FAIL'));
    t.strictSame(await verdictsFor('none', found), Array(4).fill('PASS'));
  },
);

t.test('a correct client gives no finding, and a later workload repeats little', async (t) => {
  const { findings, report } = await exploreJobs('none');
  t.strictSame(findings, []);
  const markdown = readFileSync(report, 'utf8');
  t.match(markdown, /\| stop: stop \|/);
  t.match(markdown, /\| refused: submit \|/);
  t.notMatch(markdown, /\| refused: feed \||unserved:/);
});
