import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { PassThrough, type Readable, type Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { shareStderr } from '../daemon/stderr.js';
import { attach, type Sockets } from '../transports/stdio/attach.js';
import { tap } from '../transports/stdio/tap.js';
import type { ServeFlags } from './serve.js';
import { complain, isLogging } from './terminal.js';

const PASSED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const;
/** After a signal has ended the agent, how long to wait for output that a rule still holds. */
const LINGER_MS = 1000;
/** The exit code that a shell uses for a command it cannot find. */
const NOT_STARTED = 127;

const KILL_REASONS = {
  reset: 'a rule reset the connection, so the agent was ended',
  'proxy-gone':
    'the proxy went away, so the agent was ended: what cannot be recorded is not forwarded',
};

export interface StdioFlags extends ServeFlags {
  attach?: string;
}

type Agent = ChildProcessByStdio<Writable, Readable, Readable | null>;
type Exit = [code: number | null, signal: NodeJS.Signals | null];

interface ProxyConnection {
  sockets: Sockets;
  close?(): Promise<void>;
}

async function attachToProxy({
  attach: url = '',
  ...others
}: StdioFlags): Promise<ProxyConnection> {
  const unused = Object.keys(others).find((flag) => flag !== 'logLevel');
  if (unused)
    throw new FaultlineError(
      'invalid',
      `--attach: the proxy has its own options, so --${unused} would be ignored`,
    );
  const full = url.includes('://') ? url : `http://${url}`;
  if (!full.startsWith('http://') || !URL.canParse(full))
    throw new FaultlineError(
      'invalid',
      "--attach: expected a control port's URL, such as http://127.0.0.1:4098",
    );
  return { sockets: await attach(new URL(full), process.env['FAULTLINE_TOKEN']?.trim()) };
}

/** Starts a proxy in this process and attaches to it, so that both modes share one code path. */
async function startOwnProxy(flags: ServeFlags): Promise<ProxyConnection> {
  const { recordStdio } = await import('./serve.js');
  const faultline = await recordStdio(flags);
  faultline.closed.catch((error: unknown) => complain(errorFacts(error).message));
  const close = (): Promise<void> => faultline.close().catch(() => undefined);
  return { sockets: await attach(new URL(faultline.control), faultline.token), close };
}

async function startAgent([executable = '', ...args]: string[]): Promise<Agent | undefined> {
  // A pipe becomes blocking when a child inherits it. If nobody read our log, writing to it would
  // then freeze the traffic, so in that case the agent gets a pipe of its own.
  const stderr = isLogging() && !process.stderr.isTTY ? 'pipe' : 'inherit';
  const agent = spawn(executable, args, { stdio: ['pipe', 'pipe', stderr] }) as Agent;
  if (agent.stderr) shareStderr(agent.stderr);
  try {
    await once(agent, 'spawn');
  } catch (error) {
    complain(`cannot start ${executable} (${errorFacts(error).code})`);
    return undefined;
  }
  process.on('exit', () => agent.kill('SIGKILL'));
  return agent;
}

async function passStderrOn(stderr: Readable): Promise<void> {
  if (!stderr.closed) await new Promise((done) => stderr.once('close', done));
  await new Promise((done) => process.stderr.write('', done));
}

/** Relays traffic until the agent exits, and returns how it did. Returns undefined if we killed it. */
async function relay(
  agent: Agent,
  recording: Promise<ProxyConnection> | ProxyConnection,
): Promise<Exit | undefined> {
  const exited = once(agent, 'exit') as Promise<Exit>;
  // Node closes a child's `stdin` when it exits, but a launcher's own child may still be reading that pipe.
  const hears = agent.stdin;
  Object.assign(agent, { stdin: null });
  const signalled = new Promise((resolve) => {
    for (const signal of PASSED_SIGNALS) process.on(signal, () => resolve(agent.kill(signal)));
  });
  // Start reading at once, because Node discards a child's unread output when the child exits.
  const says = agent.stdout
    .pipe(new PassThrough(), { end: false })
    .on('close', () => agent.stdout.destroy());
  agent.stdout.on('close', () => says.end());

  const recorder = await recording;
  const client = { says: process.stdin, hears: process.stdout };
  const { outputEnded, broken } = tap(recorder.sockets, client, { says, hears });
  // Once a write to stdout has failed, its `end` never calls back.
  const clientLeft = once(process.stdout, 'error');
  const passedOn = outputEnded.then(() =>
    Promise.race([clientLeft, new Promise((done) => process.stdout.end(() => done(true)))]),
  );
  const gaveUpWaiting = Promise.all([signalled, exited]).then(() => sleep(LINGER_MS));
  const finished = Promise.race([passedOn, gaveUpWaiting]).then(() => exited);
  const ending = await Promise.race([finished, broken]);
  if (typeof ending === 'string') {
    complain(KILL_REASONS[ending]);
    agent.kill('SIGKILL');
    const flushed = new Promise((done) => process.stdout.write('', done));
    await Promise.all([exited, Promise.race([flushed, sleep(LINGER_MS)])]);
  }
  for (const socket of Object.values(recorder.sockets)) socket.destroy();
  await recorder.close?.();
  if (agent.stderr) await Promise.race([passStderrOn(agent.stderr), sleep(LINGER_MS)]);
  return typeof ending === 'string' ? undefined : ending;
}

export async function stdio(command: string[], flags: StdioFlags): Promise<never> {
  const url = flags.attach ?? (process.env['FAULTLINE_ATTACH']?.trim() || undefined);
  // Attach first, so that a failure starts no agent. A proxy of our own can start alongside the agent.
  const recorder = url === undefined ? undefined : await attachToProxy({ ...flags, attach: url });
  const agent = await startAgent(command);
  if (!agent) return process.exit(NOT_STARTED);
  const [code, signal] = (await relay(agent, recorder ?? startOwnProxy(flags)).catch(
    (error: unknown) => {
      agent.kill('SIGKILL');
      throw error;
    },
  )) ?? [1, null];
  // Removing a signal's last listener restores its default action, even for SIGPIPE, which Node ignores.
  if (signal && signal !== 'SIGKILL')
    process.on(signal, () => undefined).removeAllListeners(signal);
  if (signal) process.kill(process.pid, signal);
  return process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
}
