import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { spawn } from 'node:child_process';
import t from 'tap';
import { collect, openStream, t3 } from './support/clients.js';
import { cli, main, manifestOf, root, scratch, spawnProxy, unhooked } from './support/proxy.js';
import { httpUpstream, mockOpenCode } from './support/servers.js';

t.test('help and version', async (t) => {
  const { version } = JSON.parse(readFileSync(join(root, 'package.json')));
  t.hasStrict(await cli(['--version']), { code: 0, stdout: `${version}\n` });
  t.match(await cli(['serve', '--help']), { code: 0, stdout: /--secret-env[^]*FAULTLINE_TOKEN/ });
});

t.test('bad usage exits 2, names the cause, and starts no capture', async (t) => {
  const cwd = scratch();
  const misuses = [
    [[], /Usage/],
    [['serve', '--upstrem', 'x'], /--upstream/],
    [['serve', '--upstream', 'localhost:4096'], /--upstream: .*http:\/\//],
    [['serve', '--listen', '99999'], /--listen: .*65535/],
    [['serve', '--bodies', 'Full'], /--bodies: .*"full"/],
    [['serve', '--meta', 'model'], /KEY=VALUE/],
    [['serve', '--seed', 'x'], /--seed/],
    [['serve', '--name', '../x'], /--name/],
    [['serve', '--secret-env', 'NOT_SET'], /NOT_SET is not set/],
    [['serve', '--rules', 'nowhere'], /nowhere: no such file/],
    [['serve'], /FAULTLINE_CONTROL: expected PORT/, { FAULTLINE_CONTROL: 'x' }],
    [['check', '.'], /holds no \.yaml/],
    [['report', 'nowhere'], /nowhere: no such file/],
    [['verify', '.'], /holds 0 .ndjson/],
  ];
  for (const [args, stderr, env] of misuses)
    t.match(await cli(args, { cwd, env }), { code: 2, stdout: /^$/, stderr }, args.join(' '));
  t.same(readdirSync(cwd), []);
});

t.test(
  'a port in use or an unwritable folder gives a one-line error, and leaves no capture',
  async (t) => {
    const busy = String((await httpUpstream(t)).address().port);
    const captures = scratch();
    const failures = [
      [['--listen', busy], /--listen.*already in use/],
      [['--control', busy], /--control.*already in use/],
      [
        ['--captures', join(scratch({ file: '' }), 'file', 'below')],
        /cannot write captures in .*below/,
      ],
      [['--captures', '/proc/faultline/captures'], /cannot write captures in \/proc/],
    ];
    for (const [args, message] of failures) {
      const { code, stderr } = await cli([
        'serve',
        '--listen',
        '0',
        '--control',
        '0',
        '--captures',
        captures,
        ...args,
      ]);
      t.same([code, stderr.trim().split('\n').length, readdirSync(captures)], [1, 1, []]);
      t.match(stderr, message);
    }
  },
);

t.test('variables set options, a flag wins, and options alone mean serve', async (t) => {
  const env = {
    FAULTLINE_NAME: 'variable',
    FAULTLINE_META: 'a=1,b=x=y',
    FAULTLINE_SEED: '9',
    FAULTLINE_BODIES: '',
  };
  const proxy = await spawnProxy(t, ['flag'], { env, command: '--name' });
  t.hasStrict(manifestOf(proxy.capture), {
    name: 'flag',
    meta: { a: '1', b: 'x=y' },
    seed: 9,
    bodies: 'facts',
  });
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  t.test(`${signal} finishes the capture with a stream, a hold and a waiter open`, async (t) => {
    const upstream = await mockOpenCode(t);
    const proxy = await spawnProxy(t, ['--upstream', upstream.url]);
    await openStream(proxy.proxy);
    const attempt = await proxy.client.attempt({ rules: ['gate-s1'] });
    const waiting = t.rejects(attempt.wait({ type: 'note', timeout: '1h' }));
    const held = proxy.t3().skills();
    await attempt.wait({ type: 'fault' });
    t.equal(await proxy.stop(signal), 0);
    await Promise.all([waiting, held, proxy.stdout.closed]);
    t.same(
      Object.keys(JSON.parse(proxy.stdout.text)),
      ['proxy', 'control', 'capture'],
      'stdout is one line',
    );
    t.same(
      proxy.records('response').map(({ outcome }) => outcome),
      ['shutdown', 'shutdown'],
    );
    t.equal(upstream.seen.length, 1, 'the held request was not forwarded');
    t.equal((await cli(['verify', proxy.capture])).code, 0);
  });
}

t.test(
  'a control port that is not on loopback gets a generated token, which is printed once',
  async (t) => {
    const proxy = await spawnProxy(t, ['--control', '0.0.0.0:0']);
    const [, token] = /FAULTLINE_TOKEN=(\S+)/.exec(await proxy.stderr.until('FAULTLINE_TOKEN='));
    const url = `${proxy.control.replace('0.0.0.0', '127.0.0.1')}/status`;
    t.equal((await fetch(url)).status, 401);
    t.equal((await fetch(url, { headers: { authorization: `Bearer ${token}` } })).status, 200);
    t.equal(proxy.stderr.text.split(token).length, 2);
  },
);

t.test(
  'a terminal shows each labelled exchange, and no control character',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const upstream = await mockOpenCode(t);
    upstream.skills = ['greet', '\x1b[2Jevil'];
    const command = `exec "${process.execPath}" "${main}" serve --listen 0 --control 0 --upstream ${upstream.url}`;
    const child = spawn(...unhooked(['script', '-qec', command, '/dev/null']), {
      cwd: scratch(),
    });
    const screen = collect(child.stdout);
    t.teardown(() => (child.stdin.end('\x03'), screen.closed));
    const { proxy, control } = JSON.parse(/\{"proxy.*\}/.exec(await screen.until('"}\r\n'))[0]);
    await fetch(`${control}/rules/fail-s2/arm`, { method: 'POST' });
    await t3(proxy).resolve();
    await screen.until('P(greet)');
    t.match(screen.text, `Server URL  ${proxy}`);
    t.match(screen.text, `curl ${control}/attempts`);
    t.match(
      screen.text,
      /S1=\[greet,\\u001b.*\n.* M .*\n.*S2\* +503.*HARNESS \/ injected \(fail-s2\)/s,
    );
    t.notMatch(screen.text, '\x1b[2J');
  },
);
