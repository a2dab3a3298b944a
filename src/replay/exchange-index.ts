/**
 * Indexes a recording's exchanges. Each goes into several buckets, from the strictest match (the
 * same key and body) to the loosest (the same key, whatever the body). The functions below name the
 * buckets, and the matcher tries them in that order.
 */
import { distance } from 'fastest-levenshtein';
import { REDACTED, type Names } from '../redaction/names.js';
import { canSubstitute } from './conditional.js';
import { digest, sourceOf, textOf, type Fields } from './fields.js';
import { withoutIds } from './ids.js';
import type { RecordedExchange } from './one-attempt.js';
import type { Recording } from './recording.js';
import { RedactedKeys } from './redacted-keys.js';
import type { KeyedRequest } from './request-key.js';
import {
  discriminatorsOf,
  variantOf,
  type RedactedRequest,
  type Discriminator,
} from './variants.js';

const MAX_COMPARED_LENGTH = 500;
/** How many recorded keys on each side of an unknown key, in sorted order, are compared with it. */
const NEIGHBOURS = 50;

export const equalBodies = (key: string, fields: Fields, format = sourceOf): string =>
  `equal ${digest(fields, format)} ${key}`;
export const similarBodies = (key: string, fields: Fields): string =>
  `like ${digest(fields, (field) => (field.isCallId ? '' : withoutIds(field)))} ${key}`;
export const anyBody = (key: string): string => `any ${key}`;
export const substitutes = (key: string): string => `substitute ${key}`;
export const withVariant = (key: string, variant: Map<Discriminator, string>): string =>
  variant.size === 0 ? key : `${JSON.stringify([...variant.values()])} ${key}`;
export const anyIds = (key: string): string => withoutIds({ name: '', value: key });

/**
 * Whether the URL may hold a new ID. Only a write creates things; other requests name ones that
 * exist.
 */
export function mayIntroduceId({ method, session }: KeyedRequest): boolean {
  return method === 'PUT' || (method === 'POST' && !session);
}

function replyOf({ response, messages }: RecordedExchange): string {
  const bodies = [...messages, response ?? {}].map(textOf);
  return JSON.stringify([response?.status, response?.headers?.location, bodies]);
}

/** The buckets of one recording. They never change, so a replay reuses them when it is rewound. */
export class ExchangeIndex {
  #buckets = new Map<string, RecordedExchange[]>();
  #sortedKeys: string[];
  #redactedKeys: RedactedKeys;
  #discriminators = new Map<string, Set<Discriminator>>();
  #guesses = new Set<RecordedExchange>();

  constructor(
    { exchanges, fieldsOf, ignored }: Recording,
    describe: (request: KeyedRequest) => string,
    names: Names,
  ) {
    const keyed = exchanges.map((exchange) => [describe(exchange.request), exchange] as const);
    for (const [key, exchange] of keyed) {
      const discriminators = this.#discriminators.get(key) ?? new Set();
      for (const name of discriminatorsOf(exchange, names, ignored)) discriminators.add(name);
      this.#discriminators.set(key, discriminators);
    }
    const redacted = new Set<string>();
    for (const [key, exchange] of keyed) {
      const fields = fieldsOf(exchange);
      const exact = withVariant(key, this.variantOf(key, exchange.request));
      const equal = equalBodies(exact, fields);
      const buckets = [equal, similarBodies(exact, fields), anyBody(key)];
      if (exact !== key) buckets.push(equalBodies(key, fields), similarBodies(key, fields));
      if (mayIntroduceId(exchange.request) && anyIds(key) !== key)
        buckets.push(similarBodies(anyIds(key), fields), anyBody(anyIds(key)));
      if (canSubstitute(exchange)) buckets.push(...new Set([key, exact].map(substitutes)));
      for (const name of buckets) {
        const bucket = this.#buckets.get(name);
        if (bucket) bucket.push(exchange);
        else this.#buckets.set(name, [exchange]);
      }
      const compared = [...fields.values()].filter(({ isIgnored }) => !isIgnored);
      if (exact.includes(REDACTED) || compared.some(({ value }) => value.includes(REDACTED)))
        redacted.add(equal);
    }
    for (const name of redacted) {
      const bucket = this.bucket(name) ?? [];
      if (bucket.length > 1 && new Set(bucket.map(replyOf)).size > 1)
        for (const exchange of bucket) this.#guesses.add(exchange);
    }
    this.#sortedKeys = [...this.#discriminators.keys()].sort();
    this.#redactedKeys = new RedactedKeys(this.#sortedKeys);
  }

  /**
   * Whether another recorded request is equal to this one after redaction, but got a different
   * reply.
   */
  isGuess(exchange: RecordedExchange): boolean {
    return this.#guesses.has(exchange);
  }

  /**
   * A request's values for the headers and parameters that distinguish the requests recorded under
   * `key`.
   */
  variantOf(key: string, asked: RedactedRequest): Map<Discriminator, string> {
    return variantOf(asked, this.#discriminators.get(key) ?? new Set());
  }

  bucket(name: string): RecordedExchange[] | undefined {
    return this.#buckets.get(name);
  }

  /**
   * The recorded key that a live key matches, allowing for a credential that was redacted in it.
   */
  recordedKey(key: string): string | undefined {
    if (this.#buckets.has(anyBody(key))) return key;
    return this.#redactedKeys.find(key);
  }

  /** The most similar recorded key, to suggest when a request has no match. */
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
      const cost = distance(each.slice(0, MAX_COMPARED_LENGTH), key.slice(0, MAX_COMPARED_LENGTH));
      if (each === key || cost < (best?.cost ?? Infinity)) best = { key: each, cost };
    }
    return (
      best && { key: best.key, line: this.bucket(anyBody(best.key))?.at(-1)?.request.seq ?? 0 }
    );
  }
}
