import type { OpenExchange } from '../model/control.js';

export interface Closable {
  /** Its index in `OpenExchanges`, which keeps this up to date. */
  slot: number;
  describe(): OpenExchange;
  shutDown(): void;
}

/**
 * The exchanges in progress. This is an array because a Set doubles the proxy's memory under load: V8
 * chains a Set's discarded tables together, which moves every finished exchange into the old heap.
 */
export class OpenExchanges {
  #open: Closable[] = [];

  get size(): number {
    return this.#open.length;
  }

  add(exchange: Closable): void {
    exchange.slot = this.#open.push(exchange) - 1;
  }

  delete({ slot }: Closable): void {
    const last = this.#open.pop();
    if (!last || slot === this.#open.length) return;
    last.slot = slot;
    this.#open[slot] = last;
  }

  /** Oldest first. */
  list(): Closable[] {
    return this.#open.toSorted((left, right) => left.describe().line - right.describe().line);
  }
}
