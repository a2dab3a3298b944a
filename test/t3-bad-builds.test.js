import { execFileSync } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import t from 'tap';
import { T3Server } from '../dist/integrations/t3/launcher/server.js';
import { commitOf, parseCommand } from '../dist/integrations/t3/driver/command.js';
import { watchWarnings } from '../dist/integrations/t3/driver/log-warnings.js';
import { cli, scratch } from './support/proxy.js';

t.setTimeout(300_000);

const PAIRING = `console.log('Token: PAIR1234\\nPairing URL: http://t3/pair#token=PAIR1234\\n █▀▄█');`;
const NEITHER = `
if (process.argv.includes('auth')) console.log('bearer-5678');
else require('node:http')
  .createServer((_, reply) => reply.end('{"serverVersion":"9.0.0","orchestrationProtocolVersion":3}'))
  .listen(process.env.T3CODE_PORT, '127.0.0.1', () => {
    ${PAIRING}
    console.log('bearer-5678: server is ready');
  });`;

function runFake(source, ...flags) {
  const cwd = scratch({ 'my t3.cjs': source });
  const side = `t3="${process.execPath}" './my t3.cjs'`;
  return cli(['run', '--driver', 't3', '--side', side, ...flags], { cwd });
}

t.test('a T3 that exits is reported with its last output, but not its pairing token', async (t) => {
  const { code, stderr } = await runFake(
    `${PAIRING} console.log('no database'); process.exitCode = 3;`,
  );
  t.equal(code, 1);
  t.match(stderr, /cannot start .*: it exited with code 3\n.*no database/s);
  t.notMatch(stderr, /PAIR1234|█/);
});

t.test('a T3 that speaks neither protocol is reported, without its tokens', async (t) => {
  const { code, stderr } = await runFake(NEITHER);
  t.equal(code, 1);
  t.match(stderr, /speaks neither protocol.*server is ready/s);
  t.notMatch(stderr, /PAIR1234|bearer-5678/);
});

t.test('a T3 that never gets ready is given up on, and ended', async (t) => {
  const home = scratch();
  const source = `echo $$ > pid; echo migrating; exec sleep 600`;
  const server = new T3Server({ command: ['sh', '-c', source], home, startMs: 2000 });
  await t.rejects(server.start(), /did not listen in time\nmigrating/);
  await server.close();
  t.throws(() => process.kill(Number(readFileSync(join(home, 'pid'), 'utf8')), 0), /ESRCH/);
});

t.test('an upstream needs its model named', async (t) => {
  const upstream = createServer((_, reply) => reply.end()).listen(0, '127.0.0.1');
  t.teardown(() => upstream.close());
  await once(upstream, 'listening');
  const url = `http://127.0.0.1:${upstream.address().port}`;
  const { code, stderr } = await runFake('', '--upstream', url);
  t.equal(code, 2);
  t.match(stderr, '--meta model=');
});

t.test(
  'a command keeps its quoted words, and its paths stop depending on the directory',
  async (t) => {
    const here = (path) => join(process.cwd(), path);
    t.strictSame(parseCommand(`node --env-file=./package.json "package.json" 'a b' test`), [
      'node',
      `--env-file=${here('package.json')}`,
      here('package.json'),
      'a b',
      'test',
    ]);
    t.strictSame(parseCommand('./t3-old'), [here('t3-old')]);
    t.throws(() => parseCommand('node "bin.ts'), /quotes closed/);
  },
);

t.test('only a checkout of T3 gives a commit', async (t) => {
  const cwd = scratch({ 'bin.ts': '' });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  const git = (...args) => execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8' });
  const command = ['node', join(cwd, 'bin.ts')];
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'First');
  t.equal(await commitOf(command), undefined);
  mkdirSync(join(cwd, 'apps/server'), { recursive: true });
  writeFileSync(join(cwd, 'apps/server/package.json'), '{}');
  const commit = git('rev-parse', 'HEAD').trim();
  t.equal(await commitOf(command), commit);
  writeFileSync(join(cwd, 'bin.ts'), 'changed');
  t.equal(await commitOf(command), `${commit}-dirty`);
});

t.test("an attempt keeps whole warnings, and not another thread's", async (t) => {
  const output = new EventEmitter();
  const kept = [];
  const stop = watchWarnings(
    { output },
    (entry) => !entry.includes('other'),
    async (text) => kept.push(text),
  );
  const own = ['[10:00:00.000] WARN (#1): lost {', '  threadId: own', '}'];
  const rest = [
    '[10:00:00.001] INFO (#2): fine',
    '  more',
    '[10:00:00.002] ERROR (#3): {',
    'other',
  ];
  for (const line of [...own, ...rest]) output.emit('line', line);
  await stop();
  t.strictSame(kept, [own.join('\n')]);
});
