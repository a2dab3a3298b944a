import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { collect } from './support/clients.js';
import { cli, main, root, run, scratch, spawnProxy, unhooked } from './support/proxy.js';
import { mockOpenCode } from './support/servers.js';
import { spawnTap } from './support/taps.js';

const [DEBUG, INFO, WARN, ERROR] = [20, 30, 40, 50];
const SECRET = 'hunter2-hunter2-hunter2';
/** Throws on any line that is not JSON. */
const linesOf = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const pick = (lines, ...keys) => lines.map((line) => keys.map((key) => line[key]));
const ofExchanges = (text) => linesOf(text).filter(({ msg }) => msg === 'exchange');

t.test('info has the addresses, warnings, and one redacted line for each exchange', async (t) => {
  const upstream = (await mockOpenCode(t)).url.replace('//', `//user:${SECRET}@`);
  const proxy = await spawnProxy(t, ['--upstream', upstream, '--log-level', 'info']);
  await (await fetch(`${proxy.proxy}/api/skill?token=${SECRET}-2`)).text();
  await proxy.arm({ action: 'fail' });
  await (await fetch(`${proxy.proxy}/api/skill`)).text();
  await proxy.stop();
  await proxy.stderr.closed;
  const lines = linesOf(proxy.stderr.text);
  t.strictSame(pick(lines, 'level').flat(), [WARN, INFO, INFO, INFO]);
  t.match(lines[1], { msg: 'recording', proxy: proxy.proxy, capture: proxy.capture });
  const [requests, responses] = [proxy.records('request'), proxy.records('response')];
  const keys = ['seq', 'exchange', 'status', 'origin', 'rule', 'durationMs'];
  t.strictSame(pick(lines.slice(2), ...keys), pick(responses, ...keys));
  t.strictSame(pick(lines.slice(2), 'method', 'url'), pick(requests, 'method', 'url'));
  t.notMatch(proxy.stderr.text, SECRET);
});

t.test('a usage error is logged as JSON too, and an unknown level is refused', async (t) => {
  const env = { FAULTLINE_LOG_LEVEL: 'error' };
  for (const args of [
    ['serve', '--seed', 'x'],
    ['--nonsense'],
    ['replay'],
    ['run', '--side', 'x'],
    ['explore', '--side', 'x'],
  ]) {
    const { code, stderr } = await cli(args, { env });
    t.strictSame([code, pick(linesOf(stderr), 'level')], [2, [[ERROR]]], args.join(' '));
  }
  const { stderr } = await cli(['serve', '--seed', 'x', '--log-level', 'fatal']);
  t.match(linesOf(stderr)[0].msg, /seed/);
  t.match(await cli(['serve', '--log-level', 'loud']), {
    code: 2,
    stderr: /^faultline: --log-level: expected one of fatal, /,
  });
});

t.test('run logs its progress and its exchanges', async (t) => {
  const { url } = await mockOpenCode(t);
  const rules = scratch({ 'r.yaml': 'scenarios: [{ id: one, expect: { any: [{ label: S1 }] } }]' });
  const side = 'a=curl -s $FAULTLINE_PROXY_URL/api/skill';
  const flags = { side, rules, upstream: url, scenario: 'one', tries: 1, 'log-level': 'info' };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const { stderr } = await cli(['run', ...args], { cwd: scratch() });
  t.strictSame(pick(ofExchanges(stderr), 'run', 'url'), [['a', '/api/skill']]);
  t.ok(linesOf(stderr).length > 1);
});

t.test("a tap logs messages at debug, and passes its agent's stderr on", async (t) => {
  const agent = ['sh', '-c', `cat; echo '{"msg":"the agent"}' >&2`];
  const tap = spawnTap(t, ['--captures', scratch(), '--log-level', 'debug'], agent);
  tap.send({ method: 'session/update', params: { apiKey: SECRET } });
  tap.child.stdin.end();
  t.equal(await tap.exited, 0);
  const lines = linesOf(tap.stderr.text);
  const told = lines.filter(({ msg }) => ['recording', 'message', 'the agent'].includes(msg));
  t.strictSame(pick(told, 'msg', 'level').toSorted(), [
    ['message', DEBUG],
    ['message', DEBUG],
    ['recording', INFO],
    ['the agent', undefined],
  ]);
  t.notMatch(tap.stderr.text, SECRET);
});

t.test("a log entry starts on a new line when the agent's stderr ends in mid-line", async (t) => {
  const agent = ['sh', '-c', 'printf 50%% >&2; cat'];
  const tap = spawnTap(t, ['--captures', scratch(), '--log-level', 'debug'], agent);
  await tap.stderr.until('50%');
  tap.send({ method: 'session/update' });
  tap.child.stdin.end();
  await tap.exited;
  const messages = linesOf(tap.stderr.text.replace('50%\n', '')).filter(
    ({ msg }) => msg === 'message',
  );
  t.equal(messages.length, 2);
});

t.test(
  'a tap keeps working when nobody reads its stderr, and counts the lines that it drops',
  async (t) => {
    const flags = ['--captures', scratch(), '--log-level', 'debug'];
    const child = spawn(...unhooked([process.execPath, main, 'stdio', ...flags, '--', 'cat']));
    t.teardown(() => child.kill('SIGKILL'));
    const notification = (method) => `${JSON.stringify({ jsonrpc: '2.0', method })}\n`;
    child.stdin.write(notification('tick').repeat(6000) + notification('last'));
    await collect(child.stdout).until('last');
    const stderr = collect(child.stderr);
    await stderr.until('was not read');
    child.stdin.end();
    await once(child, 'close');
    const lines = linesOf(stderr.text);
    const { dropped } = lines.find(({ level }) => level === WARN);
    t.equal(dropped + lines.filter(({ msg }) => msg === 'message').length, 2 * 6001);
  },
);

t.test('start() logs only when it is given a level', async (t) => {
  const { url } = await mockOpenCode(t);
  const script = `import { start } from 'faultline';
    for (const logLevel of [undefined, 'warn', 'info']) {
      const options = ${JSON.stringify({ upstream: url, listen: 0, control: 0, captures: scratch() })};
      const { proxy, close } = await start({ ...options, logLevel });
      await (await fetch(proxy + '/' + logLevel)).text();
      await close();
    }`;
  const { stderr } = await run(process.execPath, ['--input-type=module', '-e', script], {
    cwd: root,
  });
  t.strictSame(pick(linesOf(stderr), 'msg', 'url'), [['exchange', '/info']]);
});
