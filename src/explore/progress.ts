import { mayHang } from './chain.js';
import type { Trial } from './trial.js';

/** How far a search has come. The total grows as deeper trials are planned. */
export interface Progress {
  done: number;
  total: number;
  /** An estimate of the time that the planned trials still need. */
  remainingMs: number;
}

interface ProgressOptions {
  jobs: number;
  patienceMs: number;
  /** How long one fault-free run took. */
  usualMs: number;
  deadline: number;
  onProgress?: (progress: Progress) => void;
}

/** Estimates the time left. Trials that may hang take far longer, so they are averaged apart. */
export class ProgressMeter {
  #pending = new Set<Trial>();
  #done = 0;
  #durations = { hanging: [] as number[], quick: [] as number[] };

  constructor(private readonly options: ProgressOptions) {}

  plan(trials: Trial[]): void {
    for (const trial of trials) this.#pending.add(trial);
    this.#report();
  }

  /** `ms` is absent if the trial was skipped without running. */
  finish(trial: Trial, ms?: number): void {
    if (!this.#pending.delete(trial)) return;
    this.#done++;
    if (ms !== undefined) this.#durations[mayHang(trial.chain) ? 'hanging' : 'quick'].push(ms);
    this.#report();
  }

  #report(): void {
    const { jobs, patienceMs, usualMs, deadline, onProgress } = this.options;
    const hangingMs = mean(this.#durations.hanging) ?? patienceMs;
    const quickMs = mean(this.#durations.quick) ?? usualMs;
    const waits = [...this.#pending].map(({ chain }) => (mayHang(chain) ? hangingMs : quickMs));
    const neededMs = Math.max(sum(waits) / jobs, ...waits);
    onProgress?.({
      done: this.#done,
      total: this.#done + this.#pending.size,
      remainingMs: Math.round(Math.max(0, Math.min(neededMs, deadline - performance.now()))),
    });
  }
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]): number | undefined =>
  values.length > 0 ? sum(values) / values.length : undefined;
