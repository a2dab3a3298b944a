import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import type { Logger } from 'pino';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { printable } from '../model/text.js';
import { surviveClosing, writeStderr } from '../daemon/stderr.js';

const EXIT_GRACE_MS = 250;
const WARNING = 'faultline: warning: ';

/** The real one, saved before `process-guard.ts` can replace it. */
const exit = process.exit.bind(process);

/** Returns to the start of the line, and erases it. */
const CLEAR_LINE = '\r\x1b[K';

let log: Logger | undefined;
let status = '';

export function surviveClosedOutput(): void {
  [process.stdout, process.stderr].forEach(surviveClosing);
}

/** Sends all later messages to this JSON log, in place of plain text. */
export function useLogger(logger: Logger): void {
  log = logger;
}

export function isLogging(): boolean {
  return log !== undefined;
}

export function canShowStatus(): boolean {
  return process.stderr.isTTY && process.env['TERM'] !== 'dumb' && !log;
}

/** Keeps one line, such as a progress bar, below all later messages. An empty text removes it. */
export function showStatus(text: string): void {
  if (!status && !text) return;
  // A line that wrapped could not be erased.
  status = text.slice(0, (process.stderr.columns || 80) - 1);
  writeStderr(CLEAR_LINE + status);
}

/** Prints a message on stderr. If the JSON log is on, `inLog` is logged in place of the text. */
export function say(text: string, inLog?: { msg: string; [field: string]: unknown }): void {
  if (!log)
    writeStderr(`${status && CLEAR_LINE}${text.split('\n').map(printable).join('\n')}\n${status}`);
  else if (text.startsWith(WARNING)) log.warn(text.slice(WARNING.length));
  else log.info(inLog ?? { msg: text.trim() });
}

export function warn(message: string): void {
  say(WARNING + message);
}

/** Prints an error, whatever the log level. */
export function complain(message: string, prefix = 'faultline: '): void {
  if (log) log[log.isLevelEnabled('error') ? 'error' : 'fatal'](message);
  else say(message.replace(/^/gm, prefix));
}

/** Writes to a file, or else to stdout. It is no error if the reader stops early, as `head` does. */
export async function output(
  chunks: AsyncIterable<string> | Iterable<string>,
  file?: string,
): Promise<void> {
  try {
    if (file !== undefined) return await pipeline(chunks, createWriteStream(file));
    for await (const chunk of chunks) {
      if (process.stdout.errored) throw process.stdout.errored;
      if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
    }
  } catch (error) {
    const { code, message } = errorFacts(error);
    if (error instanceof FaultlineError || !/^E[A-Z]+$/.test(code)) throw error;
    if (code !== 'EPIPE')
      throw new FaultlineError('failed', `cannot write ${file ?? 'stdout'}: ${message}`);
  }
}

/** Calls `stop` on every SIGINT, SIGTERM or SIGHUP, so that a second one cannot cut a clean-up short. */
export function onStopSignal(stop: () => void): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
}

/** Forces an exit shortly, in case a leftover timer or socket keeps the process alive. */
export function exitSoon(): void {
  setTimeout(() => exit(), EXIT_GRACE_MS).unref();
}
