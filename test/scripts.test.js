import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { stopsCleanly } from './support/npm.js';
import { root, scratch } from './support/proxy.js';

const { scripts } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));

t.test('every npm script uses only plain words, so it means the same in any shell', async (t) => {
  const commands = Object.values(scripts).flatMap((script) => script.split(' && '));
  const plain = /^(node|tap|tsc|oxlint|prettier)( [\w./-]+)*$/;
  t.strictSame(
    commands.filter((command) => !plain.test(command)),
    [],
  );
});

t.test('a signal to npm start reaches the proxy', async (t) => {
  t.setTimeout(120_000);
  // This copy has no `prestart`, which would rebuild dist/ while other tests use it.
  const cwd = scratch({ 'package.json': JSON.stringify({ scripts: { start: scripts.start } }) });
  mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(join(root, 'dist'), join(cwd, 'dist'));
  symlinkSync(join(root, 'scripts/sh'), join(cwd, 'node_modules/.bin/sh'));
  for (const signal of ['SIGTERM', 'SIGINT']) await stopsCleanly(t, signal, { cwd });
});
