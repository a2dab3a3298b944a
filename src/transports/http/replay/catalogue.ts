import { distance } from 'fastest-levenshtein';
import { REDACTED } from '../../../privacy/names.js';
import { digest, sourceOf, type Fields } from './fields.js';
import { withoutIds } from './ids.js';
import type { Recorded } from './one-attempt.js';
import type { Recording } from './recording.js';
import { fitsRedacted, type Keyed } from './request-key.js';

const LONGEST_COMPARED = 500;
/** How many keys on each side of a stranger, in sorted order, are compared with it. */
const NEIGHBOURS = 50;

export const equalBodies = (key: string, fields: Fields, spell = sourceOf): string =>
  `equal ${digest(fields, spell)} ${key}`;
export const likeBodies = (key: string, fields: Fields): string =>
  `like ${digest(fields, (field) => (field.isCallId ? '' : withoutIds(field)))} ${key}`;
export const anyBody = (key: string): string => `any ${key}`;
export const anyIds = (key: string): string => withoutIds({ name: '', value: key });

/** Only a write can make a thing under a new name. Anything else asks about one that exists. */
export function mayNameNewThing({ method, session }: Keyed): boolean {
  return method === 'PUT' || (method === 'POST' && !session);
}

/** A recording's exchanges, shelved under all that a request can be looked up by. */
export class Catalogue {
  #shelves = new Map<string, Recorded[]>();
  #sortedKeys: string[];
  #redactedKeys: string[];

  constructor({ exchanges, fieldsOf }: Recording, describe: (request: Keyed) => string) {
    const keys = new Set<string>();
    for (const exchange of exchanges) {
      const key = describe(exchange.request);
      const fields = fieldsOf(exchange);
      keys.add(key);
      const shelves = [equalBodies(key, fields), likeBodies(key, fields), anyBody(key)];
      if (mayNameNewThing(exchange.request) && anyIds(key) !== key)
        shelves.push(likeBodies(anyIds(key), fields), anyBody(anyIds(key)));
      for (const name of shelves) {
        const shelf = this.#shelves.get(name);
        if (shelf) shelf.push(exchange);
        else this.#shelves.set(name, [exchange]);
      }
    }
    this.#sortedKeys = [...keys].sort();
    this.#redactedKeys = [...keys].filter((key) => key.includes(REDACTED));
  }

  shelf(name: string): Recorded[] | undefined {
    return this.#shelves.get(name);
  }

  /** The key as it was recorded, where a credential in it may be redacted. */
  recordedKey(key: string): string | undefined {
    if (this.#shelves.has(anyBody(key))) return key;
    return this.#redactedKeys.find((each) => fitsRedacted(each, key));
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
