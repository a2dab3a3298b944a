// Runs the README's two install lines with each major version of npm that users have.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { runsFirstExample } from '../../support/pages.js';
import { installedCommandServes, QUICK_NPM, stopsCleanly } from '../../support/npm.js';
import { root, run, scratch } from '../../support/proxy.js';

t.setTimeout(900_000);
const [FROM_CLONE, FROM_GIT] = readFileSync(join(root, 'README.md'), 'utf8').match(
  /^npm install .*/gm,
);

/** Fetches that version of npm, and returns the variables that put it first on the PATH. */
async function environmentWithNpm(major) {
  const cwd = scratch();
  await run('npm', ['install', '--prefix', cwd, `npm@${major}`], { cwd, env: QUICK_NPM });
  return { ...QUICK_NPM, PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}` };
}

async function installsAndServes(t, line, env) {
  const prefix = scratch();
  const result = await run('sh', ['-c', line], {
    cwd: root,
    env: { ...env, npm_config_prefix: prefix },
  });
  t.equal(result.code, 0, "the README's line installs", result);
  const bin = join(prefix, 'bin/faultline');
  await installedCommandServes(t, bin);
  return bin;
}

const majors = [10, 11, 12];
const environments = await Promise.all(majors.map(environmentWithNpm));

for (const [at, major] of majors.entries()) {
  t.test(`npm ${major} installs it from a clone`, async (t) => {
    const env = environments[at];
    t.match((await run('npm', ['--version'], { env })).stdout, new RegExp(`^${major}\\.`));
    const bin = await installsAndServes(t, FROM_CLONE, env);
    if (major === majors[0]) await runsFirstExample(t, bin, env);
    await stopsCleanly(t, 'SIGTERM', { cwd: root, env });
  });
}

t.test('npm 12 installs it from a git URL, which it refuses by default', async (t) => {
  const line = FROM_GIT.replace('URL', pathToFileURL(root).href);
  const env = environments.at(-1);
  await runsFirstExample(t, await installsAndServes(t, line, env), env);
});
