import type { Outcome } from '../runner/driver.js';
import type { Baseline } from './baseline.js';
import type { Probe, Prober } from './prober.js';

/** How many attempts with no fault a client gets in which to recover. */
const RECOVERY_TRIES = 5;

/** Knows whether the client is as it was at the start, and brings it back if it can. */
export class Health {
  /** Why nothing more can be tried, once that is so. */
  lost: string | undefined;
  /** The cause is the upstream, and not the client. */
  isUpstreamDown = false;

  constructor(
    private readonly prober: Prober,
    private readonly baseline: Baseline,
  ) {}

  /** Runs the client with no fault, and gives that attempt if it went wrong. */
  async check(): Promise<Probe | undefined> {
    // Where it fails by itself, a failure says nothing of its health.
    if (this.baseline.varies.has('success')) return undefined;
    const probe = await this.prober.plain();
    const { outcome, nativeError } = probe.sighting;
    if (this.baseline.isHealthy(outcome)) return undefined;
    if (nativeError === undefined) return probe;
    this.isUpstreamDown = true;
    this.lost = `the upstream refuses connections (L${nativeError})`;
    return undefined;
  }

  /** True once it has worked twice in a row. `cause` is what it may not have got over. */
  async recover(cause: string): Promise<boolean> {
    const outcomes: Outcome[] = [];
    let skipsRequests = false;
    for (let good = 0; outcomes.length < RECOVERY_TRIES && !this.lost;) {
      if (good === 0) await this.prober.reset();
      const wrong = await this.check();
      if (wrong) outcomes.push(wrong.sighting.outcome);
      if (wrong && wrong.sighting.requests < this.baseline.fewestRequests) skipsRequests = true;
      good = wrong ? 0 : good + 1;
      if (good === 2) return !this.lost;
      if (wrong?.sighting.outcome.status === 'stuck' && outcomes.length >= 2) break;
    }
    // A result that goes on changing, or that is new though all was read afresh, is a clock's or the server's doing.
    const texts = new Set(outcomes.map(({ text }) => text));
    if (
      !this.lost &&
      (texts.size > 2 || !skipsRequests) &&
      outcomes.every(({ status }) => status === 'completed')
    ) {
      this.baseline.varies.add('text');
      return true;
    }
    this.lost ??= `the client did not recover after ${cause}`;
    return false;
  }
}
