import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ControlClient, start } from '../../dist/index.js';
import { collect, t3 } from './clients.js';
import { mockOpenCode } from './servers.js';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const main = join(root, 'dist/cli/main.js');

/**
 * Returns `spawn` arguments for a command. Under `npx tap`, every child inherits tap's loaders and
 * signal handlers through NODE_OPTIONS, so this runs the command through `env`, which resets it.
 */
export function unhooked(command, { NODE_OPTIONS = '' } = {}) {
  return ['env', [`NODE_OPTIONS=${NODE_OPTIONS}`, ...command]];
}

const scratchRoot = mkdtempSync(join(tmpdir(), 'faultline-test-'));
process.on('exit', () => rmSync(scratchRoot, { recursive: true, force: true }));

/** Makes a temporary folder that holds these files. It is removed when the test file exits. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(scratchRoot, 'x'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

export function captureFile(directory) {
  return join(
    directory,
    readdirSync(directory).find((name) => name.endsWith('.ndjson')),
  );
}

/** Reads a capture's records, or only those of one type. A half-written last line is left out. */
export function recordsOf(directory, type) {
  const lines = readFileSync(captureFile(directory), 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line)).filter((record) => !type || record.type === type);
}

export function manifestOf(directory) {
  return JSON.parse(readFileSync(join(directory, 'manifest.json'), 'utf8'));
}

function withHelpers(proxy) {
  return Object.assign(proxy, {
    records: (type) => recordsOf(proxy.capture, type),
    wait: (query) => proxy.client.wait({ after: 0, ...query }),
    t3: (directory, session) => t3(proxy.proxy, directory, session),
    async api(method, path, body, headers) {
      const text = typeof body === 'string' ? body : JSON.stringify(body);
      const reply = await fetch(proxy.control + path, { method, body: text, headers });
      const answer = await reply.text();
      const isJson = reply.headers.get('content-type').startsWith('application/json');
      return { status: reply.status, text: answer, json: isJson ? JSON.parse(answer) : undefined };
    },
    /** Defines a rule and arms it for all traffic. */
    async arm(rule) {
      const { status, text } = await proxy.api('POST', '/rules', { id: 'r', armed: true, ...rule });
      if (status !== 201) throw new Error(text);
    },
  });
}

/** Starts the proxy in this process, on free ports. It closes when the test ends. */
export async function proxyTo(t, upstream, options = {}) {
  const proxy = await start({
    upstream: upstream?.url,
    listen: 0,
    control: 0,
    captures: scratch(),
    onWarning() {},
    ...options,
  });
  t.teardown(() => proxy.close());
  return withHelpers(proxy);
}

export async function proxyToMock(t, options) {
  const upstream = await mockOpenCode(t);
  return { upstream, proxy: await proxyTo(t, upstream, options) };
}

/** Runs a program and never rejects. An `isolated` one gets only the variables in `env`. */
export function run(command, args, { isolated, ...options } = {}) {
  return new Promise((resolve) => {
    const settings = {
      maxBuffer: 1 << 28,
      ...options,
      env: { ...(!isolated && process.env), ...options.env },
    };
    const child = execFile(
      ...unhooked([command, ...args], options.env),
      settings,
      (error, stdout, stderr) =>
        resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.end();
  });
}

export function cli(args, options) {
  return run(process.execPath, [main, ...args], options);
}

/** Starts the proxy as a child process. `prefix` is a command to run it under. */
export async function spawnProxy(t, args, { env, prefix = [], command = 'serve' } = {}) {
  const defaults = { FAULTLINE_LISTEN: '0', FAULTLINE_CONTROL: '0', FAULTLINE_CAPTURES: scratch() };
  const line = unhooked([...prefix, process.execPath, main, command, ...args], env);
  const child = spawn(...line, { env: { ...process.env, ...defaults, ...env } });
  const exited = once(child, 'exit').then(([code, signal]) => code ?? signal);
  t.teardown(() => child.kill('SIGKILL'));
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const ready = await Promise.race([stdout.until('\n'), stderr.closed]);
  if (!ready) throw new Error(`the proxy did not start: ${stderr.text}`);
  const addresses = JSON.parse(ready);
  const client = new ControlClient(addresses.control, { token: env?.FAULTLINE_TOKEN });
  const stop = (signal = 'SIGTERM') => (child.kill(signal), exited);
  return withHelpers({ ...addresses, child, client, stdout, stderr, exited, stop });
}
