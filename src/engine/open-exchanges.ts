import type { OpenExchange } from '../model/control.js';

export interface Closable {
  /** Its place in the list, which the list keeps up to date. */
  slot: number;
  describe(): OpenExchange;
  shutDown(): void;
}

/**
 * Not a Set: under churn V8 chains a Set's discarded tables together, which carries every finished
 * exchange into the old heap and doubles the proxy's memory.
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
