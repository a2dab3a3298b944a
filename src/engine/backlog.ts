import type { FaultTag } from '../wire/http.js';

/** A backlog arrives as fast as it is read, so a sender that is slower than this has none left. */
const CAUGHT_UP = { bytes: 32 * 1024, ms: 100 };

/** A fault that makes other messages late, and the tag that they get for it. */
export interface Cause {
  tag: FaultTag;
  line: number;
}

/**
 * What a fault has dammed up on the sender's side, where the proxy cannot see it. All of it comes
 * late, and nothing marks its end but that the rush is over.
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

  /** The fault is over, and what it dammed up starts to come. */
  drain(): void {
    if (!this.cause || this.#timer) return;
    this.#bytes = 0;
    const timer = setTimeout(() => {
      // After a pause of this process, what waits in a socket is read first.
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
