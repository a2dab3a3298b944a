import type { RecordedScenario } from '../model/scenario.js';
import type { Baseline } from './baseline.js';
import type { Chain } from './chain.js';
import type { ObservedAttempt } from './observation.js';
import type { Shard } from './shard.js';
import type { Trial } from './trial.js';
import type { Violation } from './violation.js';

/** A violation whose scenario FAILs. */
export interface ConfirmedViolation {
  violation: Violation;
  /** The same bug, seen under other faults. */
  duplicates: Violation[];
  /** The latest attempt that showed the bug. */
  attempt: ObservedAttempt;
  /** A regression test for the bug. */
  scenario: RecordedScenario;
  /** False only if the client never recovered from the fault, so that it could not be run again. */
  isReproduced: boolean;
  /** Set if something other than the fault could explain it: a sentence that tells the user so. */
  caveat?: string;
}

/** One bug in the client, told by its plainest violation. */
export interface Finding extends ConfirmedViolation {
  /** Those of the `duplicates` that were confirmed too, and so have scenarios of their own. */
  related: ConfirmedViolation[];
  /** The same bug has the same key in every shard. */
  key: string;
}

/** All that a search learned. The report is built from this alone. */
export interface SearchResult {
  /** That of the first workload. Each trial has its own workload's. */
  baseline: Baseline;
  trials: Trial[];
  /** The worst come first. */
  findings: Finding[];
  /** The chains whose violation was seen once and did not come back. */
  unconfirmed: ReadonlySet<Chain>;
  /** A sentence for each violation whose confirmation was INSUFFICIENT, and each workload that was left out. */
  unproven: string[];
  /** Why the search ended early, unless it only ran out of time. */
  stopReason: string | undefined;
  isUpstreamDown: boolean;
  /** The part of the plan that `trials` holds, if it is not the whole. */
  shard?: Shard;
}

export function countTrials({ trials }: SearchResult): { tried: number; skipped: number } {
  const skipped = trials.filter((trial) => trial.skipped).length;
  return { tried: trials.length - skipped, skipped };
}
