// Starts and measures the benchmark's child processes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const MAIN = here('../dist/cli/main.js');
const READY_MS = 60_000;

async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function waitForPort(port) {
  for (const deadline = Date.now() + READY_MS; Date.now() < deadline; await sleep(5)) {
    const socket = net.connect(port, '127.0.0.1');
    const isOpen = await once(socket, 'connect').then(
      () => true,
      () => false,
    );
    socket.destroy();
    if (isOpen) return;
  }
  throw new Error(`nothing listens on port ${port}`);
}

const children = new Set();
// This listener goes first, so that the children are gone before their folders are removed.
process.prependListener('exit', () => children.forEach((started) => started.kill('SIGKILL')));

/** Starts a child that ends with this process. `trusted` is the file of a certificate to trust. */
export function child([program, ...args], stdio = 'ignore', trusted) {
  // An inherited NODE_EXTRA_CA_CERTS is dropped, because reading it slows every Node program's start.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: trusted };
  const started = spawn(program, args.map(String), { stdio, env });
  children.add(started.once('exit', () => children.delete(started)));
  return started;
}

/** Waits for the line of JSON that a child prints once it is ready. */
export async function readyLine(started) {
  const exited = once(started, 'exit').then(() => []);
  const [line] = await Promise.race([once(started.stdout, 'data'), exited]);
  if (!line) throw new Error(`${started.spawnargs.join(' ')} exited before it was ready`);
  return JSON.parse(line);
}

/**
 * Starts a proxy in one of the setups of subjects.js. `place` gives its upstream and its folder.
 * `readyMs` is the time from the spawn until it accepts connections.
 */
export async function launch(setup, place) {
  const port = await freePort();
  const command = setup.command({ ...place, port });
  const started = performance.now();
  const stdout = setup.prepare ? 'pipe' : 'ignore';
  const running = child(command, ['ignore', stdout, 'ignore'], place.trusted);
  const exited = once(running, 'exit');
  const ready = setup.prepare ? await readyLine(running) : await waitForPort(port);
  const readyMs = performance.now() - started;
  await setup.prepare?.(ready);
  return {
    port: ready?.forward ? Number(new URL(ready.forward).port) : port,
    control: ready?.control,
    pid: running.pid,
    readyMs,
    stop: () => (running.kill('SIGKILL'), exited),
  };
}

/** A process's memory in MB, from Linux's /proc. `VmHWM` is the peak, and `VmRSS` the present size. */
export function memoryOf(pid, field) {
  const file = `/proc/${pid}/status`;
  return existsSync(file)
    ? (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(file, 'utf8'))?.[1]) * 1024) / 1e6
    : NaN;
}
