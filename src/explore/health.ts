import type { Outcome } from '../runner/driver.js';
import type { ClientRunner } from './client-runner.js';
import type { ObservedAttempt } from './observation.js';
import type { ExploredWorkload } from './workloads.js';

/** The search gives up on a client after this many bad fault-free attempts. */
const RECOVERY_TRIES = 5;

/** Checks between trials that the client still behaves as it did in the baseline. */
export class Health {
  /** Set once no more trials can run, to the reason. */
  stopReason: string | undefined;
  /** The search stopped because of the upstream, and not because of the client. */
  isUpstreamDown = false;

  /** Runs the client with no fault, and returns that attempt only if it went wrong. */
  async findUnhealthyAttempt(
    client: ClientRunner,
    workload: ExploredWorkload,
  ): Promise<ObservedAttempt | undefined> {
    const { baseline } = workload;
    // If the client sometimes fails anyway, one more failure would tell us nothing.
    if (baseline.varies.has('success')) return undefined;
    const attempt = await client.runWithoutFaults(workload);
    const { outcome, upstreamRefusedAt } = attempt.observation;
    if (baseline.isHealthy(outcome)) return undefined;
    if (upstreamRefusedAt === undefined) return attempt;
    this.isUpstreamDown = true;
    this.stopReason = `the upstream refuses connections (L${upstreamRefusedAt})`;
    return undefined;
  }

  async recoverIfNeeded(
    client: ClientRunner,
    workload: ExploredWorkload,
    cause: string,
  ): Promise<void> {
    if (await this.findUnhealthyAttempt(client, workload))
      await this.recover(client, workload, cause);
  }

  /**
   * Resets and reruns the client until it works twice in a row, and returns whether it did.
   * `cause` describes the faults that came before, for the message if it never does.
   */
  async recover(client: ClientRunner, workload: ExploredWorkload, cause: string): Promise<boolean> {
    const { baseline } = workload;
    const badOutcomes: Outcome[] = [];
    let skipsRequests = false;
    let goodInARow = 0;
    while (badOutcomes.length < RECOVERY_TRIES && !this.stopReason) {
      if (goodInARow === 0) await client.reset();
      const bad = (await this.findUnhealthyAttempt(client, workload))?.observation;
      goodInARow = bad ? 0 : goodInARow + 1;
      if (goodInARow === 2) return !this.stopReason;
      if (!bad) continue;
      badOutcomes.push(bad.outcome);
      if (bad.requests < baseline.fewestRequests) skipsRequests = true;
      // Each hang costs the whole patience, so a stuck client gets fewer tries.
      if (bad.outcome.status === 'stuck' && badOutcomes.length >= 2) break;
    }
    // A bad cache gives the same wrong text each time, and saves requests. If the text keeps
    // changing, or the client still makes all its requests, a clock or the server changed it.
    const keepsChanging = new Set(badOutcomes.map(({ text }) => text)).size > 2;
    const alwaysCompletes = badOutcomes.every(({ status }) => status === 'completed');
    if (!this.stopReason && alwaysCompletes && (keepsChanging || !skipsRequests)) {
      baseline.varies.add('text');
      return true;
    }
    this.stopReason ??= `the client did not recover after ${cause}`;
    return false;
  }
}
