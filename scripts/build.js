// Compiles src/ to dist/, installing dependencies first on a fresh clone.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const compiler = 'node_modules/typescript/bin/tsc';

function run(command, args) {
  // Stdout belongs to the command that follows the build.
  const shell = command === 'npm' && process.platform === 'win32';
  const { status } = spawnSync(command, args, { stdio: ['ignore', 2, 2], shell });
  if (status !== 0) process.exit(status ?? 1);
}

if (!existsSync(compiler)) {
  // The flags undo what an outer `npm install -g` or `npm pack --dry-run` passes down.
  const local = ['--global=false', '--dry-run=false', '--include=dev'];
  run('npm', ['ci', ...local, '--ignore-scripts', '--no-audit', '--no-fund']);
}
const scriptShell = 'node_modules/.bin/sh';
if (process.platform !== 'win32' && !existsSync(scriptShell))
  symlinkSync('../../scripts/sh', scriptShell);
run(process.execPath, [compiler]);
await import('./bundle.js');
chmodSync('dist/cli/main.js', 0o755);
