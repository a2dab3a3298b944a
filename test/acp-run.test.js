import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { captureFile, cli, recordsOf, root, scratch } from './support/proxy.js';

t.setTimeout(300_000);

const cwd = scratch();
const program = `"${process.execPath}" "${join(root, 'test/support/acp-program.js')}"`;
const sides = ['--side', `before=${program} naive`, '--side', `after=${program} careful`];
const options = ['--profile', 'acp', '--bodies', 'full', '--scenario', 'acp-idle-error'];
const { code, stdout, stderr } = await cli(['run', ...options, ...sides], { cwd });
t.equal(code, 1, 'one side FAILs', { stderr });
const { captures, report } = JSON.parse(stdout);

t.test('a client that takes an idle error for a success FAILs, and its fix passes', async (t) => {
  const verdictsOf = (capture) =>
    recordsOf(capture, 'attempt.end').map(({ summary }) => summary.verdict.result);
  t.strictSame(captures.map(verdictsOf), [['FAIL'], ['PASS']]);
  const text = readFileSync(report, 'utf8');
  t.match(text, /ACP version.*2/);
  t.notMatch(text, /OpenCode|undefined/);
});

t.test('the capture can be published, reported on and exported', async (t) => {
  const out = join(cwd, 'published');
  t.match(await cli(['publish', captures[1], '--out', out]), { code: 0 });
  t.match(readFileSync(captureFile(out), 'utf8'), '"rule":"idle-error"');
  const [again, har] = await Promise.all([cli(['report', out]), cli(['export', captures[1]])]);
  t.match(again, { code: 0, stdout: /acp-idle-error.*PASS/ });
  t.strictSame(
    JSON.parse(har.stdout).log.entries.map(({ request }) => request.method),
    ['initialize', 'session/new', 'session/prompt', 'notifications'],
  );
});
