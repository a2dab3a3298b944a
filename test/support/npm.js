import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { collect } from './clients.js';
import { manifestOf, scratch, unhooked } from './proxy.js';

/** Runs `npm start` and signals npm alone, as a supervisor does. */
export async function stopsCleanly(t, signal, { cwd, env }) {
  const args = ['--listen', '0', '--control', '0', '--captures', scratch()];
  const npm = spawn(...unhooked(['npm', 'start', '--silent', '--', ...args]), {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: true,
  });
  const stdout = collect(npm.stdout);
  t.teardown(() => stdout.ended || process.kill(-npm.pid, 'SIGKILL'));
  const { capture } = JSON.parse(await stdout.until('\n'));
  npm.kill(signal);
  const [code] = await once(npm, 'exit');
  t.strictSame([code, manifestOf(capture).complete], [0, true], `${signal} finishes the capture`);
  if (code === 0) await stdout.closed;
}
