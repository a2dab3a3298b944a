// `start`, `run` and `explore`, as a test suite uses them.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import t from 'tap';
import { assertPassed, explore, run, start } from '../dist/index.js';
import { root, run as runProgram, scratch } from './support/proxy.js';
import { httpUpstream, sendJson } from './support/servers.js';

t.jobs = 2;
t.setTimeout(120_000);
const { url: upstream } = await httpUpstream(t, (_request, response) => sendJson(response, [1]));

/** Runs the example of docs/library.md under node:test, on a client that makes this many tries. */
function runExample(tries, ...flags) {
  const page = readFileSync(join(root, 'docs/library.md'), 'utf8');
  const [, example] = /## In a test[^]*?```js\n([^]*?)```/.exec(page);
  const cwd = scratch({
    'package.json': '{"type":"module"}',
    'example.js': transformSync(example, { target: 'node20' }).code,
    'items.js': `export async function listItems(url, tries = ${tries}) {
      const reply = await fetch(url + '/items', { signal: AbortSignal.timeout(2000) });
      if (reply.status === 503 && tries > 1) return listItems(url, tries - 1);
      if (!reply.ok) throw new Error('refused');
      return reply.json();
    }`,
    'client.js': `import { listItems } from './items.js';
      await listItems(process.env.FAULTLINE_PROXY_URL).then(console.log, () => process.exit(1));`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/faultline'));
  const env = { UPSTREAM: upstream };
  return runProgram(process.execPath, ['--test-reporter=tap', ...flags, 'example.js'], {
    cwd,
    env,
  });
}

t.test('the example in the docs passes for a correct client', async (t) => {
  t.match(await runExample(2), { code: 0, stdout: '# pass 2' });
});

t.test(
  "the example fails with the verdict's reasons for a client that never retries",
  async (t) => {
    const result = await runExample(1, '--test-name-pattern=retried');
    t.match(result, { code: 1, stdout: /is FAIL \(capture\.ndjson:L\d+-L\d+\)\n.*never came/ });
  },
);

t.test('a temporary capture is removed when the proxy is disposed of', async (t) => {
  const faultline = await start({ upstream, temporary: true });
  const summary = await (await faultline.client.attempt()).end();
  t.throws(() => assertPassed(summary), /has no verdict/);
  t.ok(existsSync(faultline.capture));
  await faultline[Symbol.asyncDispose]();
  t.notOk(existsSync(faultline.capture));
  await t.rejects(start({ temporary: true, captures: scratch() }), /either temporary or captures/);
});

const completes = { any: { notes: [{ name: 'outcome', data: { status: 'completed' } }] } };
const folder = scratch({
  'rules.json': JSON.stringify({ profile: 'http', scenarios: [{ id: 'ends', expect: completes }] }),
});
const common = { upstream, captures: folder, rules: [join(folder, 'rules.json')] };

t.test('run returns each verdict, and leaves the process as it was', async (t) => {
  const stateOfProcess = () => [
    process.exitCode,
    ...['SIGINT', 'exit', 'uncaughtException'].map((name) => process.listenerCount(name)),
  ];
  const before = stateOfProcess();
  const result = await run({ ...common, sides: { good: 'true', bad: 'false' } });
  t.match(result, {
    passed: false,
    results: [
      { scenario: 'ends', side: 'good', result: 'PASS' },
      { scenario: 'ends', side: 'bad', result: 'FAIL', reasons: [/failed/] },
    ],
  });
  t.throws(() => assertPassed(result), /^ends on bad is FAIL.*\n .*failed/);
  t.strictSame(stateOfProcess(), before);
});

t.test('bad options, a client that cannot be explored and a signal all reject', async (t) => {
  await t.rejects(
    explore({ ...common, command: ['true'], shard: '3/2' }),
    /--shard: expected I\/N/,
  );
  await t.rejects(explore({ ...common, command: ['true'], patiense: 1 }), /patiense/);
  await t.rejects(explore({ ...common, command: ['true'] }), /sent nothing/);
  const stop = new AbortController();
  let isClosed = false;
  const driver = () => ({
    act: () => stop.abort(new Error('enough')),
    close: () => (isClosed = true),
  });
  await t.rejects(explore({ ...common, driver, sides: { a: 'x' }, signal: stop.signal }), /enough/);
  t.ok(isClosed);
});

t.test('`jobs` limits how many scenarios a driver with lanes runs at once', async (t) => {
  const scenarios = ['a', 'b', 'c'].map((id) => ({ id, expect: completes }));
  const file = join(
    scratch({ 'r.json': JSON.stringify({ profile: 'http', scenarios }) }),
    'r.json',
  );
  const mostAtOnce = async (jobs) => {
    let [open, most, count] = [0, 0, 0];
    const prepare = () => {
      most = Math.max(most, ++open);
      return {
        directory: `/d${count++}`,
        act: () => ({ status: 'completed' }),
        tidy: () => open--,
      };
    };
    const driver = () => ({ lanes: 3, prepare });
    assertPassed(await run({ ...common, rules: [file], driver, sides: { a: 'x' }, jobs }));
    return most;
  };
  t.strictSame([await mostAtOnce(undefined), await mostAtOnce(1)], [3, 1]);
});
