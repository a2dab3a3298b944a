/** The shortest string that can be looked for, and the width of the rolling hash. */
export const NEEDLE_WIDTH = 8;
const SLOTS = 1 << 18;
const SHIFT = 4;

export type Span = [start: number, end: number];

// Eight shifts of four bits push a character out of the 32-bit hash, so it rolls by itself.
const roll = (hash: number, code: number): number => (hash << SHIFT) ^ code;
const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> 14;

function prefixSlot(needle: string): number {
  let hash = 0;
  for (let at = 0; at < NEEDLE_WIDTH; at++) hash = roll(hash, needle.charCodeAt(at));
  return slotOf(hash);
}

function count<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const total = (counts.get(key) ?? 0) + change;
  if (total > 0) counts.set(key, total);
  else counts.delete(key);
}

/** Finds any of a changing set of strings in one pass, at a cost that does not grow with the set. */
export class Needles {
  #needles = new Map<string, number>();
  #occupied = new Uint8Array(SLOTS);
  /** For each slot, the lengths of its needles. Tokens of one issuer share a prefix and a length. */
  #lengths = new Map<number, Map<number, number>>();

  add(needle: string): void {
    this.#change(needle, 1);
  }

  remove(needle: string): void {
    this.#change(needle, -1);
  }

  find(text: string): Span[] {
    const spans: Span[] = [];
    if (this.#needles.size === 0) return spans;
    const occupied = this.#occupied;
    let hash = 0;
    for (let at = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      const slot = slotOf(hash);
      if (occupied[slot] === 0 || at + 1 < NEEDLE_WIDTH) continue;
      const start = at + 1 - NEEDLE_WIDTH;
      for (const length of this.#lengths.get(slot)?.keys() ?? []) {
        const end = start + length;
        if (end <= text.length && this.#needles.has(text.slice(start, end)))
          spans.push([start, end]);
      }
    }
    return spans;
  }

  #change(needle: string, change: number): void {
    const slot = prefixSlot(needle);
    const lengths = this.#lengths.get(slot) ?? new Map<number, number>();
    count(this.#needles, needle, change);
    count(lengths, needle.length, change);
    this.#occupied[slot] = lengths.size > 0 ? 1 : 0;
    if (lengths.size > 0) this.#lengths.set(slot, lengths);
    else this.#lengths.delete(slot);
  }
}
