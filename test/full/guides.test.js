// Follows each guide as a reader does, with the files and commands on its page.
import { spawn } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { collect } from '../support/clients.js';
import { blocks, printsAsShown, shell } from '../support/pages.js';
import { root, run, scratch } from '../support/proxy.js';

t.jobs = 2;
t.setTimeout(600_000);
const STARTS_SERVER = /^node (\S+) (\d+) &\n/;

/**
 * Makes a project with these files, and starts the server that the script starts, but on a free
 * port. `adapt` puts that port into a page's code, and `type` runs a page's commands.
 */
async function project(t, script, files) {
  const cwd = scratch(files);
  symlinkSync(join(root, 'examples'), join(cwd, 'examples'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/faultline'));
  const [, file, shownPort] = STARTS_SERVER.exec(script);
  const server = spawn(process.execPath, [file, '0'], { cwd });
  t.teardown(() => server.kill());
  const [, port] = /:(\d+)/.exec(await collect(server.stdout).until('\n'));
  const adapt = (code) => code.replace(STARTS_SERVER, '').replaceAll(`:${shownPort}`, `:${port}`);
  return { cwd, adapt, type: (code) => shell(adapt(code), { cwd }) };
}

t.test('a reader finds a bug, keeps it as a test, and fixes it', async (t) => {
  const [client] = blocks('docs/explore.md', 'js');
  const [search] = blocks('docs/explore.md', 'sh');
  const { cwd, adapt, type } = await project(t, search, { 'client.mjs': client });
  const found = await type(search);
  t.equal(found.code, 1);
  printsAsShown(t, found, blocks('docs/explore.md', 'text')[0]);

  const [fix, nodeTest] = blocks('docs/ci.md', 'js');
  const ciStep = blocks('docs/ci.md', 'yml')[0].replace('- run: npx ', '');
  const runNodeTest = () => run(process.execPath, ['--test', 'faults.test.mjs'], { cwd });
  writeFileSync(join(cwd, 'faults.test.mjs'), adapt(nodeTest));
  const failed = await type(blocks('docs/ci.md', 'sh')[0]);
  t.equal(failed.code, 1);
  printsAsShown(t, failed, blocks('docs/ci.md', 'text')[0]);
  t.match(await runNodeTest(), { code: 1, stdout: 'You have undefined charges.' });

  writeFileSync(join(cwd, 'client.mjs'), client.replace('const charges', `${fix}$&`));
  t.match(await type(ciStep), { code: 0, stderr: '1 of 1 verdicts are PASS' });
  t.match(await runNodeTest(), { code: 0 });
});

t.test('the model and MCP examples find their bugs', async (t) => {
  const scripts = blocks('docs/model-clients.md', 'sh');
  const outputs = blocks('docs/model-clients.md', 'text');
  const { type } = await project(t, scripts[0]);
  t.equal(scripts.length, 2);
  for (const [at, script] of scripts.entries()) printsAsShown(t, await type(script), outputs[at]);
});

t.test('the first rule passes a client that retries, and fails one that does not', async (t) => {
  const [script] = blocks('docs/first-rule.md', 'sh');
  const { type } = await project(t, script, {
    'busy.yaml': blocks('docs/first-rule.md', 'yaml')[0],
  });
  printsAsShown(t, await type(script), blocks('docs/first-rule.md', 'text')[0]);
  t.match(await type(script.replace(' --retry 1', '')), { code: 1, stderr: /FAIL[^]*never came/ });
  t.match(await type('faultline check busy.yaml'), { code: 0 });
});
