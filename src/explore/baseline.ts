import type { Outcome } from '../runner/driver.js';
import type { Observation } from './observation.js';
import type { Usage } from './targets.js';

/** A retry storm has over 5 times as many requests as a fault-free run, and over 20 more. */
const STORM_FACTOR = 5;
const STORM_MARGIN = 20;

/** What can differ between fault-free runs: the result, whether it succeeds, and whether it ends. */
export type Variation = 'text' | 'success' | 'finishing';

/** What the client does with no fault. The oracles compare usage trial with this. */
export class Baseline {
  readonly usages = new Map<string, Usage>();
  readonly varies = new Set<Variation>();
  /** The result of the first run that completed. */
  text: string | undefined;
  runs = 0;
  fewestRequests = Infinity;
  #mostRequests = 0;
  #mostWrites = new Map<string, number>();

  get stormThreshold(): number {
    return Math.max(STORM_FACTOR * this.#mostRequests, this.#mostRequests + STORM_MARGIN);
  }

  /** The most writes of this step in any fault-free run. Any step is allowed at least one. */
  allowedWrites(step: string): number {
    return Math.max(1, this.#mostWrites.get(step) ?? 0);
  }

  isHealthy({ status, text }: Outcome): boolean {
    return status === 'completed' && (text === this.text || this.varies.has('text'));
  }

  /** Adds a run from before the first trial, which no fault can have affected. */
  add({ usages, outcome, requests }: Observation): void {
    this.runs++;
    this.#mostRequests = Math.max(this.#mostRequests, requests);
    this.fewestRequests = Math.min(this.fewestRequests, requests);
    for (const [name, usage] of usages) {
      const first = this.usages.get(name) ?? usage;
      this.usages.set(name, first);
      first.hasSteadyCount =
        this.runs === 1 || (first !== usage && first.hasSteadyCount && first.count === usage.count);
      this.#mostWrites.set(
        name,
        Math.max(this.#mostWrites.get(name) ?? 0, usage.tally?.writes ?? 0),
      );
    }
    if (outcome.status === 'completed') this.text ??= outcome.text;
    this.noteVariation(outcome);
  }

  noteVariation({ status, text }: Outcome): void {
    if (status !== 'completed') this.varies.add('success');
    if (status === 'stuck') this.varies.add('finishing');
    if (status === 'completed' && text !== this.text) this.varies.add('text');
  }

  /** Tells the user which bugs cannot be detected, because the client varies. */
  get warnings(): string[] {
    if (this.text === undefined) return [];
    return [
      this.varies.has('text') &&
        "The client's result varies with no fault, so no wrong result can be told.",
      this.varies.has('success') &&
        "The client's success varies with no fault, so no poisoning can be told.",
      this.varies.has('finishing') &&
        'The client can be stuck with no fault, so being stuck is no finding.',
    ].filter((warning) => typeof warning === 'string');
  }
}
