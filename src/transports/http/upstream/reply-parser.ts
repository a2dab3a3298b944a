import { limits } from '../../../model/limits.js';
import { headerTokens, headerValue, type RawHeaders } from '../../../wire/headers.js';
import { isBodyless, type ReplyHead } from '../../../wire/http.js';

const LINE_FEED = 10;
const STATUS_LINE = /^HTTP\/(1\.[01]) ([1-9]\d\d)(?: ([^\0\r]*))?$/;
const FIELD = /^[\w!#$%&'*+.^`|~-]+:[^\0\r]*$/;
const CONTINUED_FIELD = /^[\t ][^\0\r]*$/;
const CHUNK_SIZE = /^([\da-f]{1,64})[\t ]*(?:;|$)/i;

export class InvalidReply extends Error {
  readonly code = 'INVALID_REPLY';
}

export interface ReplyParts {
  interim(head: ReplyHead): void;
  head(head: ReplyHead): void;
  data(chunk: Buffer): void;
}

type Expecting =
  | 'status'
  | 'header'
  | 'body'
  | 'chunk-size'
  | 'chunk'
  | 'chunk-end'
  | 'trailer'
  | 'close'
  | 'nothing';

/**
 * Trims spaces and tabs only. `trim` would also remove 0xA0, which can be a byte of a UTF-8 character.
 */
function fieldValue(line: string, from: number): string {
  let to = line.length;
  while (line[from] === ' ' || line[from] === '\t') from++;
  while (to > from && (line[to - 1] === ' ' || line[to - 1] === '\t')) to--;
  return line.slice(from, to);
}

function declaredLength(value: string): number {
  if (/^\d{1,15}$/.test(value)) return Number(value);
  const [first = '', ...repeats] = value.split(', ');
  if (repeats.length > 0 && repeats.every((other) => other === first)) return declaredLength(first);
  throw new InvalidReply('its Content-Length is not one number');
}

/** Reads one HTTP/1 reply, and any interim heads before it, in time linear in its length. */
export class ReplyParser {
  readonly trailers: RawHeaders = [];

  #expecting: Expecting = 'status';
  #head: ReplyHead = { status: 0, headers: [] };
  #line = '';
  /** The bytes read as lines since the last head or body data. It enforces the limit on headers. */
  #lineBytes = 0;
  #remaining = 0;

  constructor(
    private readonly method: string,
    private readonly parts: ReplyParts,
  ) {}

  get isComplete(): boolean {
    return this.#expecting === 'nothing';
  }

  get endsByClosing(): boolean {
    return this.#expecting === 'close';
  }

  /** Returns how many of the bytes belonged to the reply. */
  push(bytes: Buffer): number {
    let at = 0;
    while (at < bytes.length && !this.isComplete) {
      const isData = this.#remaining > 0;
      at = isData ? this.#readData(bytes, at) : this.#readLine(bytes, at);
    }
    return at;
  }

  #readData(bytes: Buffer, from: number): number {
    const to = Math.min(bytes.length, from + this.#remaining);
    this.#remaining -= to - from;
    this.#lineBytes = 0;
    if (this.#remaining === 0)
      this.#expecting = this.#expecting === 'chunk' ? 'chunk-end' : 'nothing';
    this.parts.data(bytes.subarray(from, to));
    return to;
  }

  #readLine(bytes: Buffer, from: number): number {
    const feed = bytes.indexOf(LINE_FEED, from);
    const to = feed < 0 ? bytes.length : feed;
    this.#lineBytes += to - from + 1;
    if (this.#lineBytes > limits.headerBytes) throw new InvalidReply('its headers are too long');
    const line = this.#line + bytes.toString('latin1', from, to);
    this.#line = feed < 0 ? line : '';
    if (feed < 0) return to;
    this.#takeLine(line.endsWith('\r') ? line.slice(0, -1) : line);
    return to + 1;
  }

  #takeLine(line: string): void {
    switch (this.#expecting) {
      case 'status':
        return line ? this.#takeStatus(line) : undefined;
      case 'header':
        return line ? this.#takeField(line, this.#head.headers) : this.#endHead();
      case 'chunk-size':
        return this.#takeChunkSize(line);
      case 'chunk-end':
        if (line) throw new InvalidReply('a chunk is longer than it says');
        this.#expecting = 'chunk-size';
        return;
      default:
        if (line) this.#takeField(line, this.trailers);
        else this.#expecting = 'nothing';
    }
  }

  #takeStatus(line: string): void {
    const [, version, status, statusText = ''] = STATUS_LINE.exec(line) ?? [];
    if (!status) throw new InvalidReply('it does not begin with an HTTP/1 status line');
    this.#head = { version, status: Number(status), statusText, headers: [] };
    this.#expecting = 'header';
  }

  #takeField(line: string, fields: RawHeaders): void {
    if (FIELD.test(line)) {
      const colon = line.indexOf(':');
      fields.push(line.slice(0, colon), fieldValue(line, colon + 1));
    } else if (fields.length > 0 && CONTINUED_FIELD.test(line)) {
      fields.push(`${fields.pop()} ${fieldValue(line, 0)}`);
    } else throw new InvalidReply('a header is malformed');
  }

  #takeChunkSize(line: string): void {
    const size = Number.parseInt(CHUNK_SIZE.exec(line)?.[1] ?? '', 16);
    if (!Number.isSafeInteger(size)) throw new InvalidReply('a chunk has no valid size');
    this.#expect(size === 0 ? 'trailer' : 'chunk', size);
  }

  #endHead(): void {
    const head = this.#head;
    this.#lineBytes = 0;
    if (head.status < 200 && head.status !== 101) {
      this.#expecting = 'status';
      return this.parts.interim(head);
    }
    const length = headerValue(head.headers, 'content-length');
    const coding = headerTokens(head.headers, 'transfer-encoding').at(-1);
    if (head.status === 101) this.#expect('close', Infinity);
    else if (isBodyless(this.method, head.status)) this.#expect('nothing', 0);
    else if (length !== undefined) {
      if (coding) throw new InvalidReply('it has both Content-Length and Transfer-Encoding');
      const size = declaredLength(length);
      this.#expect(size === 0 ? 'nothing' : 'body', size);
    } else if (coding === 'chunked') this.#expect('chunk-size', 0);
    else this.#expect('close', Infinity);
    this.parts.head(head);
  }

  #expect(next: Expecting, bytes: number): void {
    this.#expecting = next;
    this.#remaining = bytes;
  }
}
