import type { RealReply } from '../faults/action.js';
import type { ErrorFacts } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { decodeContent, joinChunks, tooLarge, type Content } from '../wire/content.js';
import { bodyCoding, contentLength, type RawHeaders } from '../wire/headers.js';
import { isBodyless, isStream, type Flow, type ReplyHead } from '../wire/http.js';

const BUFFERED_BYTES = 64 * 1024;
/** The transfer rate that `waitedMs` allows for. */
const FAST_TRANSFER_BYTES_PER_MS = 25_000;

export class UpstreamFailure extends Error {
  constructor(readonly facts: ErrorFacts) {
    super(facts.message);
  }
}

/**
 * The upstream's reply in a form that a fault can pull from. Looking ahead consumes nothing, so a fault
 * that gives up can still pass on the whole reply.
 */
export class BufferedReply implements RealReply {
  readonly isStream: boolean;
  readonly isBodyless: boolean;
  trailers: RawHeaders | undefined;
  /** The buffer filled and the upstream was paused, so more data may be waiting on its side. */
  hasOverflowed = false;

  #chunks: Buffer[] = [];
  #size = 0;
  #received = 0;
  #room = BUFFERED_BYTES;
  #ending: 'complete' | Error | undefined;
  #wake: (() => void) | undefined;
  #onTaken: (() => void) | undefined;
  #isTaken = true;
  #unreadable: Content | undefined;
  #beganAt = performance.now();

  constructor(
    readonly head: ReplyHead,
    method: string,
    private readonly upstream: Pick<Flow, 'resume'>,
  ) {
    this.isBodyless = isBodyless(method, head.status);
    this.isStream = isStream(method, head);
  }

  /** The time since the head arrived, less what transferring this many bytes would take anyway. */
  get waitedMs(): number {
    return performance.now() - this.#beganAt - this.#received / FAST_TRANSFER_BYTES_PER_MS;
  }

  /** Whether bytes have arrived that the reader has not finished with. */
  get isBehind(): boolean {
    return !this.#isTaken;
  }

  /** Calls back once the reader has finished with all the bytes that have arrived. */
  whenTaken(onTaken: () => void): void {
    if (this.#isTaken) onTaken();
    else this.#onTaken = onTaken;
  }

  push(chunk: Buffer): boolean {
    this.#isTaken = false;
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    this.#received += chunk.length;
    this.hasOverflowed ||= this.#size > this.#room;
    this.#wake?.();
    return this.#size <= this.#room;
  }

  close(ending: 'complete' | Error): void {
    this.#ending ??= ending;
    this.#wake?.();
  }

  get body(): AsyncIterable<Buffer> {
    return this.#drain();
  }

  async wholeWithin(bytes: number): Promise<Buffer | undefined> {
    if (!this.isBodyless && (contentLength(this.head.headers) ?? 0) > bytes) return undefined;
    this.#room = bytes;
    while (!this.#ending && this.#size <= bytes) await this.#more();
    this.#room = BUFFERED_BYTES;
    return this.#ending === 'complete' && this.#size <= bytes
      ? joinChunks(this.#chunks)
      : undefined;
  }

  /** Reads ahead while `keepsReading` says so, for at most `timeoutMs`. True if the reply ended meanwhile. */
  async endsWithin(
    timeoutMs: number,
    keepsReading: (chunks: Buffer[]) => boolean,
  ): Promise<boolean> {
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.#wake?.();
    }, timeoutMs);
    const givesUp = (): boolean =>
      isLate || this.#size > limits.bodyBytes || !keepsReading(this.#chunks);
    while (!this.#ending && !givesUp()) await this.#more();
    clearTimeout(timer);
    return this.#ending !== undefined;
  }

  /** Makes `source` and `content` report this reason without trying to read the body. */
  markUnreadable(uninspected: string): void {
    this.#unreadable = { uninspected };
  }

  /** Waits for the whole body, and returns its bytes as they were sent, or why it cannot be read. */
  async source(): Promise<Buffer[] | Content> {
    if (this.#unreadable) return this.#unreadable;
    const bytes = await this.wholeWithin(limits.bodyBytes);
    if (bytes) return [bytes];
    return this.#ending instanceof Error
      ? { uninspected: 'cut short' }
      : tooLarge(limits.bodyBytes);
  }

  async content(): Promise<Content> {
    const source = await this.source();
    const coding = bodyCoding(this.head.headers);
    return Array.isArray(source) ? decodeContent(joinChunks(source), coding) : source;
  }

  async *#drain(): AsyncGenerator<Buffer> {
    for (;;) {
      const chunk = this.#chunks.shift();
      this.#size -= chunk?.length ?? 0;
      if (chunk) yield chunk;
      else if (this.#ending === 'complete') return;
      else if (this.#ending) throw this.#ending;
      else await this.#allTaken();
    }
  }

  #allTaken(): Promise<void> {
    this.#isTaken = true;
    this.#onTaken?.();
    this.#onTaken = undefined;
    return this.#more();
  }

  #more(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      this.upstream.resume();
    });
  }
}
