import type { Chain } from './chain.js';
import type { ObservedAttempt } from './observation.js';
import type { Violation } from './violation.js';
import type { ExploredWorkload } from './workloads.js';

/** One entry of the plan and its result. It is one cell of the report's grid. */
export interface Trial {
  chain: Chain;
  workload: ExploredWorkload;
  /** Absent until the trial has run. */
  attempt?: ObservedAttempt;
  violations: Violation[];
  /** Why the trial proves nothing, if that is so. */
  skipped?: string;
}

/** Reasons for `skipped`, as the report words them. */
export const OUT_OF_TIME = 'the budget ran out';
export const NEVER_FIRED = 'it never fired';
export const BLOCKED = 'the client was held up before it met the fault';

/** A trial counts as out of time until it has run. */
export function plannedTrial(chain: Chain, workload: ExploredWorkload): Trial {
  return { chain, workload, violations: [], skipped: OUT_OF_TIME };
}
