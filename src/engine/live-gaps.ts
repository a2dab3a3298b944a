import type { EvidenceGap } from '../model/records.js';

/** Asked as an attempt ends: is there anything of it that has no line yet? */
export type GapSource = (attempt: string) => EvidenceGap | undefined;

/** What only the running proxy knows that it has missed. The answers go on the `attempt.end` line. */
export class LiveGaps {
  #sources = new Set<GapSource>();
  #raised = new Map<string, EvidenceGap>();

  constructor(private readonly isOpen: (attempt: string) => boolean) {}

  /** Gives a function that ends the watch. */
  watch(source: GapSource): () => void {
    this.#sources.add(source);
    return () => this.#sources.delete(source);
  }

  raise(attempt: string | undefined, doubt: EvidenceGap): void {
    if (attempt !== undefined && this.isOpen(attempt) && !this.#raised.has(attempt))
      this.#raised.set(attempt, doubt);
  }

  /** Call once, as the attempt ends. */
  collect(attempt: string): EvidenceGap[] {
    const raised = this.#raised.get(attempt);
    this.#raised.delete(attempt);
    const doubts = [raised, ...[...this.#sources].map((source) => source(attempt))];
    const known = doubts.filter((doubt) => doubt !== undefined);
    return known.filter(({ about }, at) => known.findIndex((it) => it.about === about) === at);
  }
}
