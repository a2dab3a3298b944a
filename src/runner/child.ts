import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { errorFacts, FaultlineError } from '../model/errors.js';

/** An executable and its arguments. */
export type Command = readonly [string, ...string[]];

export interface ChildOptions {
  cwd?: string;
  env: NodeJS.ProcessEnv;
  shell?: boolean;
  /** Removes secrets from the output that errors quote. It is given whole lines. */
  censor?: (lines: string) => string;
}

const TAIL_CHARS = 2000;
const GRACE_MS = 2000;
const hasGroups = process.platform !== 'win32';

/** Kills each child that still runs when this process exits. One listener serves any number of them. */
const killers = new Set<() => void>();
const killAll = (): void => killers.forEach((kill) => kill());

function setKillOnExit(kill: () => void, isOn: boolean): void {
  if (isOn) killers.add(kill);
  else killers.delete(kill);
  process.off('exit', killAll);
  if (killers.size > 0) process.on('exit', killAll);
}

/** A child process in its own process group, so that stopping it also stops all that it started. */
export class Child {
  readonly process: ChildProcess;
  /** Resolves when the output has closed, with the reason why the process ended. */
  readonly #ended: Promise<string>;
  readonly #censor: ChildOptions['censor'];
  #tail = '';
  #watch: ((text: string) => void) | undefined;
  readonly #killNow = (): void => this.#kill('SIGKILL');

  constructor(
    readonly command: Command,
    { censor, ...options }: ChildOptions,
  ) {
    this.#censor = censor;
    const [executable, ...args] = command;
    this.process = spawn(executable, args, {
      ...options,
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: hasGroups,
    });
    setKillOnExit(this.#killNow, true);
    for (const output of [this.process.stdout, this.process.stderr]) {
      output?.setEncoding('utf8').on('data', (chunk: string) => {
        const text = this.#tail + chunk;
        this.#watch?.(text);
        this.#tail = text.slice(-TAIL_CHARS);
      });
    }
    this.#ended = new Promise((resolve) => {
      this.process.on('error', (error) => resolve(errorFacts(error).code));
      this.process.on('close', (code, signal) =>
        resolve(signal ? `it was ended by ${signal}` : `it exited with code ${code}`),
      );
    });
  }

  /** The end of what it has printed, on either stream. */
  get tail(): string {
    if (!this.#censor) return this.#tail;
    // Drop a partial first line: without its start, such as `password=`, a secret would be missed.
    const isCut = this.#tail.length === TAIL_CHARS;
    return this.#censor(isCut ? this.#tail.replace(/.*/, '') : this.#tail);
  }

  /** Waits for output that matches `pattern`. On an exit or a timeout, the error quotes the output. */
  ready(pattern: RegExp, timeoutMs: number): Promise<RegExpExecArray> {
    return new Promise<RegExpExecArray>((resolve, reject) => {
      const fail = (cause: string): void => {
        const message = `cannot start ${this.command[0]}: ${cause}\n${this.tail}`;
        reject(new FaultlineError('failed', message.trim()));
      };
      this.#watch = (text) => {
        const found = pattern.exec(text);
        if (found) resolve(found);
      };
      this.#watch(this.#tail);
      setTimeout(() => fail('it did not listen in time'), timeoutMs).unref();
      void this.#ended.then(fail);
    }).finally(() => (this.#watch = undefined));
  }

  /** Waits for the exit and stops any descendants. Returns the code, or undefined if it never started. */
  async finished(): Promise<number | undefined> {
    const { pid, stdout, stderr } = this.process;
    if (pid !== undefined && this.#isRunning) await once(this.process, 'exit');
    await this.stop();
    // A descendant that left the group can hold the pipes open for ever.
    const timer = setTimeout(() => [stdout, stderr].forEach((pipe) => pipe?.destroy()), GRACE_MS);
    await this.#ended;
    clearTimeout(timer);
    return pid === undefined ? undefined : (this.process.exitCode ?? 128);
  }

  /**
   * Waits for the exit, but leaves any descendants running, as a command that restarts a server needs.
   * Returns the code, or undefined if it never started or a signal ended it.
   */
  async exited(): Promise<number | undefined> {
    if (this.process.pid === undefined) return undefined;
    if (this.#isRunning) await once(this.process, 'exit');
    setKillOnExit(this.#killNow, false);
    for (const pipe of [this.process.stdout, this.process.stderr]) (pipe as Socket | null)?.unref();
    return this.process.exitCode ?? undefined;
  }

  /** Returns all the output of a short command, which is killed on a timeout. Call it right away. */
  async result(timeoutMs: number): Promise<{ code?: number; stdout: string; stderr: string }> {
    const printed = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      this.process[name]?.on('data', (chunk: string) => (printed[name] += chunk));
    const timer = setTimeout(this.#killNow, timeoutMs);
    const code = await this.finished();
    clearTimeout(timer);
    return { code, ...printed };
  }

  get #isRunning(): boolean {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  async stop(): Promise<void> {
    if (this.process.pid !== undefined && this.#isRunning) {
      const timer = setTimeout(this.#killNow, GRACE_MS);
      this.#kill('SIGTERM');
      await once(this.process, 'exit');
      clearTimeout(timer);
    }
    this.#killNow();
    setKillOnExit(this.#killNow, false);
  }

  #kill(signal: NodeJS.Signals): void {
    const { pid } = this.process;
    try {
      if (pid !== undefined) process.kill(hasGroups ? -pid : pid, signal);
    } catch {
      // The process has already exited.
    }
  }
}

/** An environment with its own home directory. Only PATH is inherited from the user's. */
export function isolated(home: string): NodeJS.ProcessEnv {
  return { PATH: process.env['PATH'], HOME: home, USERPROFILE: home, TMPDIR: home };
}
