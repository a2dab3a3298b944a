import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { collect } from './support/clients.js';
import { cli, main, manifestOf, recordsOf, root, scratch, unhooked } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const upstream = await httpUpstream(t);
const completed = { notes: [{ name: 'outcome', data: { status: 'completed' } }] };
const ping = [{ label: 'ping' }];
const scenarios = [
  { id: 'plain', message: '$(touch pwned) "; exit 3', expect: { any: completed } },
  { id: 'pings', owed: ['client-log'], expect: { old: 'N/A', any: ping } },
  { id: 'held', rules: [{ id: 'h', action: 'hold-until-timeout' }], expect: { any: completed } },
  { id: 'restarts', setup: { thread: 'new' }, expect: { any: ping } },
  { id: 'unset', expect: { any: [{ label: 'ping', status: 418 }] } },
  { id: 'sided', expect: { only: ping } },
];
const profile = { name: 'p', labels: [{ id: 'ping', match: { path: '/ping' } }] };
const PING = 'curl -sS "$FAULTLINE_PROXY_URL/ping"';

function workspace(files = {}) {
  const cwd = scratch({ 'p.json': JSON.stringify({ profile, scenarios }), ...files });
  const args = ['run', '--profile', 'p.json', '--upstream', upstream.url];
  const run = async (...more) => {
    const result = await cli([...args, ...more], { cwd });
    return { ...result, ...(result.stdout && JSON.parse(result.stdout)) };
  };
  return { cwd, args, run };
}

const verdicts = (capture) =>
  recordsOf(capture, 'attempt.end').map(({ summary }) => `${summary.id} ${summary.verdict.result}`);
const noted = (capture, name) => recordsOf(capture, 'note').filter((note) => note.name === name);

function isGone(file) {
  const status = `/proc/${readFileSync(file, 'utf8').trim()}/stat`;
  return !existsSync(status) || / Z /.test(readFileSync(status, 'utf8'));
}

t.test('the shop runs in one command, with the driver that the docs show', async (t) => {
  const page = readFileSync(join(root, 'docs/drivers.md'), 'utf8');
  const driver = readFileSync(join(root, 'examples/shop/driver.js'), 'utf8');
  t.ok(page.includes(driver));
  t.ok(driver.split('\n').length < 40);
  const shop = [
    'run',
    '--profile',
    'examples/shop/shop.yaml',
    '--driver',
    'examples/shop/driver.js',
  ];
  for (const [habit, code] of [
    ['new-key', 1],
    ['same-key', 0],
  ]) {
    const result = await cli([...shop, '--captures', scratch(), '--side', `after=${habit}`], {
      cwd: root,
    });
    t.equal(result.code, code, result.stderr);
    t.match(readFileSync(JSON.parse(result.stdout).report, 'utf8'), code ? 'FAIL' : 'PASS');
  }
});

