/**
 * The parser understands only as much of a reply as it needs to find the reply's end, and reads that as
 * curl does. Everything else in a head is passed on as it came, so the client decides what it accepts.
 */
import { limits } from '../../../model/limits.js';
import {
  contentLength,
  headerTokens,
  headerValue,
  type RawHeaders,
} from '../../../wire/headers.js';
import { isBodyless, type ReplyHead } from '../../../wire/http.js';

const LINE_FEED = 10;
const STATUS_LINE = /^HTTP\/(\d(?:\.\d)?) +([1-9]\d\d)(?!\d)[\t ]?([^\0]*)$/i;
const CONTINUED_FIELD = /^[\t ]/;
const CHUNK_SIZE = /^[\da-f]+/i;
const LENGTH = /^\+?\d/;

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

/** Reads one HTTP/1 reply, and any interim heads before it, in time linear in its length. */
export class ReplyParser {
  readonly trailers: RawHeaders = [];

  #expecting: Expecting = 'status';
  #head: ReplyHead = { status: 0, headers: [] };
  #line = '';
  /** The whole lines of the head that is being read. */
  #headText = '';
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

  /** What has arrived of a head that is not yet complete. */
  get partialHead(): string {
    const isInHead = this.#expecting === 'status' || this.#expecting === 'header';
    return isInHead ? this.#headText + this.#line : '';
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
    if (this.#expecting === 'status' || this.#expecting === 'header') this.#headText += `${line}\n`;
    // A carriage return inside a line becomes a space (RFC 9112, 2.2), so it cannot start a new header.
    this.#takeLine((line.endsWith('\r') ? line.slice(0, -1) : line).replaceAll('\r', ' '));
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
    const colon = line.indexOf(':');
    const isContinued = fields.length > 0 && CONTINUED_FIELD.test(line);
    if (line.includes('\0') || (colon < 0 && !isContinued))
      throw new InvalidReply('a header is malformed');
    if (isContinued) fields.push(`${fields.pop()} ${fieldValue(line, 0)}`);
    else fields.push(line.slice(0, colon), fieldValue(line, colon + 1));
  }

  #takeChunkSize(line: string): void {
    const size = Number.parseInt(CHUNK_SIZE.exec(line)?.[0] ?? '', 16);
    if (!Number.isSafeInteger(size)) throw new InvalidReply('a chunk has no valid size');
    this.#expect(size === 0 ? 'trailer' : 'chunk', size);
  }

  #endHead(): void {
    const head = this.#head;
    this.#headText = '';
    this.#lineBytes = 0;
    if (head.status < 200 && head.status !== 101) {
      this.#expecting = 'status';
      return this.parts.interim(head);
    }
    if (head.status === 101) this.#expect('close', Infinity);
    else if (isBodyless(this.method, head.status)) this.#expect('nothing', 0);
    else this.#expectBody(head.headers);
    this.parts.head(head);
  }

  #expectBody(headers: RawHeaders): void {
    const length = contentLength(headers);
    if (length !== undefined) this.#expect(length === 0 ? 'nothing' : 'body', length);
    else if (headerTokens(headers, 'transfer-encoding').includes('chunked'))
      this.#expect('chunk-size', 0);
    else if (LENGTH.test(headerValue(headers, 'content-length') ?? '0'))
      this.#expect('close', Infinity);
    else throw new InvalidReply('its Content-Length is not a number');
  }

  #expect(next: Expecting, bytes: number): void {
    this.#expecting = next;
    this.#remaining = bytes;
  }
}
