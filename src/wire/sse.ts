import { limits } from '../model/limits.js';
import { Collector, tooLarge } from './content.js';
import type { Framer, Piece, WireMessage } from './framing.js';
import { readMessage } from './large-content.js';

const CR = 0x0d;
const LF = 0x0a;
const COLON = 0x3a;
const DATA = [...Buffer.from('data: ')];
const LINE_BREAK = /\r\n|\r|\n/;
const BOM_LENGTH = 3;
const UTF8_BOM = /^\xef\xbb\xbf/;

/** A fast path that copies nothing, for the usual event with a single `data: ` line. */
function singleDataLine(block: Buffer): Buffer | undefined {
  const end = block.length - 2;
  for (let at = 0; at < DATA.length; at++) if (block[at] !== DATA[at]) return undefined;
  const isOneLine = block.indexOf(LF) === end && block[end + 1] === LF && !block.includes(CR);
  return isOneLine ? block.subarray(DATA.length, end) : undefined;
}

function parseBlock(block: Buffer): WireMessage | undefined {
  const singleLine = singleDataLine(block);
  if (singleLine) return { content: readMessage(singleLine) };
  const data: string[] = [];
  const fields: string[] = [];
  let name: string | undefined;
  // Latin-1 keeps every byte, whether or not the stream is valid UTF-8.
  for (const line of block.toString('latin1').replace(UTF8_BOM, '').split(LINE_BREAK)) {
    if (line === 'data' || line.startsWith('data:')) {
      data.push(line.slice(line[5] === ' ' ? 6 : 5));
    } else if (line !== '' && !line.startsWith(':')) {
      const field = Buffer.from(line, 'latin1').toString();
      fields.push(field);
      if (field.startsWith('event:')) name = field.slice(6).replace(/^ /, '');
    }
  }
  if (data.length === 0) return undefined;
  const content = readMessage(Buffer.from(data.join('\n'), 'latin1'));
  return { content, name, fields: fields.length > 0 ? fields.join('\n') : undefined };
}

/**
 * Finds where server-sent events end, without changing a byte. SSE libraries return events but not
 * their byte ranges, which a proxy needs in order to forward or drop one.
 */
export class SseFramer implements Framer {
  /** The bytes of the current event that came in earlier chunks. */
  #partialEvent: Collector | undefined;
  #unit: 'none' | 'comment' | 'event' = 'none';
  #atLineStart = true;
  /**
   * The last chunk ended in CR, so an LF at the start of the next is the rest of that line break.
   */
  #afterCr = false;
  #isAtStart = true;

  split(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    let at = 0;
    // A byte order mark is a piece of its own. If it stayed on the first event, and that event were
    // duplicated or overtaken, the mark would land mid-stream and corrupt a field name.
    if (this.#isAtStart && UTF8_BOM.test(chunk.toString('latin1', 0, BOM_LENGTH))) {
      start = at = BOM_LENGTH;
      pieces.push({ kind: 'ordered', bytes: chunk.subarray(0, start) });
    }
    this.#isAtStart &&= chunk.length === 0;
    if (this.#afterCr && chunk[0] === LF) {
      at = 1;
      if (this.#unit === 'none')
        pieces.push({ kind: 'ordered', bytes: chunk.subarray(0, ++start) });
    }
    let nextCr = chunk.indexOf(CR, at);
    let nextLf = chunk.indexOf(LF, at);
    while (at < chunk.length) {
      if (nextCr >= 0 && nextCr < at) nextCr = chunk.indexOf(CR, at);
      if (nextLf >= 0 && nextLf < at) nextLf = chunk.indexOf(LF, at);
      const lineEnd = nextCr < 0 || (nextLf >= 0 && nextLf < nextCr) ? nextLf : nextCr;
      const blank = this.#atLineStart && lineEnd === at;
      if (this.#unit === 'none') this.#unit = blank || chunk[at] === COLON ? 'comment' : 'event';
      this.#atLineStart = lineEnd >= 0;
      if (lineEnd < 0) break;
      at = lineEnd + (chunk[lineEnd] === CR && chunk[lineEnd + 1] === LF ? 2 : 1);
      // Any number of blank lines between events is one heartbeat.
      while (this.#unit === 'comment' && (chunk[at] === LF || chunk[at] === CR)) at++;
      if (blank || this.#unit === 'comment') {
        pieces.push(this.#endUnit(chunk.subarray(start, at)));
        start = at;
      }
    }
    if (start < chunk.length) {
      const bytes = chunk.subarray(start);
      if (this.#unit === 'event')
        (this.#partialEvent ??= new Collector(limits.messageBytes)).add(bytes);
      pieces.push({ kind: 'part', bytes });
    }
    if (chunk.length > 0) this.#afterCr = chunk[chunk.length - 1] === CR;
    return pieces;
  }

  rest(): Buffer {
    return Buffer.alloc(0);
  }

  encode(payload: Buffer, model?: Omit<WireMessage, 'content'>): Buffer {
    const lines = payload.toString('latin1').split(LINE_BREAK);
    const data = Buffer.from(`${lines.map((line) => `data: ${line}\n`).join('')}\n`, 'latin1');
    return model?.fields ? Buffer.concat([Buffer.from(`${model.fields}\n`), data]) : data;
  }

  heartbeat(): Buffer {
    return Buffer.from(': heartbeat\n\n');
  }

  withEventName(message: WireMessage, name: string): WireMessage {
    const others = message.fields?.split('\n').filter((field) => !/^event(:|$)/.test(field)) ?? [];
    return { ...message, name, fields: [`event: ${name}`, ...others].join('\n') };
  }

  #endUnit(bytes: Buffer): Piece {
    const unit = this.#unit;
    this.#unit = 'none';
    if (unit === 'comment') return { kind: 'heartbeat', bytes };
    this.#partialEvent?.add(bytes);
    const whole = bytes.length <= limits.messageBytes ? bytes : undefined;
    const block = this.#partialEvent ? this.#partialEvent.bytes() : whole;
    this.#partialEvent = undefined;
    const message = block ? parseBlock(block) : { content: tooLarge(limits.messageBytes) };
    return message ? { kind: 'message', bytes, message } : { kind: 'ordered', bytes };
  }
}
