// A driver runs in this process, so its mistakes could end the process in the middle of a run, or
// spoil the one line on stdout. This file intercepts them. It changes globals, and so it belongs to
// the command line: the runner only gets a signal, and leaves a library caller's process alone.
import { syncBuiltinESMExports } from 'node:module';
import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { complain, exitSoon, say } from './terminal.js';

/** Thrown in place of exiting, so that the code after `process.exit()` does not run. */
class ExitRefused extends Error {}

/** For example " (at file:///app/driver.js:3:9)", or nothing if the error has no useful stack. */
function locationOf(error: unknown): string {
  const stack = (error instanceof Error && error.stack) || '';
  const location = /^ +at (?:.*\()?((?:file:|\/|[A-Z]:\\).*:\d+:\d+)\)?$/m.exec(stack)?.[1];
  return location ? ` (at ${location})` : '';
}

/** Create one before a driver is loaded. It stays in force until the process exits. */
export class ProcessGuard {
  /** Writes to the real stdout. */
  readonly print = process.stdout.write.bind(process.stdout);
  #crash = new AbortController();
  /** Set once the run is over. */
  #exitCode: number | undefined;
  /** Inside an `uncaughtException` or `exit` listener, a throw would kill the process at once. */
  #canThrow = true;

  constructor(private readonly scrub: (text: string) => string) {
    this.#catchUncaughtErrors();
    this.#refuseExit();
    this.#redirectStdout();
    process.once('beforeExit', () => {
      if (this.#exitCode === undefined)
        this.#fail('the driver waits for a promise that can never settle');
    });
  }

  /** Aborts at the first failure that would have ended the process, with an error for the user. */
  get crash(): AbortSignal {
    return this.#crash.signal;
  }

  /** Exits with this code, whatever timers, sockets or exit listeners the driver has left behind. */
  finish(exitCode: number): void {
    this.#exitCode = exitCode;
    process.on('exit', () => (process.exitCode = this.#exitCode));
    exitSoon();
  }

  #fail(cause: string): void {
    const message = this.scrub(cause);
    if (this.#exitCode === undefined) {
      this.#crash.abort(new FaultlineError('failed', message));
    } else {
      complain(message);
      this.#exitCode ||= 1;
    }
  }

  /** Node reports an unhandled rejection as an uncaught exception, so this covers both. */
  #catchUncaughtErrors(): void {
    // The JSON log has a listener that would exit before the clean-up.
    process.removeAllListeners('uncaughtException').on('uncaughtException', (error: unknown) => {
      this.#canThrow = false;
      queueMicrotask(() => (this.#canThrow = true));
      const driverHasListener = process.listenerCount('uncaughtException') > 1;
      if (error instanceof ExitRefused || driverHasListener) return;
      this.#fail(`uncaught error: ${errorFacts(error).message}${locationOf(error)}`);
    });
  }

  #refuseExit(): void {
    let isExiting = false;
    process.on('exit', () => (isExiting = true));
    process.exit = ((code?: number | string | null): void => {
      if (isExiting) return;
      const message = `the driver called process.exit(${code ?? ''})`;
      this.#fail(message);
      if (this.#canThrow) throw new ExitRefused(message);
    }) as typeof process.exit;
    // This updates `import { exit } from 'node:process'` too.
    syncBuiltinESMExports();
  }

  /** `console.log` writes through `process.stdout`. Only whole lines can be scrubbed or logged. */
  #redirectStdout(): void {
    const decoder = new StringDecoder();
    const show = (lines: string): void => say(this.scrub(stripVTControlCharacters(lines)));
    let partialLine = '';
    process.stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const text = decoder.write(chunk);
      const end = text.lastIndexOf('\n');
      if (end >= 0) show(partialLine + text.slice(0, end));
      partialLine = end >= 0 ? text.slice(end + 1) : partialLine + text;
      const callback = rest.at(-1);
      if (typeof callback === 'function') process.nextTick(callback);
      return true;
    };
    process.on('exit', () => {
      if (partialLine) show(partialLine);
    });
  }
}
