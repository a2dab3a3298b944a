import type { Outcome } from '../runner/driver.js';
import type { Seen, Sighting } from './sightings.js';

const STORM_FACTOR = 5;
const STORM_MARGIN = 20;

/** What the client does with no fault. Whatever varies there can be no finding. */
export class Baseline {
  readonly seen = new Map<string, Seen>();
  readonly varies = new Set<'text' | 'success' | 'ending'>();
  /** The text of its first success. */
  text: string | undefined;
  runs = 0;
  fewestRequests = Infinity;
  #requests = 0;
  #writes = new Map<string, number>();

  get stormBound(): number {
    return Math.max(STORM_FACTOR * this.#requests, this.#requests + STORM_MARGIN);
  }

  /** One that it never made before may still be made once. */
  mostWrites(step: string): number {
    return Math.max(1, this.#writes.get(step) ?? 0);
  }

  isHealthy({ status, text }: Outcome): boolean {
    return status === 'completed' && (text === this.text || this.varies.has('text'));
  }

  /** Takes a run that no fault can have had a hand in. */
  add({ seen, outcome, requests }: Sighting): void {
    this.runs++;
    this.#requests = Math.max(this.#requests, requests);
    this.fewestRequests = Math.min(this.fewestRequests, requests);
    for (const [name, each] of seen) {
      const first = this.seen.get(name) ?? each;
      this.seen.set(name, first);
      first.isSteady =
        this.runs === 1 || (first !== each && first.isSteady && first.count === each.count);
      this.#writes.set(name, Math.max(this.#writes.get(name) ?? 0, each.tally?.writes ?? 0));
    }
    if (outcome.status === 'completed') this.text ??= outcome.text;
    this.noteVariation(outcome);
  }

  noteVariation({ status, text }: Outcome): void {
    if (status !== 'completed') this.varies.add('success');
    if (status === 'stuck') this.varies.add('ending');
    if (status === 'completed' && text !== this.text) this.varies.add('text');
  }

  /** What a report must say about it. */
  get caveats(): string[] {
    if (this.text === undefined) return [];
    return [
      this.varies.has('text') &&
        "The client's result varies with no fault, so no wrong result can be told.",
      this.varies.has('success') &&
        "The client's success varies with no fault, so no poisoning can be told.",
      this.varies.has('ending') &&
        'The client can be stuck with no fault, so being stuck is no finding.',
    ].filter((caveat) => typeof caveat === 'string');
  }
}
