import type { Client } from './driver.js';

/**
 * Lets a client's attempts run side by side, as far as it allows. Set-ups go one at a time, so that
 * they do not starve the attempts under way, and so that attempts start in the order asked for.
 */
export class Lanes {
  #running = new Set<Promise<unknown>>();
  #queue: Promise<unknown> = Promise.resolve();
  #isQuiet = false;

  constructor(private readonly client: Client) {}

  /** `work` gets what `setUp` gives. A set-up that names no directory takes all traffic, so it runs alone. */
  run<Prepared extends { directory?: string } | undefined, Result>(
    needsQuiet: boolean,
    setUp: () => Promise<Prepared>,
    work: (prepared: Prepared) => Promise<Result>,
  ): Promise<Result> {
    const started = this.#queue.then(async () => {
      await this.#until(needsQuiet || this.#isQuiet ? 0 : (this.client.lanes ?? 1) - 1);
      const prepared = await setUp();
      this.#isQuiet = needsQuiet || prepared?.directory === undefined;
      if (this.#isQuiet) await this.#until(0);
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

  async #until(running: number): Promise<void> {
    while (this.#running.size > Math.max(0, running)) await Promise.race(this.#running);
  }
}
