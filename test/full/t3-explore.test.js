import t from 'tap';
import { argumentsOf } from '../support/pages.js';
import { cli, scratch } from '../support/proxy.js';

t.setTimeout(900_000);

t.test('a short search of the real T3 finds bugs, and counts the trials it skipped', async (t) => {
  const limits = ['--budget', '75s', '--patience', '25s', '--depth', '1'];
  const { code, stdout, stderr } = await cli([...argumentsOf('docs/t3.md', 1), ...limits], {
    cwd: scratch(),
  });
  t.equal(code, 1, 'it has findings', { stderr });
  const { findings, tried, skipped } = JSON.parse(stdout);
  const descriptionOf = (kind) => findings.find((finding) => finding.kind === kind)?.description;
  t.match(descriptionOf('false-failure'), /When P loses its reply .* the server finishes the work/);
  t.match(descriptionOf('wrong-result'), /the stream of events is cut .* reports success/);
  t.ok(tried > 0 && skipped > 0);
});
