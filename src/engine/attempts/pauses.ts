import type { Journal } from '../../capture/journal.js';

const TICK_MS = 50;
/** A longer gap between two ticks is a pause. */
const PAUSE_MS = 150;
/** How long after a pause the proxy may still be working through what arrived in it. */
const CATCH_UP_MS = 100;

/**
 * Detects when the proxy's own event loop was stalled. Times recorded just after a stall are too late,
 * and a verdict on timing has to allow for that.
 */
export class Pauses {
  #lastTick: number;
  #latest = { from: 0, to: -Infinity };
  #timer = setInterval(() => this.#tick(), TICK_MS).unref();

  constructor(private readonly journal: Journal) {
    this.#lastTick = journal.now();
  }

  /** The time by which everything that arrived during the latest pause has been processed. */
  get caughtUpAt(): number {
    this.#tick();
    return this.#latest.to + CATCH_UP_MS;
  }

  /**
   * How long ago something that we see now may really have happened. Undefined if there was no recent
   * pause.
   */
  lateness(): number | undefined {
    const { caughtUpAt } = this;
    const now = this.#lastTick;
    return now > caughtUpAt ? undefined : Math.ceil(now - this.#latest.from);
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const [before, now] = [this.#lastTick, this.journal.now()];
    this.#lastTick = now;
    if (now - before <= PAUSE_MS) return;
    const followsOn = before <= this.#latest.to + CATCH_UP_MS;
    this.#latest = { from: followsOn ? this.#latest.from : before, to: now };
  }
}
