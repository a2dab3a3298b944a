import type { Outcome, ServerOutcomeNote } from '../runner/driver.js';
import type { Observation } from './observation.js';
import type { Usage } from './targets.js';

/** A retry storm has over 5 times as many requests as a fault-free run, and over 20 more. */
const STORM_FACTOR = 5;
const STORM_MARGIN = 20;

/** What can differ between fault-free runs: the result, and whether it succeeds, ends or crashes. */
export type Variation = 'text' | 'success' | 'finishing' | 'crashing';

/** What the client does with no fault. The oracles compare each trial with this. */
export class Baseline {
  readonly usages = new Map<string, Usage>();
  readonly varies = new Set<Variation>();
  /** The result of the first run that ended as it should. */
  text: string | undefined;
  runs = 0;
  fewestRequests = Infinity;
  #mostRequests = 0;
  /** The number of the last run that ended as it should, counting from 1. */
  #lastRightRun = 0;
  #checks = new Set<Outcome['check']>();
  #mostWrites = new Map<string, number>();
  /** What the client and the server said of each run, if the driver can ask the server. */
  readonly serverOutcomes: ServerOutcomeNote[] = [];

  /** `rightStatus` is how the workload should end. */
  constructor(readonly rightStatus: 'completed' | 'failed' = 'completed') {}

  get stormThreshold(): number {
    return Math.max(STORM_FACTOR * this.#mostRequests, this.#mostRequests + STORM_MARGIN);
  }

  /** The most writes of this step in any fault-free run. Any step is allowed at least one. */
  allowedWrites(step: string): number {
    return Math.max(1, this.#mostWrites.get(step) ?? 0);
  }

  /** Why no trial could be judged against these runs, if that is so. */
  get problem(): string | undefined {
    if (this.#checks.has('failed'))
      return "the --check command rejects the client's output with no fault";
    if (this.runs > 2 && this.#lastRightRun === 1)
      return "the client works only the first time, even with no fault. If that run changes the upstream's state, restore it with --reset";
    return undefined;
  }

  /** Whether the user's `--check` judges results, in place of a comparison with `text`. */
  get isChecked(): boolean {
    return this.#checks.size > 0;
  }

  isHealthy({ status, text, check }: Outcome): boolean {
    if (status !== this.rightStatus) return false;
    // The wording of an error is not compared.
    if (status === 'failed') return true;
    return check ? check === 'passed' : text === this.text || this.varies.has('text');
  }

  /** Whether the client and the server have said just this of a run with no fault. */
  isUsual({ client, status }: ServerOutcomeNote): boolean {
    return this.serverOutcomes.some((usual) => usual.client === client && usual.status === status);
  }

  /** The data that a scenario expects in the note of a healthy outcome. */
  get healthyNote(): Partial<Outcome> {
    if (this.rightStatus === 'failed') return { status: 'failed' };
    if (this.isChecked) return { status: 'completed', check: 'passed' };
    return { status: 'completed', ...(!this.varies.has('text') && { text: this.text }) };
  }

  /** Adds a run from before the first trial, which no fault can have affected. */
  add({ usages, outcome, requests, serverOutcome }: Observation): void {
    this.runs++;
    if (serverOutcome) this.serverOutcomes.push(serverOutcome);
    this.#mostRequests = Math.max(this.#mostRequests, requests);
    this.fewestRequests = Math.min(this.fewestRequests, requests);
    for (const [name, usage] of this.usages) if (!usages.has(name)) usage.isOccasional = true;
    for (const [name, usage] of usages) {
      const first = this.usages.get(name) ?? usage;
      this.usages.set(name, first);
      first.isOccasional ||= first === usage && this.runs > 1;
      first.hasOverlap ||= usage.hasOverlap;
      first.reply ??= usage.reply;
      first.hasSteadyCount =
        this.runs === 1 || (first !== usage && first.hasSteadyCount && first.count === usage.count);
      this.#mostWrites.set(
        name,
        Math.max(this.#mostWrites.get(name) ?? 0, usage.tally?.writes ?? 0),
      );
    }
    if (outcome.status === this.rightStatus) {
      this.text ??= outcome.text;
      this.#lastRightRun = this.runs;
    }
    if (outcome.check) this.#checks.add(outcome.check);
    this.noteVariation(outcome);
  }

  noteVariation({ status, text, check, crash }: Outcome): void {
    if (status !== this.rightStatus) this.varies.add('success');
    if (status === 'stuck') this.varies.add('finishing');
    const isUsual = check ? check === 'passed' : text === this.text;
    if (status === 'completed' && !isUsual) this.varies.add('text');
    if (crash) this.varies.add('crashing');
  }

  /** Tells the user which bugs cannot be detected, because the client varies. */
  get warnings(): string[] {
    if (this.text === undefined) return [];
    return [
      this.varies.has('text') &&
        "The client's result varies with no fault, so a wrong result cannot be detected. Use --check to judge it.",
      this.varies.has('success') &&
        "The client's success varies with no fault, so lasting harm cannot be detected.",
      this.varies.has('finishing') &&
        'The client can be stuck with no fault, so being stuck is no finding.',
      this.varies.has('crashing') &&
        'The client can crash with no fault, so a crash is no finding.',
    ].filter((warning) => typeof warning === 'string');
  }
}
