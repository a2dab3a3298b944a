import type { FoundGap } from '../model/gaps.js';

/** Called as an attempt ends. Returns a gap if some of the attempt's traffic has no line yet. */
export type GapSource = (attempt: string) => FoundGap | undefined;

/**
 * Collects the evidence gaps that no line shows, such as a body that is still being read. They are
 * written on the `attempt.end` line, so that a later report reaches the same verdict.
 */
export class LiveGaps {
  #sources = new Set<GapSource>();
  #raised = new Map<string, FoundGap>();

  constructor(private readonly isOpen: (attempt: string) => boolean) {}

  /** Returns a function that stops watching. */
  watch(source: GapSource): () => void {
    this.#sources.add(source);
    return () => this.#sources.delete(source);
  }

  raise(attempt: string | undefined, gap: FoundGap): void {
    if (attempt !== undefined && this.isOpen(attempt) && !this.#raised.has(attempt))
      this.#raised.set(attempt, gap);
  }

  /** Call once, as the attempt ends. */
  collect(attempt: string): FoundGap[] {
    const raised = this.#raised.get(attempt);
    this.#raised.delete(attempt);
    const gaps = [raised, ...[...this.#sources].map((source) => source(attempt))];
    const known = gaps.filter((gap) => gap !== undefined);
    return known.filter(({ about }, at) => known.findIndex((it) => it.about === about) === at);
  }
}
