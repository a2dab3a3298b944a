import { createReadStream } from 'node:fs';
import { FaultlineError } from '../model/errors.js';
import { formatBytes, limits } from '../model/limits.js';
import type { Mark } from './line-index.js';

export interface Line {
  number: number;
  text: string;
  /** False for a last line with no line break. */
  finished: boolean;
}

interface LineOptions {
  from?: Mark;
  /** The byte offset to stop at. */
  to?: number;
  onChunk?: (chunk: Buffer) => void;
}

/** Streams a file's lines, a batch for each read. Only LF ends a line, as for `sed` and editors. */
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
      const text =
        carriedBytes === 0
          ? chunk.toString('utf8', start, end)
          : Buffer.concat([...carried, chunk.subarray(0, end)]).toString();
      lines.push({ number: ++number, text, finished: true });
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
