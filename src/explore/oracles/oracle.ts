import type { Expectation } from '../../model/scenario.js';
import type { Outcome } from '../../runner/driver.js';
import type { Baseline, Variation } from '../baseline.js';
import type { Chain } from '../chain.js';
import type { Category } from '../faults/fault.js';
import type { Observation } from '../observation.js';

/** What an oracle gets to look at after one trial. */
export interface TrialEvidence {
  chain: Chain;
  observation: Observation;
  baseline: Baseline;
  patienceMs: number;
}

/** One thing that the client did wrong. */
export interface Problem {
  /** Completes the sentence "When GET /items gets an error, ...". */
  whatHappened: string;
  /**
   * What a correct client does, written as in docs/scenarios.md. The problem counts as confirmed only
   * if this client gets the verdict FAIL against it.
   */
  expect: Expectation;
  /** The step that went wrong, which need not be the one that had the fault. */
  step?: string;
  /** Tells apart different bugs that one oracle can find on the same step. */
  variant?: string;
  /** Replaces the oracle's `ifIntended` for this problem. */
  ifIntended?: string;
  /** Replaces the oracle's `usualFix` for this problem. */
  usualFix?: string;
  /** The runner's hints that its scenario needs in `setup`. */
  hints?: Record<string, unknown>;
  /** It rests on the server's word, so it holds even if the client's text varies. */
  isFromServer?: boolean;
}

/** Recognises one kind of bug. It has `judge`, `judgeNextAttempt` or both. */
export interface Oracle {
  /** The `kind` of its findings. */
  name: string;
  /** `high` means wrong or damaged data, and `medium` means lost time or availability. */
  severity: 'high' | 'medium';
  /** One sentence that explains this kind of bug. */
  meaning: string;
  usualFix: string;
  /** Replaces `usualFix` for the faults of a category. */
  fixFor?: Partial<Record<Category, string>>;
  /** Tells the user how to silence a finding that is no bug in their system. */
  ifIntended?: string;
  /** Returns the problems in a trial, or an empty list. */
  judge?(evidence: TrialEvidence): Problem[];
  /**
   * Called for a client whose attempts can run side by side. Returns problems that the trial only hints
   * at. Their scenarios decide, and one that does not FAIL is forgotten.
   */
  suspect?(evidence: TrialEvidence): Problem[];
  /** Called when the fault-free attempt that follows a trial ends differently from the baseline. */
  judgeNextAttempt?(outcome: Outcome, baseline: Baseline): Problem[];
  /** If the client varies in this way with no fault, the oracle's findings are dropped. */
  unreliableIfVaries?: Variation;
  /** One missing feature explains it on every step, so each upstream gets at most one such finding. */
  isOneBugPerUpstream?: boolean;
  /** Skips the trials whose fault looks like a valid reply. */
  excusesMisledClient?: boolean;
  /**
   * One bug can trigger several oracles in the same trial. A `cause` hides all the others, and an
   * `effect` is reported only when there is no other.
   */
  role?: 'cause' | 'effect';
}
