import { EventEmitter, on } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Meaning } from '../../engine/profile.js';
import { eventFacts } from '../opencode/profile/events.js';
import type { Api } from './sdk.js';

const RECONNECT_MS = 250;
const EVENT_TIMEOUT_MS = 30_000;

/** The client's one event stream. Like T3's, it reconnects when it breaks. */
export class EventFeed {
  #events = new EventEmitter().setMaxListeners(0);
  #connection: { stop: AbortController; done: Promise<void> } | undefined;

  constructor(private readonly api: Api) {}

  async open(): Promise<void> {
    const stop = new AbortController();
    const connected = this.next(['server.connected']);
    this.#connection = { stop, done: this.#follow(stop.signal) };
    await connected;
  }

  async close(): Promise<void> {
    this.#connection?.stop.abort();
    await this.#connection?.done;
  }

  /**
   * Waits for the next event of one of these types. Call it before the action that causes the
   * event. The caller may ignore the promise: it never becomes an unhandled rejection.
   */
  next(types: readonly string[], session?: string): Promise<Meaning> {
    const arrivals = on(this.#events, 'event', { signal: AbortSignal.timeout(EVENT_TIMEOUT_MS) });
    const found = (async () => {
      for await (const [facts] of arrivals as AsyncIterable<[Meaning]>) {
        if (types.includes(facts.event ?? '') && facts.session === session) return facts;
      }
      throw new Error('the event stream closed');
    })();
    found.catch(() => undefined);
    return found;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        for await (const event of this.api.event.subscribe({ signal }))
          this.#events.emit('event', eventFacts(event));
      } catch {
        // Reconnect whether the stream broke or ended.
      }
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => undefined);
    }
  }
}
