import { Worker } from 'node:worker_threads';
import { transferables } from './handover.js';
import type { Jobs } from './jobs.js';

/** An idle worker is stopped after this long, to free its memory. */
const IDLE_MS = 2000;

const workerFile = (): URL => new URL('./worker.js', import.meta.url);

/** A worker that starts when it is first needed. It takes one job at a time. */
export class Thread {
  #worker: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #asker: { resolve(result: unknown): void; reject(error: unknown): void } | undefined;

  ask<Name extends keyof Jobs>(
    name: Name,
    ...input: Parameters<Jobs[Name]>
  ): Promise<ReturnType<Jobs[Name]>> {
    clearTimeout(this.#idle);
    return new Promise((resolve, reject) => {
      this.#asker = { resolve, reject };
      const handed = name === 'facts' ? [] : transferables(input[0]);
      (this.#worker ??= this.#start()).postMessage([name, ...input], handed);
    });
  }

  stopWhenIdle(): void {
    clearTimeout(this.#idle);
    if (this.#worker) this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
  }

  stop(cause: unknown = new Error('the worker was stopped')): void {
    clearTimeout(this.#idle);
    void this.#worker?.terminate();
    this.#worker = undefined;
    this.#asker?.reject(cause);
  }

  #start(): Worker {
    // The worker must not inherit the host program's flags, such as --input-type or a loader.
    const worker = new Worker(workerFile(), { execArgv: [], env: {} });
    worker.on('message', (result) => worker === this.#worker && this.#asker?.resolve(result));
    worker.on('error', (error) => worker === this.#worker && this.stop(error));
    worker.on('exit', () => worker === this.#worker && this.stop());
    return worker;
  }
}
