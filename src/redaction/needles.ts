import { hashOf, rollingHash } from './rolling-hash.js';
import { fillWindow, GRAM, gramAt, gramOf, slotOf } from './window.js';

/** The shortest string that can be looked for. */
export const NEEDLE_WIDTH = 8;
/** Any eight characters hold a whole gram that starts at a multiple of this. */
const STRIDE = NEEDLE_WIDTH - GRAM + 1;
const SLOT_BITS = 18;

export type Span = [start: number, end: number];

const gramSlot = (text: string, at: number): number => slotOf(gramOf(text, at), SLOT_BITS);

const prefixKey = (text: string, at: number): number =>
  (gramSlot(text, at) << 11) ^ gramSlot(text, at + GRAM);

/** A text's rolling hash for each length of needle. */
type Hashers = Map<number, (start: number) => number>;

function count<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const total = (counts.get(key) ?? 0) + change;
  if (total > 0) counts.set(key, total);
  else counts.delete(key);
}

/** Finds any of a changing set of strings in one pass, at a cost that does not grow with the set. */
export class Needles {
  #needles = new Map<string, number>();
  /** A text that repeats a needle's start would else be compared with all of it at every place. */
  #hashes = new Map<number, number>();
  /** How many needles have each gram near their start. Most of a text is ruled out by this alone. */
  #grams = new Uint32Array(1 << SLOT_BITS);
  /** For each prefix, the lengths of its needles. Tokens of one issuer share both. */
  #lengths = new Map<number, Map<number, number>>();

  add(needle: string): void {
    this.#change(needle, 1);
  }

  remove(needle: string): void {
    this.#change(needle, -1);
  }

  /** Needles that overlap make one span. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    const grams = this.#grams;
    let hashers: Hashers | undefined;
    for (let offset = 0, at = 0; offset + GRAM <= text.length; offset += at) {
      const length = fillWindow(text, offset);
      for (at = 0; at + GRAM <= length; at += STRIDE)
        if (grams[slotOf(gramAt(at), SLOT_BITS)] !== 0)
          this.#around(text, offset + at, spans, (hashers ??= new Map()));
    }
    return spans;
  }

  /** Adds each needle that begins in the stride up to `at`. */
  #around(text: string, at: number, spans: Span[], hashers: Hashers): void {
    for (let start = Math.max(0, at + 1 - STRIDE); start <= at; start++) {
      for (const length of this.#lengths.get(prefixKey(text, start))?.keys() ?? []) {
        const end = start + length;
        if (end > text.length) continue;
        const hashAt = hashers.get(length) ?? rollingHash(text, length);
        hashers.set(length, hashAt);
        if (!this.#hashes.has(hashAt(start))) continue;
        const last = spans.at(-1);
        // The hash is enough to widen a span, so no stretch is compared twice.
        if (last && start < last[1]) last[1] = Math.max(last[1], end);
        else if (this.#needles.has(text.slice(start, end))) spans.push([start, end]);
      }
    }
  }

  #change(needle: string, change: number): void {
    for (let at = 0; at < STRIDE; at++) {
      const slot = gramSlot(needle, at);
      this.#grams[slot] = (this.#grams[slot] ?? 0) + change;
    }
    const prefix = prefixKey(needle, 0);
    const lengths = this.#lengths.get(prefix) ?? new Map<number, number>();
    count(this.#needles, needle, change);
    count(this.#hashes, hashOf(needle), change);
    count(lengths, needle.length, change);
    if (lengths.size > 0) this.#lengths.set(prefix, lengths);
    else this.#lengths.delete(prefix);
  }
}
