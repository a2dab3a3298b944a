import type { FaultTag } from '../wire/http.js';

/** A backlog arrives as fast as we read it. A sender that is slower than this has no backlog left. */
const CAUGHT_UP = { bytes: 32 * 1024, ms: 100 };

/** A fault that makes other messages late, and the tag that they get for it. */
export interface Cause {
  tag: FaultTag;
  line: number;
}

/**
 * Tracks the data that piles up at the sender while a fault keeps us from reading. We cannot see that
 * data, but all of it arrives late and must be tagged. Nothing marks where it ends, so we take it to
 * have ended when the sender slows down again.
 */
export class Backlog {
  cause: Cause | undefined;
  #timer: NodeJS.Timeout | undefined;
  #bytes = 0;

  constructor(private readonly isSenderPaused: () => boolean) {}

  grow(cause: Cause): void {
    this.clear();
    this.cause = cause;
  }

  /** The fault is over, and the backlog starts to arrive. */
  drain(): void {
    if (!this.cause || this.#timer) return;
    this.#bytes = 0;
    const timer = setTimeout(() => {
      // If this process was stalled, data may be waiting in a socket. Let that be read first.
      setImmediate(() => {
        if (this.#timer !== timer) return;
        if (this.isSenderPaused()) this.#restart();
        else this.clear();
      });
    }, CAUGHT_UP.ms);
    this.#timer = timer;
  }

  saw(bytes: number): void {
    this.#bytes += bytes;
    if (this.#timer && this.#bytes >= CAUGHT_UP.bytes) this.#restart();
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.cause = undefined;
  }

  #restart(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.drain();
  }
}
