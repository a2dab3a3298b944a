import { distance } from 'fastest-levenshtein';
import { REDACTED, type Names } from '../redaction/names.js';
import { digest, sourceOf, textOf, type Fields } from './fields.js';
import { withoutIds } from './ids.js';
import type { Recorded } from './one-attempt.js';
import type { Recording } from './recording.js';
import { RedactedKeys } from './redacted-keys.js';
import type { Keyed } from './request-key.js';
import { tellingOf, variantOf, type Asked, type Telling } from './variants.js';

const LONGEST_COMPARED = 500;
/** How many keys on each side of a stranger, in sorted order, are compared with it. */
const NEIGHBOURS = 50;

export const equalBodies = (key: string, fields: Fields, spell = sourceOf): string =>
  `equal ${digest(fields, spell)} ${key}`;
export const likeBodies = (key: string, fields: Fields): string =>
  `like ${digest(fields, (field) => (field.isCallId ? '' : withoutIds(field)))} ${key}`;
export const anyBody = (key: string): string => `any ${key}`;
export const withVariant = (key: string, variant: Map<Telling, string>): string =>
  variant.size === 0 ? key : `${JSON.stringify([...variant.values()])} ${key}`;
export const anyIds = (key: string): string => withoutIds({ name: '', value: key });

/** Only a write can make a thing under a new name. Anything else asks about one that exists. */
export function mayNameNewThing({ method, session }: Keyed): boolean {
  return method === 'PUT' || (method === 'POST' && !session);
}

function replyOf({ response, messages }: Recorded): string {
  const bodies = [...messages, response ?? {}].map(textOf);
  return JSON.stringify([response?.status, response?.headers?.location, bodies]);
}

/** A recording's exchanges, shelved under all that a request can be looked up by. */
export class Catalogue {
  #shelves = new Map<string, Recorded[]>();
  #sortedKeys: string[];
  #redactedKeys: RedactedKeys;
  #telling = new Map<string, Set<Telling>>();
  #guesses = new Set<Recorded>();

  constructor(
    { exchanges, fieldsOf, ignored }: Recording,
    describe: (request: Keyed) => string,
    names: Names,
  ) {
    const keyed = exchanges.map((exchange) => [describe(exchange.request), exchange] as const);
    for (const [key, exchange] of keyed) {
      const telling = this.#telling.get(key) ?? new Set();
      for (const name of tellingOf(exchange, names, ignored)) telling.add(name);
      this.#telling.set(key, telling);
    }
    const redacted = new Set<string>();
    for (const [key, exchange] of keyed) {
      const fields = fieldsOf(exchange);
      const exact = withVariant(key, this.variantOf(key, exchange.request));
      const equal = equalBodies(exact, fields);
      const shelves = [equal, likeBodies(exact, fields), anyBody(key)];
      if (exact !== key) shelves.push(equalBodies(key, fields), likeBodies(key, fields));
      if (mayNameNewThing(exchange.request) && anyIds(key) !== key)
        shelves.push(likeBodies(anyIds(key), fields), anyBody(anyIds(key)));
      for (const name of shelves) {
        const shelf = this.#shelves.get(name);
        if (shelf) shelf.push(exchange);
        else this.#shelves.set(name, [exchange]);
      }
      const compared = [...fields.values()].filter(({ isLoose }) => !isLoose);
      if (exact.includes(REDACTED) || compared.some(({ value }) => value.includes(REDACTED)))
        redacted.add(equal);
    }
    for (const name of redacted) {
      const shelf = this.shelf(name) ?? [];
      if (shelf.length > 1 && new Set(shelf.map(replyOf)).size > 1)
        for (const exchange of shelf) this.#guesses.add(exchange);
    }
    this.#sortedKeys = [...this.#telling.keys()].sort();
    this.#redactedKeys = new RedactedKeys(this.#sortedKeys);
  }

  /** Whether a request that may differ from it only in what was redacted got another reply. */
  isGuess(exchange: Recorded): boolean {
    return this.#guesses.has(exchange);
  }

  /** A request's values for all that tells apart those recorded under `key`. */
  variantOf(key: string, asked: Asked): Map<Telling, string> {
    return variantOf(asked, this.#telling.get(key) ?? new Set());
  }

  shelf(name: string): Recorded[] | undefined {
    return this.#shelves.get(name);
  }

  /** The key as it was recorded, where a credential in it may be redacted. */
  recordedKey(key: string): string | undefined {
    if (this.#shelves.has(anyBody(key))) return key;
    return this.#redactedKeys.find(key);
  }

  nearest(key: string): { key: string; line: number } | undefined {
    const keys = this.#sortedKeys;
    let [low, high] = [0, keys.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((keys[middle] as string) < key) low = middle + 1;
      else high = middle;
    }
    let best: { key: string; cost: number } | undefined;
    for (const each of keys.slice(Math.max(0, low - NEIGHBOURS), low + NEIGHBOURS)) {
      const cost = distance(each.slice(0, LONGEST_COMPARED), key.slice(0, LONGEST_COMPARED));
      if (each === key || cost < (best?.cost ?? Infinity)) best = { key: each, cost };
    }
    return best && { key: best.key, line: this.shelf(anyBody(best.key))?.at(-1)?.request.seq ?? 0 };
  }
}
