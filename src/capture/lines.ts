import { createReadStream } from 'node:fs';
import { FaultlineError } from '../model/errors.js';
import { formatBytes, limits } from '../model/limits.js';
import type { FilePosition } from './line-index.js';

export interface Line {
  number: number;
  text: string;
  /** False for a last line with no line break. */
  finished: boolean;
  /**
   * The bytes of a line that spans several reads. Its `text` is decoded only when it is first used.
   */
  pieces?: Buffer[];
}

function longLine(number: number, pieces: Buffer[]): Line {
  let text: string | undefined;
  return {
    number,
    pieces,
    finished: true,
    get text() {
      return (text ??= Buffer.concat(pieces).toString());
    },
  };
}

interface LineOptions {
  from?: FilePosition;
  /** The byte offset to stop at. */
  to?: number;
  onChunk?: (chunk: Buffer) => void;
}

/**
 * Streams a file's lines, in one batch per read. Only LF ends a line, so numbers agree with `sed`.
 */
export async function* readLines(file: string, options: LineOptions = {}): AsyncGenerator<Line[]> {
  const { from = { lines: 0, offset: 0 }, to = Infinity, onChunk } = options;
  if (from.offset >= to) return;
  let number = from.lines;
  let carried: Buffer[] = [];
  let carriedBytes = 0;
  const stream: AsyncIterable<Buffer> = createReadStream(file, { start: from.offset, end: to - 1 });
  for await (const chunk of stream) {
    onChunk?.(chunk);
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      lines.push(
        carriedBytes === 0
          ? { number: ++number, text: chunk.toString('utf8', start, end), finished: true }
          : longLine(++number, [...carried, chunk.subarray(0, end)]),
      );
      [start, carried, carriedBytes] = [end + 1, [], 0];
    }
    carried.push(chunk.subarray(start));
    carriedBytes += chunk.length - start;
    if (carriedBytes > limits.captureLineBytes) {
      const limit = formatBytes(limits.captureLineBytes);
      throw new FaultlineError('failed', `${file}:${number + 1}: a line is limited to ${limit}`);
    }
    yield lines;
  }
  if (carriedBytes > 0) {
    yield [{ number: number + 1, text: Buffer.concat(carried).toString(), finished: false }];
  }
}
