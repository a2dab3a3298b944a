// What users' programs rely on. Each pin is a file under test/pinned, so a change is a visible diff.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import * as faultline from '../dist/index.js';
import { describeExports } from './support/exported-types.js';
import { matchesPin, reviewableJson } from './support/pins.js';
import { cli, proxyTo, root } from './support/proxy.js';

t.test('the exports and their types', async (t) => {
  matchesPin(t, 'exports.txt', `${Object.keys(faultline).join(', ')}\n\n${describeExports()}`);
});

t.test('the help of every command', async (t) => {
  const { stdout } = await cli(['--help']);
  const commands = [...stdout.matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(([, name]) => name);
  const pages = await Promise.all(commands.map((name) => cli([name, '--help'])));
  matchesPin(t, 'help.txt', [stdout, ...pages.map((page) => page.stdout)].join('\n'));
});

t.test('the OpenAPI document', async (t) => {
  const proxy = await proxyTo(t);
  const { json } = await proxy.api('GET', '/openapi.json');
  matchesPin(
    t,
    'openapi.json',
    reviewableJson({ ...json, info: { ...json.info, version: 'any' } }),
  );
});

t.test('the JSON Schemas', async (t) => {
  for (const name of ['rules', 'record', 'manifest']) {
    const { stdout } = await cli(['schema', name]);
    matchesPin(t, `${name}.schema.json`, reviewableJson(JSON.parse(stdout)));
  }
});

t.test('the error codes of the control API and the command line', async (t) => {
  const codes = [
    'invalid',
    'unauthorized',
    'forbidden',
    'not-found',
    'timeout',
    'conflict',
    'too-large',
    'failed',
  ];
  const rows = codes.map((code) => {
    const { status, exitCode } = new faultline.FaultlineError(code, '');
    return `${code}: HTTP ${status}, exit ${exitCode}\n`;
  });
  matchesPin(t, 'error-codes.txt', rows.join(''));
});

t.test('the verdicts and reports of the sample captures', async (t) => {
  const cwd = join(root, 'test/samples');
  const captures = readdirSync(cwd, { recursive: true })
    .filter((path) => path.endsWith('manifest.json'))
    .map((path) => join(path, '..'));
  t.ok(captures.length > 2);
  for (const capture of captures) {
    for (const format of ['json', 'md']) {
      const { stdout } = await cli(['report', capture, '--format', format], { cwd });
      matchesPin(t, `reports/${capture}.${format}`, stdout.replaceAll(`${cwd}/`, ''));
    }
  }
});
