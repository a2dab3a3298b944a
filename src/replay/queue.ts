import type { Recorded } from './one-attempt.js';

export type Standing = 'used' | 'passed' | 'ahead';

/** Recorded exchanges that could answer one request. Each is stepped over only once. */
export class Queue {
  /** The earliest is last. */
  #ahead: Recorded[];
  #passed: Recorded[] = [];
  #firstPassed = 0;

  constructor(inOrder: readonly Recorded[]) {
    this.#ahead = inOrder.toReversed();
  }

  /** The earliest few that are ahead of the client, or else the earliest that it passed by. */
  peek(most: number, standing: (exchange: Recorded) => Standing): Recorded[] {
    const found: Recorded[] = [];
    while (found.length < most) {
      const next = this.#ahead.pop();
      if (!next) break;
      const stands = standing(next);
      if (stands === 'ahead') found.push(next);
      if (stands === 'passed') this.#passed.push(next);
    }
    this.#ahead.push(...found.toReversed());
    if (found.length > 0) return found;
    for (; this.#firstPassed < this.#passed.length; this.#firstPassed++) {
      const passed = this.#passed[this.#firstPassed] as Recorded;
      if (standing(passed) !== 'used') return [passed];
    }
    return [];
  }
}
