// A driver module shares faultline's process. Whatever it does there, the run must end in good order.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, manifestOf, recordsOf, scratch } from '../support/proxy.js';
import { httpUpstream } from '../support/servers.js';

t.jobs = 2;
const upstream = await httpUpstream(t);
const expect = { any: { notes: [{ name: 'outcome', data: { status: 'completed' } }] } };
const scenarios = [
  { id: 'plain', suite: 'basics', expect },
  { id: 'other', expect },
];
const rules = JSON.stringify({ profile: { name: 'p', labels: [] }, scenarios });

/** Runs a driver that has these statements at its top level, in `act` and in `close`. */
async function withDriver({ load = '', act = '', close = '' }, command = 'run', ...more) {
  const driver = `import { writeFileSync } from 'node:fs';
    import { exit } from 'node:process';
    const forEver = new Promise(() => {});
    ${load};
    export default (_, side) => {
      side.defer(() => writeFileSync('cleaned-up', ''));
      return {
        async act({ proxyUrl, signal }) {
          await (await fetch(proxyUrl)).text();
          ${act};
          return { status: 'completed', text: '' };
        },
        whenStuck: () => 'half an answer',
        close() { ${close}; },
      };
    };`;
  const cwd = scratch({ 'driver.mjs': driver, 'p.json': rules });
  const flags = ['--driver=driver.mjs', '--profile=p.json', `--upstream=${upstream.url}`];
  const scenario = command === 'run' ? ['--scenario=basics'] : [];
  const result = await cli([command, ...flags, '--side=a=x', ...scenario, ...more], { cwd });
  // Parsing all of stdout also checks that it holds nothing but the one line.
  const { captures: [capture] = [], report } = JSON.parse(result.stdout || '{}');
  return {
    ...result,
    capture,
    verdicts: capture && recordsOf(capture, 'attempt.end').map((it) => it.summary.verdict?.result),
    isReported: report !== undefined && existsSync(report) && manifestOf(capture).complete,
    isCleanedUp: existsSync(join(cwd, 'cleaned-up')),
  };
}

const UNCAUGHT = /faultline: uncaught error: boom \(at .*driver\.mjs:\d+:\d+\)/;
const EXITED = /faultline: the driver called process\.exit\(0\)/;
const REJECT = "Promise.reject(new Error('boom'))";
const THROW_IN_TIMER = "setTimeout(() => { throw new Error('boom'); }); await forEver";

for (const [title, act, stderr] of [
  ['a floating rejection', REJECT, UNCAUGHT],
  ['a throw in a timer', THROW_IN_TIMER, UNCAUGHT],
  ['an exit that the driver catches', 'try { exit(0); } catch {}', EXITED],
  [
    "an exit from the driver's own error listener",
    `process.on('uncaughtException', () => process.exit(0)); ${THROW_IN_TIMER}`,
    EXITED,
  ],
]) {
  t.test(`${title} makes the attempt INSUFFICIENT, and the run is reported`, async (t) => {
    const result = await withDriver({ act });
    t.match(result, { code: 1, stderr, isReported: true, isCleanedUp: true });
    t.strictSame(result.verdicts, ['INSUFFICIENT']);
    t.notMatch(result.stderr, /^ +at /m);
  });
}

t.test('explore survives a crash too, and its log stays JSON', async (t) => {
  const act = `console.log('chatter'); ${THROW_IN_TIMER}`;
  const result = await withDriver({ act }, 'explore', '--log-level=info');
  t.match(result, { code: 1, isReported: true, isCleanedUp: true });
  const messages = result.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).msg);
  t.ok(messages.includes('chatter'));
  t.match(messages.at(-1), 'uncaught error: boom');
});

for (const [title, load, stderr] of [
  ['exits', 'setInterval(() => {}, 1000); process.exit(0)', EXITED],
  ['throws in a timer', THROW_IN_TIMER, UNCAUGHT],
  ['waits for ever', 'await forEver', /a promise that can never settle/],
]) {
  t.test(`a module that ${title} as it loads fails with the cause`, async (t) => {
    const result = await withDriver({ load });
    t.match(result, { code: 1, stderr });
    t.equal(result.stdout, '');
  });
}

t.test('a crash after the last attempt keeps its verdict, and still fails the run', async (t) => {
  const load = "process.on('exit', () => { process.exitCode = 0; process.exit(0); })";
  const result = await withDriver({ load, close: REJECT });
  t.match(result, { code: 1, stderr: UNCAUGHT, isReported: true, isCleanedUp: true });
  t.strictSame(result.verdicts, ['PASS']);
});

t.test('what a driver prints goes to stderr, scrubbed', async (t) => {
  const result = await withDriver({
    load: "console.log('loading')",
    act: `process.stdout.write('srv --api-');
      await new Promise((done) => process.stdout.write(Buffer.from('key zq1z-0123456789\\n'), done))`,
    close: "process.stdout.write('no newline')",
  });
  t.match(result, { code: 0, stderr: /loading\n[^]*srv --api-key \[REDACTED\]\n[^]*no newline/ });
  t.strictSame(result.verdicts, ['PASS'], 'only the scenario of the named suite ran');
});

t.test('a driver may handle its own rejections', async (t) => {
  const load = "process.on('unhandledRejection', () => {})";
  t.match(await withDriver({ load, act: REJECT }), { code: 0, verdicts: ['PASS'] });
});

t.test("a stuck client's outcome has the text that its driver could still get", async (t) => {
  const act = 'await new Promise((done) => (signal.aborted ? done() : (signal.onabort = done)))';
  const { capture } = await withDriver({ act }, 'run', '--patience=500ms');
  const { data } = recordsOf(capture, 'note').find(({ name }) => name === 'outcome');
  t.strictSame(data, { status: 'stuck', text: 'half an answer' });
});
