import t from 'tap';
import { exploreJobs, verdictsFor } from '../support/jobs-client.js';

t.setTimeout(300_000);

t.test('a hang that holds up other attempts is a finding of its own', async (t) => {
  const found = await exploreJobs('shared-lock', { depth: 1 });
  t.strictSame(found.findings.map(({ kind }) => kind).sort(), ['blocks-others', 'stuck']);
  t.strictSame(await verdictsFor('shared-lock', found), ['FAIL', 'FAIL']);
  t.strictSame(await verdictsFor('none', found), ['PASS', 'PASS']);
});
