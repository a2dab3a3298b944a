import { EventEmitter, on } from 'node:events';
import type { StatusChange } from './protocol.js';

/**
 * Reads one subscription to a thread for as long as the thread is used, as T3's web app does. With a
 * subscription for each turn, the capture would show some of T3's events twice and others not at all.
 */
export class StatusFeed {
  readonly #events = new EventEmitter();
  #failure: { error: unknown } | undefined;

  constructor(changes: AsyncIterable<StatusChange>) {
    this.#relay(changes).catch((error: unknown) => {
      this.#failure = { error };
      if (this.#events.listenerCount('error') > 0) this.#events.emit('error', error);
    });
  }

  /** The changes from now on. They fail when the subscription does. */
  fromNow(): AsyncIterable<StatusChange> {
    if (this.#failure) throw this.#failure.error;
    return unwrap(on(this.#events, 'change') as AsyncIterable<[StatusChange]>);
  }

  async #relay(changes: AsyncIterable<StatusChange>): Promise<never> {
    for await (const change of changes) this.#events.emit('change', change);
    throw new Error('T3 stopped reporting on the thread');
  }
}

async function* unwrap(events: AsyncIterable<[StatusChange]>): AsyncGenerator<StatusChange> {
  for await (const [change] of events) yield change;
}
