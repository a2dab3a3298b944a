import { limits } from '../model/limits.js';
import { Collector, tooLarge } from './content.js';
import type { Framer, Piece, WireMessage } from './framing.js';
import { readMessage } from './large-content.js';

const CR = 0x0d;
const LF = 0x0a;
const CRLF_LENGTH = 2;

const isSpace = (byte: number): boolean => byte === 0x20 || byte === 0x09;

/**
 * Frames one message per line, as in NDJSON. Lines end in LF or CRLF, and a blank line is a
 * heartbeat.
 */
export class LineFramer implements Framer {
  #line = new Collector(limits.messageBytes + CRLF_LENGTH);

  split(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    for (let start = 0; start < chunk.length;) {
      const lineFeed = chunk.indexOf(LF, start);
      let end = lineFeed < 0 ? chunk.length : lineFeed + 1;
      const bytes = chunk.subarray(start, end);
      this.#line.add(bytes);
      const message = lineFeed < 0 ? undefined : this.#takeLine();
      if (message) pieces.push({ kind: 'message', bytes, message });
      else if (lineFeed < 0) pieces.push({ kind: 'part', bytes });
      else {
        // Any number of empty lines is one heartbeat.
        while (chunk[chunk[end] === CR ? end + 1 : end] === LF) end++;
        pieces.push({ kind: 'heartbeat', bytes: chunk.subarray(start, end) });
      }
      start = end;
    }
    return pieces;
  }

  rest(): Buffer {
    return Buffer.alloc(0);
  }

  lastMessage(): WireMessage | undefined {
    return this.#takeLine();
  }

  encode(payload: Buffer, model?: Omit<WireMessage, 'content'>): Buffer {
    return Buffer.concat([payload, Buffer.from(model?.crlf ? '\r\n' : '\n')]);
  }

  heartbeat(): Buffer {
    return Buffer.from('\n');
  }

  #takeLine(): WireMessage | undefined {
    const line = this.#line.bytes();
    this.#line = new Collector(limits.messageBytes + CRLF_LENGTH);
    const lineEnd = line?.at(-1) !== LF ? 0 : line.at(-2) === CR ? CRLF_LENGTH : 1;
    const payload = line?.subarray(0, line.length - lineEnd);
    if (!payload || payload.length > limits.messageBytes)
      return { content: tooLarge(limits.messageBytes) };
    if (payload.every(isSpace)) return undefined;
    return { content: readMessage(payload), crlf: lineEnd === CRLF_LENGTH };
  }
}