t.test('each side gets a capture, and the report is written into the last one', async (t) => {
  const { cwd, run } = workspace();
  const command = `${PING}; printf ' %s\\n' "$FAULTLINE_MESSAGE"; echo "password=hunter2-hunter2 oops" >&2`;
  const { code, captures, report, stdout } = await run(
    `--side=old=${command}`,
    `--side=new=${command}`,
    '--scenario=plain',
    '--scenario=pings',
  );
  t.equal(code, 0);
  t.equal(stdout.trim().split('\n').length, 1);
  t.strictSame(captures.map(verdicts), [
    ['pings-old-1 N/A', 'plain-old-1 PASS'],
    ['plain-new-1 PASS', 'pings-new-1 PASS'],
  ]);
  t.equal(report, join(captures[1], 'report.md'));
  t.ok(existsSync(join(captures[1], 'report.html')));
  t.strictSame(noted(captures[0], 'outcome')[0].data, {
    status: 'completed',
    text: `ok ${scenarios[0].message}`,
    exitCode: 0,
  });
  t.notOk(existsSync(join(cwd, 'pwned')));
  const kept = readdirSync(captures[1], { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
  t.match(kept.join(), 'oops');
  t.notMatch(kept.join(), 'hunter2');
  t.notMatch(readFileSync(report, 'utf8'), /still owed/i);
});

t.test(
  'with no scenario named, it retries, gives up on a stuck client, and names what it cannot run',
  async (t) => {
    const { cwd, run } = workspace();
    const command = `sleep 600 & echo $! > pid; ${PING}`;
    const { code, captures, stderr } = await run(
      '--side',
      `a=${command}`,
      '--tries',
      '2',
      '--patience',
      '3s',
    );
    t.equal(code, 1);
    t.strictSame(verdicts(captures[0]).sort(), [
      'held-a-1 FAIL',
      'pings-a-1 PASS',
      'plain-a-1 PASS',
      'unset-a-1 INSUFFICIENT',
      'unset-a-2 INSUFFICIENT',
    ]);
    t.match(stderr, /Not run: restarts: .*setup.thread/);
    const stuck = recordsOf(captures[0]).filter(({ attempt }) => attempt === 'held-a-1');
    t.strictSame(
      stuck
        .filter(({ type }) => type === 'note')
        .slice(0, 1)
        .map(({ data }) => data.status),
      ['stuck'],
    );
    t.notOk(stuck.some(({ name }) => name === 'settled'));
    t.equal(stuck.find(({ type }) => type === 'response').cutBy, 'end');
    t.ok(isGone(join(cwd, 'pid')));
  },
);

t.test('Ctrl-C leaves no process and no open attempt, and still reports', async (t) => {
  const { cwd, args } = workspace();
  const side = `a=trap '' TERM; sleep 600 & echo $! > pid; ${PING}; wait`;
  const child = spawn(
    ...unhooked([process.execPath, main, ...args, '--scenario', 'pings', '--side', side]),
    { cwd },
  );
  const stdout = collect(child.stdout);
  await once(upstream, 'seen');
  child.kill('SIGINT');
  t.strictSame(await once(child, 'close'), [130, null]);
  const { captures, report } = JSON.parse(stdout.text);
  t.strictSame(verdicts(captures[0]), ['pings-a-1 INSUFFICIENT']);
  t.ok(manifestOf(captures[0]).complete && existsSync(report));
  t.ok(isGone(join(cwd, 'pid')));
});

t.test('a driver’s cleanup runs even when it throws or hangs', async (t) => {
  const driver = `import { writeFileSync } from 'node:fs';
    export default (how, side) => {
      side.defer(() => writeFileSync(how, ''));
      setInterval(() => {}, 1000);
      const acts = { throws: () => JSON.parse('{'), mumbles: () => ({ status: 'done' }) };
      return { act: acts[how] ?? (({ signal }) => new Promise((end) => (signal.onabort = end))) };
    };`;
  const { cwd, run } = workspace({ 'd.mjs': driver });
  for (const [how, code, verdict, said] of [
    ['throws', 1, 'INSUFFICIENT', /the driver could not act in plain-a-1: .*JSON/],
    ['mumbles', 2, 'INSUFFICIENT', /outcome: status: unknown value "done"/],
    ['hangs', 1, 'FAIL', /\(stuck\)/],
  ]) {
    const result = await run(
      '--driver',
      'd.mjs',
      '--side',
      `a=${how}`,
      '--scenario',
      'plain',
      '--patience',
      '200ms',
    );
    t.match(result, { code, stderr: said });
    t.strictSame(verdicts(result.captures[0]), [`plain-a-1 ${verdict}`]);
    t.ok(existsSync(join(cwd, how)));
  }
});

t.test(
  "a driver's messages and errors are redacted, even before the proxy has started",
  async (t) => {
    const quoted = "'srv --api-key zq1z-0123456789 ' + process.env.KEY";
    const { cwd, args } = workspace({
      'early.mjs': `export default (_, side) => { side.say(${quoted}); throw new Error(${quoted}); };`,
      'late.mjs': `export default () => ({ act() { throw new Error(${quoted}); } });`,
    });
    for (const driver of ['./early.mjs', './late.mjs']) {
      const more = [
        '--driver',
        driver,
        '--side',
        'a=x',
        '--scenario',
        'plain',
        '--secret-env',
        'KEY',
      ];
      const { stderr } = await cli([...args, ...more], { cwd, env: { KEY: 'zq1z-given-key' } });
      t.match(stderr, /the driver could not .*: srv --api-key \[REDACTED\] \[REDACTED\]/);
      t.notMatch(stderr, 'zq1z');
    }
  },
);

t.test('bad input gets one clear message', async (t) => {
  const { run } = workspace({ 'empty.mjs': '' });
  const side = ['--side', 'a=true'];
  const cases = [
    [[...side, '--scenario', 'plian'], 2, /unknown scenario "plian"; did you mean "plain"/],
    [['--side', 'onyl=true', '--scenario', 'sided'], 2, /unknown side "onyl"; did you mean "only"/],
    [[...side, '--scenario', 'restarts'], 2, /cannot run restarts/],
    [['--side', 'a'], 2, /--side: expected NAME=COMMAND/],
    [[...side, ...side], 2, /a is given twice/],
    [[...side, '--tries', '0'], 2, /--tries: expected a whole number/],
    [[...side, '--driver', 'comand'], 2, /did you mean "command"/],
    [[...side, '--driver', 'empty.mjs'], 2, /default export must be a function/],
    [['--side', 'a=no-such-client'], 1, /did not start\n.*no-such-client: not found/],
  ];
  for (const [args, code, stderr] of cases) t.match(await run(...args), { code, stderr });
});
