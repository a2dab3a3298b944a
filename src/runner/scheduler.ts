import type { Client } from './driver.js';
import type { RunnerOptions } from './side-runner.js';

/** How many attempts one side may run at once. A reset would pull the upstream from under the others. */
export function lanesOf({ lanes = 1 }: Client, { jobs = lanes, reset }: RunnerOptions): number {
  return reset === undefined ? Math.max(1, Math.min(lanes, jobs)) : 1;
}

/**
 * Runs up to `lanes` attempts at once. Their setups run one at a time, so that they do not
 * take the CPU from running attempts, and so that attempts start in the order they were queued.
 */
export class Scheduler {
  #running = new Set<Promise<unknown>>();
  #queue: Promise<unknown> = Promise.resolve();
  /** The latest attempt must have the client to itself. */
  #isExclusive = false;

  constructor(private readonly lanes: number) {}

  /**
   * Queues an attempt: first `setUp`, and then `work` with its result. The proxy tells attempts apart
   * by their directories, so an attempt without one always runs alone.
   */
  run<Prepared extends { directory?: string } | undefined, Result>(
    mustRunAlone: boolean,
    setUp: () => Promise<Prepared>,
    work: (prepared: Prepared) => Promise<Result>,
  ): Promise<Result> {
    const started = this.#queue.then(async () => {
      await this.#untilRunningAtMost(mustRunAlone || this.#isExclusive ? 0 : this.lanes - 1);
      const prepared = await setUp();
      this.#isExclusive = mustRunAlone || prepared?.directory === undefined;
      if (this.#isExclusive) await this.#untilRunningAtMost(0);
      const result = work(prepared);
      const settled: Promise<unknown> = result
        .catch(() => undefined)
        .then(() => this.#running.delete(settled));
      this.#running.add(settled);
      return { result };
    });
    this.#queue = started.catch(() => undefined);
    return started.then(({ result }) => result);
  }

  async #untilRunningAtMost(limit: number): Promise<void> {
    while (this.#running.size > Math.max(0, limit)) await Promise.race(this.#running);
  }
}
