import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { collect, t3 } from './clients.js';
import { manifestOf, scratch, unhooked } from './proxy.js';
import { mockOpenCode } from './servers.js';

/** Variables that let npm answer from its cache, and skip the requests that no test needs. */
export const QUICK_NPM = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

/** Asserts that an installed `faultline` finds its shipped rules and the timeline's script. */
export async function installedCommandServes(t, bin) {
  const upstream = await mockOpenCode(t);
  const args = ['serve', '--listen', '0', '--control', '0', '--upstream', upstream.url];
  const child = spawn(bin, args, { cwd: scratch() });
  t.teardown(() => child.kill());
  const { proxy, control } = JSON.parse(await collect(child.stdout).until('\n'));
  await fetch(`${control}/rules/fail-s1/arm`, { method: 'POST' });
  t.equal((await t3(proxy).skills()).status, 503);
  const page = await (await fetch(control)).text();
  t.ok(page.includes('document.getElementById('), 'the timeline has its script');
}

/** Asserts that `npm start` finishes its capture when only npm gets the signal, as from a supervisor. */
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
