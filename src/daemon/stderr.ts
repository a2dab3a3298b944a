import type { Readable } from 'node:stream';

/** Past this, stderr's reader has stopped reading, and the proxy must not grow for it. */
const MOST_UNREAD = 1 << 20;

let isInAnothersLine = false;

/** Never waits for a reader. False if the text was dropped. */
export function writeStderr(text: string): boolean {
  if (process.stderr.writableLength > MOST_UNREAD) return false;
  process.stderr.write(isInAnothersLine ? `\n${text}` : text);
  isInAnothersLine = false;
  return true;
}

/** Passes another program's stderr on as it is. What is written between still starts a line. */
export function shareStderr(other: Readable): void {
  other.on('data', (chunk: Buffer) => (isInAnothersLine = chunk.at(-1) !== 0x0a));
  other.pipe(process.stderr, { end: false });
}

const ignore = (): void => undefined;

/** A reader that goes away takes nothing down with it. */
export function surviveClosing(stream: NodeJS.WriteStream): void {
  stream.off('error', ignore).on('error', ignore);
}
