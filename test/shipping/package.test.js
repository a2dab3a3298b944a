// Packs the package and installs it outside the checkout, as users do. Packing rebuilds dist/, so
// this file runs with no other test beside it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { collect } from '../support/clients.js';
import { installedCommandServes, QUICK_NPM } from '../support/npm.js';
import { root, run, scratch } from '../support/proxy.js';

const MOST_INSTALLED_MB = 40;
t.setTimeout(600_000);

async function succeeds(t, command, args, cwd) {
  const { code, stdout, stderr } = await run(command, args, { cwd, env: QUICK_NPM });
  t.equal(code, 0, `${command} ${args[0]}`, { stdout, stderr });
  return stdout;
}

/** One verdict shows that the installed demo finds all that it needs. test/full/demo.test.js runs the rest. */
async function startsDemo(t, bin) {
  const child = spawn(bin, ['demo'], { cwd: scratch(), stdio: ['ignore', 'ignore', 'pipe'] });
  t.teardown(() => child.kill());
  const exited = once(child, 'exit');
  const stderr = collect(child.stderr);
  await Promise.race([stderr.until('PASS'), stderr.closed]);
  child.kill('SIGINT');
  t.strictSame(await exited, [130, null], 'the demo runs', { stderr: stderr.text });
}

const DRIVER = `import { start, type Summary } from 'faultline';
const { client, close } = await start({ listen: 0, control: 0 });
const attempt = await client.attempt({ rules: [{ id: 'r', action: 'delay', duration: '1s' }] });
// @ts-expect-error: a delay needs its duration
export const incomplete = () => client.attempt({ rules: [{ id: 'r', action: 'delay' }] });
await attempt.note('typed');
const name: string = (await attempt.wait({ type: 'note' })).name;
const summary: Summary = await attempt.end();
console.log(name, summary.rules.unused.join());
await close();
`;

const project = scratch({ 'package.json': '{"type":"module"}' });
await succeeds(t, 'npm', ['pack', '--pack-destination', project], root);
const tarball = readdirSync(project).find((name) => name.endsWith('.tgz'));
await succeeds(t, 'npm', ['install', `./${tarball}`], project);

t.test(`its dependencies take under ${MOST_INSTALLED_MB} MB`, async (t) => {
  const kilobytesOf = async (folder) => parseInt(await succeeds(t, 'du', ['-sk', folder], project));
  const megabytes =
    ((await kilobytesOf('node_modules')) - (await kilobytesOf('node_modules/faultline'))) / 1024;
  t.ok(megabytes < MOST_INSTALLED_MB, `${megabytes.toFixed(1)} MB`);
  t.strictSame(
    readdirSync(join(project, 'node_modules')).filter((name) => /opencode|^effect$/.test(name)),
    [],
    'neither OpenCode nor its client library is a dependency',
  );
});

t.test('the installed command serves, and starts the demo', async (t) => {
  const bin = join(project, 'node_modules/.bin/faultline');
  await installedCommandServes(t, bin);
  await startsDemo(t, bin);
});

t.test('a TypeScript program compiles against the installed types, and runs', async (t) => {
  writeFileSync(join(project, 'driver.ts'), DRIVER);
  const types = join(project, 'node_modules/@types');
  if (!existsSync(join(types, 'node')))
    symlinkSync(join(root, 'node_modules/@types'), join(project, 'types'));
  const flags = [
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
    '--typeRoots',
    `${types},./types`,
  ];
  await succeeds(t, join(root, 'node_modules/.bin/tsc'), ['driver.ts', ...flags], project);
  t.equal(await succeeds(t, process.execPath, ['driver.js'], project), 'typed r\n');
});
