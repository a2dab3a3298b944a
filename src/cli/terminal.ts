import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { printable } from '../model/text.js';

/** Past this, stderr's reader has stopped reading, and the proxy must not grow for it. */
const MOST_UNREAD = 1 << 20;
const EXIT_GRACE_MS = 250;

/** A reader that goes away takes nothing down with it. */
export function surviveClosedOutput(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
}

/** Everything for people goes to stderr. */
export function say(text: string): void {
  if (process.stderr.writableLength > MOST_UNREAD) return;
  process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
}

/** To a file, or to stdout. A reader that has seen enough, such as `head`, is no error. */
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

/** Calls back on the first SIGINT, SIGTERM or SIGHUP, and ignores any more of them. */
export function onStopSignal(stop: () => void): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
}

/** Exits in a moment, if something that has no more to do would keep the process alive. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
}
