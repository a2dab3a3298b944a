import type { Readable } from 'node:stream';

/** With this much unread, stderr's reader has stopped, and buffering more would only use up memory. */
const MAX_UNREAD_BYTES = 1 << 20;

let isMidLine = false;

/** Writes without waiting for the reader. Returns false if the text was dropped. */
export function writeStderr(text: string): boolean {
  if (process.stderr.writableLength > MAX_UNREAD_BYTES) return false;
  process.stderr.write(isMidLine ? `\n${text}` : text);
  isMidLine = false;
  return true;
}

/** Passes on another program's stderr unchanged. Our own messages still start on a new line. */
export function shareStderr(other: Readable): void {
  other.on('data', (chunk: Buffer) => (isMidLine = chunk.at(-1) !== 0x0a));
  other.pipe(process.stderr, { end: false });
}

const ignore = (): void => undefined;

/** Keeps the process from crashing when the reader of this stream goes away. */
export function surviveClosing(stream: NodeJS.WriteStream): void {
  stream.off('error', ignore).on('error', ignore);
}
