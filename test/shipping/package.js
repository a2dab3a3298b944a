// Installs the package outside the checkout, as users do. It takes minutes, so only CI runs it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { collect, t3 } from '../support/clients.js';
import { stopsCleanly } from '../support/npm.js';
import { root, run, scratch } from '../support/proxy.js';
import { mockOpenCode } from '../support/servers.js';

// Nothing here needs the registry's latest word.
Object.assign(process.env, {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
});

const MINUTES = 60_000;
const MOST_INSTALLED_MB = 35;
t.setTimeout(30 * MINUTES);

async function succeeds(t, command, args, cwd) {
  const { code, stdout, stderr } = await run(command, args, { cwd });
  t.equal(code, 0, `${command} ${args[0]}`, { stdout, stderr });
  return stdout;
}

async function serves(t, bin) {
  const cwd = scratch();
  const upstream = await mockOpenCode(t);
  const child = spawn(
    bin,
    ['serve', '--listen', '0', '--control', '0', '--upstream', upstream.url],
    { cwd },
  );
  t.teardown(() => child.kill());
  const { proxy, control } = JSON.parse(await collect(child.stdout).until('\n'));
  await fetch(`${control}/rules/fail-s1/arm`, { method: 'POST' });
  t.equal((await t3(proxy).skills()).status, 503);
  t.ok((await (await fetch(control)).text()).includes('new Live('), 'the timeline has its script');
}

/** One verdict shows that the installed demo finds all that it needs. demo.test.js runs the rest. */
async function startsDemo(t, bin) {
  const child = spawn(bin, ['demo'], { cwd: scratch(), stdio: ['ignore', 'ignore', 'pipe'] });
  t.teardown(() => child.kill());
  const exited = once(child, 'exit');
  const stderr = collect(child.stderr);
  await Promise.race([stderr.until('PASS'), stderr.closed]);
  child.kill('SIGINT');
  t.strictSame(await exited, [130, null], 'the demo runs', { stderr: stderr.text });
}

const [FROM_CLONE, FROM_GIT] = readFileSync(join(root, 'README.md'), 'utf8').match(
  /^npm install .*/gm,
);

async function installWithNpm(major, line) {
  const [tools, prefix] = [scratch(), scratch()];
  await run('npm', ['install', '--prefix', tools, `npm@${major}`], { cwd: tools });
  const env = { PATH: `${join(tools, 'node_modules/.bin')}:${process.env.PATH}` };
  const { stdout: version } = await run('npm', ['--version'], { env });
  const installed = await run('sh', ['-c', line], {
    cwd: root,
    env: { ...env, npm_config_prefix: prefix },
  });
  return { env, prefix, version, installed };
}

t.test(`a production install takes under ${MOST_INSTALLED_MB} MB`, async (t) => {
  t.setTimeout(10 * MINUTES);
  const project = scratch();
  for (const name of ['package.json', 'package-lock.json'])
    cpSync(join(root, name), join(project, name));
  await succeeds(t, 'npm', ['ci', '--omit=dev', '--ignore-scripts'], project);
  const megabytes = parseInt(await succeeds(t, 'du', ['-sk', 'node_modules'], project)) / 1024;
  t.ok(megabytes < MOST_INSTALLED_MB, `${megabytes.toFixed(1)} MB`);
});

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

t.test('from npm pack', async (t) => {
  t.setTimeout(10 * MINUTES);
  const project = scratch({ 'package.json': '{"type":"module"}' });
  await succeeds(t, 'npm', ['pack', '--pack-destination', project], root);
  const tarball = readdirSync(project).find((name) => name.endsWith('.tgz'));
  await succeeds(t, 'npm', ['install', `./${tarball}`], project);
  t.strictSame(
    readdirSync(join(project, 'node_modules')).filter((name) => /opencode|^effect$/.test(name)),
    [],
    'neither OpenCode nor its client library is a dependency',
  );
  const bin = join(project, 'node_modules/.bin/faultline');
  await serves(t, bin);
  await startsDemo(t, bin);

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

for (const major of [10, 11, 12]) {
  t.test(`with npm ${major}`, async (t) => {
    t.setTimeout(15 * MINUTES);
    const { env, prefix, version, installed } = await installWithNpm(major, FROM_CLONE);
    t.match(version, new RegExp(`^${major}\\.`));
    t.equal(installed.code, 0, "the README's line installs", installed);
    await serves(t, join(prefix, 'bin/faultline'));
    await stopsCleanly(t, 'SIGTERM', { cwd: root, env });
  });
}

t.test('from git, which npm 12 refuses unless told', async (t) => {
  t.setTimeout(15 * MINUTES);
  const line = FROM_GIT.replace('URL', pathToFileURL(root).href);
  const { prefix, installed } = await installWithNpm(12, line);
  t.equal(installed.code, 0, "the README's line installs", installed);
  await serves(t, join(prefix, 'bin/faultline'));
});
