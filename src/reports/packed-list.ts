import { deflateRawSync, inflateRawSync } from 'node:zlib';

const BATCH_CHARACTERS = 1 << 20;

/** A list kept compressed, so that every attempt of a huge capture can wait for its turn in a report. */
export class PackedList<T> implements Iterable<T> {
  #packed: Buffer[] = [];
  #batch = '';

  push(item: T): void {
    this.#batch += `,${JSON.stringify(item)}`;
    if (this.#batch.length < BATCH_CHARACTERS) return;
    this.#packed.push(deflateRawSync(this.#batch, { level: 3 }));
    this.#batch = '';
  }

  *[Symbol.iterator](): Iterator<T> {
    const unpack = (batch: string): T[] => JSON.parse(`[${batch.slice(1)}]`) as T[];
    for (const packed of this.#packed) yield* unpack(inflateRawSync(packed).toString());
    yield* unpack(this.#batch);
  }
}
