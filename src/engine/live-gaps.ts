import type { Doubt } from '../model/records.js';

/** Asked as an attempt ends: is there anything of it that has no line yet? */
export type DoubtSource = (attempt: string) => Doubt | undefined;

/** What only the running proxy knows that it has missed. The answers go on the `attempt.end` line. */
export class Doubts {
  #sources = new Set<DoubtSource>();
  #raised = new Map<string, Doubt>();

  constructor(private readonly isOpen: (attempt: string) => boolean) {}

  /** Gives a function that ends the watch. */
  watch(source: DoubtSource): () => void {
    this.#sources.add(source);
    return () => this.#sources.delete(source);
  }

  raise(attempt: string | undefined, doubt: Doubt): void {
    if (attempt !== undefined && this.isOpen(attempt) && !this.#raised.has(attempt))
      this.#raised.set(attempt, doubt);
  }

  /** Call once, as the attempt ends. */
  collect(attempt: string): Doubt[] {
    const raised = this.#raised.get(attempt);
    this.#raised.delete(attempt);
    const doubts = [raised, ...[...this.#sources].map((source) => source(attempt))];
    const known = doubts.filter((doubt) => doubt !== undefined);
    return known.filter(({ about }, at) => known.findIndex((it) => it.about === about) === at);
  }
}
