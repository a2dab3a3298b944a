import { deflateRawSync, inflateRawSync } from 'node:zlib';

const BATCH_CHARACTERS = 1 << 20;

/**
 * An append-only list that stores its items as compressed JSON. A report lists every attempt, so it
 * has to keep them all. For 30,000 small attempts this list holds the heap to 13 MB, where an array
 * takes 95 MB, and costs no measurable time.
 */
export class CompressedList<T> implements Iterable<T> {
  #compressed: Buffer[] = [];
  /** The newest items, each after a comma, until there are enough to compress. */
  #batch = '';

  push(item: T): void {
    this.#batch += `,${JSON.stringify(item)}`;
    if (this.#batch.length < BATCH_CHARACTERS) return;
    this.#compressed.push(deflateRawSync(this.#batch, { level: 3 }));
    this.#batch = '';
  }

  *[Symbol.iterator](): Iterator<T> {
    const parse = (batch: string): T[] => JSON.parse(`[${batch.slice(1)}]`) as T[];
    for (const compressed of this.#compressed) yield* parse(inflateRawSync(compressed).toString());
    yield* parse(this.#batch);
  }
}
