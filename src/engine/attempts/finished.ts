import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Journal } from '../../capture/journal.js';
import { findRecord, tail } from '../../capture/tail.js';
import { limits } from '../../model/limits.js';
import type { RecordOf } from '../../model/records.js';
import type { Summary } from '../../model/summary.js';

const FILTER_BYTES = 1 << 21;

function filterBits(id: string): number[] {
  const hash = createHash('sha256').update(id).digest();
  return [0, 3, 6, 9, 12, 15, 18, 21].map((at) => hash.readUIntBE(at, 3));
}

/**
 * The attempts that have ended. Recent summaries are kept in memory, and older ones are read from the
 * file.
 */
export class FinishedAttempts {
  #recent = new LRUCache<string, { summary: string; startLine: number }>({
    maxSize: limits.finishedAttemptBytes,
    sizeCalculation: ({ summary }) => summary.length,
  });
  /** A Bloom filter of all the IDs, so that checking a new ID almost never has to read the file. */
  #filter = new Uint8Array(FILTER_BYTES);
  #firstLine: number | undefined;

  constructor(private readonly journal: Journal) {}

  add(summary: Summary, startLine: number): void {
    this.#firstLine ??= this.journal.seq;
    this.#recent.set(summary.id, { summary: JSON.stringify(summary), startLine });
    for (const bit of filterBits(summary.id)) {
      this.#filter[bit >> 3] = (this.#filter[bit >> 3] ?? 0) | (1 << (bit & 7));
    }
  }

  mayHave(id: string): boolean {
    return filterBits(id).every((bit) => (this.#filter[bit >> 3] ?? 0) & (1 << (bit & 7)));
  }

  startLine(id: string): number | undefined {
    return this.#recent.get(id)?.startLine;
  }

  async find(id: string): Promise<Summary | undefined> {
    const recent = this.#recent.get(id);
    if (recent) return JSON.parse(recent.summary) as Summary;
    if (!this.mayHave(id)) return undefined;
    const end = await findRecord(this.journal, 0, { type: 'attempt.end', attempt: id });
    return end?.type === 'attempt.end' ? (end.summary as Summary) : undefined;
  }

  /** The summaries up to a line, in the order that the attempts ended. */
  async *upTo(lastLine: number): AsyncGenerator<Summary> {
    if (this.#firstLine === undefined) return;
    for await (const lines of tail(this.journal, this.#firstLine - 1, { type: 'attempt.end' })) {
      for (const { number, text } of lines) {
        if (number <= lastLine)
          yield (JSON.parse(text) as RecordOf<'attempt.end'>).summary as Summary;
      }
    }
  }
}
