// How `explore` runs a command: with resets and jobs, and so that each finding stands alone.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { explore } from '../dist/index.js';
import { cli, main, recordsOf, root, run, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';
import { shop } from './support/shop.js';

t.jobs = 3;
t.setTimeout(200_000);

/** It retries at once and under a new key. Its argument must reach it with no shell in between. */
const PAY = `test "$1" = "it's \\$a b" || exit 9
  pay() { curl -fsS -m 1 -X POST -H "idempotency-key: $1" "$FAULTLINE_PROXY_URL/charges"; }
  paid=$(pay one) || paid=$(pay two) || exit 1
  echo "$paid" | grep -x 'charge [0-9]'`;

async function explorePayment(upstream, ...flags) {
  const cwd = scratch({ 'pay.sh': PAY });
  const options = ['--upstream', upstream, '--patience=6s', '--depth=1', ...flags];
  const result = await cli(['explore', ...options, '--', 'sh', 'pay.sh', "it's $a b"], { cwd });
  return { ...result, ...JSON.parse(result.stdout), cwd };
}

/** Runs a printed command in a shell, and returns its exit code and its verdicts. */
async function runPrinted(command, cwd) {
  mkdirSync(join(cwd, 'bin'), { recursive: true });
  const launcher = `#!/bin/sh\nexec '${process.execPath}' '${main}' "$@"\n`;
  writeFileSync(join(cwd, 'bin/faultline'), launcher, { mode: 0o700 });
  const env = { PATH: `${join(cwd, 'bin')}:${process.env.PATH}` };
  const { code, stdout, stderr } = await run('sh', ['-c', command], { cwd, env });
  if (!stdout) throw new Error(stderr);
  const ends = recordsOf(JSON.parse(stdout).captures[0], 'attempt.end');
  return [code, ...ends.map(({ summary }) => summary.verdict.result)];
}

const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);

t.test("each finding's printed command FAILs alone, on a fresh upstream", async (t) => {
  const { url, reset, empty } = await shop(t);
  const found = await explorePayment(url, '--reset', reset, '--jobs=2');
  t.strictSame(kindsOf(found), ['repeated-write', 'early-retry'], 'each once, the worst first');
  t.match(found.stderr, /one at a time[^]*Found repeated-write[^]*trial-/);
  const markdown = readFileSync(found.report, 'utf8');
  t.notMatch(found.stderr + markdown, /opencode|\bT3\b/i);
  for (const { command, caveat } of found.findings) {
    t.equal(caveat, undefined);
    t.ok(markdown.includes(command));
    t.match(command, '--reset');
    empty();
    t.strictSame(await runPrinted(command, found.cwd), [1, 'FAIL'], command);
  }
});

t.test("a finding that the upstream's state could explain says so, and comes last", async (t) => {
  const { url } = await shop(t);
  const { findings, captures, report } = await explorePayment(
    url.replace('//', '//u:hunter2x@'),
    '--jobs=3',
  );
  t.equal(captures.length, 3, 'each job has a proxy of its own');
  const reported = JSON.parse(readFileSync(report.replace(/md$/, 'json'), 'utf8')).findings;
  for (const { folder, cite } of reported) {
    t.ok(existsSync(join(report, '../..', folder, cite.split(':')[0])));
    t.match(readFileSync(report, 'utf8'), `That capture's folder: ${folder}`);
  }
  t.match(findings.at(-1), { kind: 'wrong-result', caveat: '--reset' });
  t.match(findings[0], { kind: 'repeated-write', caveat: undefined });
  t.notMatch(findings[0].command, /hunter2x|REDACTED/);
});

t.test('a client that cannot be explored is told why, with its stderr', async (t) => {
  const { url } = await httpUpstream(t, (_request, response) => response.writeHead(401).end());
  const attempt = (script, options) =>
    explore({ upstream: url, captures: scratch(), command: ['sh', '-c', script], ...options });
  await t.rejects(
    attempt('echo "no server, password=hunter2x" >&2; exit 3'),
    /exit code 3[^]*FAULTLINE_PROXY_URL[^]*stderr:\n {2}no server, password=\[REDACTED\]/,
  );
  await t.rejects(attempt('curl -f "$FAULTLINE_PROXY_URL/a"'), /answered 401 to GET \/a/);
  await t.rejects(
    attempt('true', { upstream: undefined, upstreams: { TICKETS: url } }),
    /sent nothing[^]*environment: TICKETS/,
  );
  const worksOnce = `mkdir '${scratch()}/used' && curl "$FAULTLINE_PROXY_URL/a"`;
  await t.rejects(attempt(worksOnce), /works only the first time.*--reset/);
  await t.rejects(attempt('true', { reset: 'echo gone; exit 4' }), /--reset .*code 4\ngone/);
  await t.rejects(attempt('', { command: ['no-such-client'] }), /did not start: is no-such-client/);
});

t.test('a client reaches the proxy through `faultline stdio` with only PATH set', async (t) => {
  const server = join(root, 'test/support/mcp-server.js');
  const call = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  const script = `echo '${call}' | env -i PATH="$PATH" faultline stdio -- '${process.execPath}' '${server}'`;
  const { captures } = await explore({
    command: ['sh', '-c', script],
    captures: scratch(),
    budget: 0,
  });
  t.match(recordsOf(captures[0], 'request')[0], { transport: 'stdio', attempt: 'no-fault-1' });
});

t.test("a finding's sentence describes the attempt that it cites", async (t) => {
  const { url } = await httpUpstream(t);
  // Its result after a fault is different in every attempt, and it tries only twice.
  const script = `get() { curl -fsS -m 0.5 "$FAULTLINE_PROXY_URL/items"; }
    get || get || { echo >> failures; echo "failure $(wc -l < failures)"; }`;
  const flags = ['--upstream', url, '--patience=6s', '--depth=1'];
  const { stdout } = await cli(['explore', ...flags, '--', 'sh', '-c', script], { cwd: scratch() });
  const said = JSON.parse(stdout);
  const { findings } = JSON.parse(readFileSync(said.report.replace(/md$/, 'json'), 'utf8'));
  const wrong = findings.filter(({ client }) => client.stdout?.startsWith('failure'));
  t.ok(wrong.length > 0);
  for (const { description, client } of wrong) {
    t.match(description, `"${client.stdout}"`);
    t.match(description, /That fault fired 2 times\.$/);
    t.equal(client.faults.length, 2);
    t.ok(said.findings.some((finding) => finding.description === description));
  }
});
