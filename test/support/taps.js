import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { attach } from '../../dist/transports/stdio/attach.js';
import { tap } from '../../dist/transports/stdio/tap.js';
import { collect } from './clients.js';
import { main, proxyTo, unhooked } from './proxy.js';

/** `faultline stdio` as a client would start it. `send` writes a JSON-RPC line; `lines` gives those that came. */
export function spawnTap(t, args, command, { env, cwd } = {}) {
  const line = unhooked([process.execPath, main, 'stdio', ...args, '--', ...command], env);
  const child = spawn(...line, { env: { ...process.env, ...env }, cwd });
  t.teardown(() => child.kill('SIGKILL'));
  child.stdin.on('error', () => {});
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  return {
    child,
    stdout,
    stderr,
    exited: once(child, 'close').then(([code, signal]) => code ?? signal),
    send: (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`),
    lines: () =>
      stdout.text
        .split('\n')
        .filter(Boolean)
        .map((text) => JSON.parse(text)),
  };
}

/** A proxy, and both ends of a tap in this process. */
export async function wired(t, options) {
  const proxy = await proxyTo(t, undefined, { profile: 'acp', ...options });
  const [client, agent] = [0, 1].map(() => ({ says: new PassThrough(), hears: new PassThrough() }));
  const sockets = await attach(new URL(proxy.control));
  t.teardown(() => Object.values(sockets).forEach((socket) => socket.destroy()));
  tap(sockets, client, agent).outputEnded.then(() => client.hears.end());
  return { proxy, client, agent };
}
