/** Past this, stderr's reader has stopped reading, and the proxy must not grow for it. */
const MOST_UNREAD = 1 << 20;

/** Never waits for a reader. False if the text was dropped. */
export function writeStderr(text: string): boolean {
  if (process.stderr.writableLength > MOST_UNREAD) return false;
  process.stderr.write(text);
  return true;
}

const ignore = (): void => undefined;

/** A reader that goes away takes nothing down with it. */
export function surviveClosing(stream: NodeJS.WriteStream): void {
  stream.off('error', ignore).on('error', ignore);
}
