import type { Unit } from './unit-reader.js';

/**
 * Keeps a stream in order while the worker thread reads one of its messages. The units that arrive
 * meanwhile wait here. There are few of them, because the sender is paused too.
 */
export class Intake {
  readonly units: Unit[] = [];
  #pauses = 0;
  #whenIdle: (() => void)[] = [];

  constructor(private readonly onResume: () => void) {}

  get isPaused(): boolean {
    return this.#pauses > 0;
  }

  get isIdle(): boolean {
    return !this.isPaused && this.units.length === 0;
  }

  /** Returns the function that ends this pause. */
  pause(): () => void {
    this.#pauses++;
    return () => {
      this.#pauses--;
      this.onResume();
      if (this.isIdle) for (const callback of this.#whenIdle.splice(0)) callback();
    };
  }

  whenIdle(callback: () => void): void {
    if (this.isIdle) callback();
    else this.#whenIdle.push(callback);
  }
}
