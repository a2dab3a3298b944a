import type { RecordedExchange } from './one-attempt.js';

/**
 * An exchange is 'passed' if the client skipped it, and 'ahead' if the client has yet to reach it.
 */
export type Availability = 'used' | 'passed' | 'ahead';

/**
 * The recorded exchanges that could answer one request. Used ones are dropped, so they are not
 * scanned again.
 */
export class CandidateQueue {
  /** In reverse order, so that `pop` gives the earliest. */
  #ahead: RecordedExchange[];
  #passed: RecordedExchange[] = [];
  #firstPassed = 0;

  constructor(inOrder: readonly RecordedExchange[]) {
    this.#ahead = inOrder.toReversed();
  }

  /**
   * The first few exchanges that are ahead of the client or, if there are none, the first that it
   * skipped.
   */
  peek(
    most: number,
    availability: (exchange: RecordedExchange) => Availability,
  ): RecordedExchange[] {
    const found: RecordedExchange[] = [];
    while (found.length < most) {
      const next = this.#ahead.pop();
      if (!next) break;
      const state = availability(next);
      if (state === 'ahead') found.push(next);
      if (state === 'passed') this.#passed.push(next);
    }
    this.#ahead.push(...found.toReversed());
    if (found.length > 0) return found;
    for (; this.#firstPassed < this.#passed.length; this.#firstPassed++) {
      const passed = this.#passed[this.#firstPassed] as RecordedExchange;
      if (availability(passed) !== 'used') return [passed];
    }
    return [];
  }
}
