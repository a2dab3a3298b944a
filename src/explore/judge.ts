import type { Outcome } from '../runner/driver.js';
import type { Baseline } from './baseline.js';
import { lastOf, misleadsClient, type Chain } from './chain.js';
import { oracles } from './oracles/index.js';
import type { Oracle, Problem, TrialEvidence } from './oracles/oracle.js';
import { isExplainedByVariation, type Violation } from './violation.js';

/**
 * A finding's scenario waits this much longer than its trial did. A client whose own timeout is a
 * little over the patience then finishes, and is not taken to be stuck.
 */
const EXTRA_PATIENCE = '8s';

function violationOf(
  problem: Problem,
  oracle: Oracle,
  chain: Chain,
  baseline: Baseline,
): Violation {
  const usualFix =
    problem.usualFix ?? oracle.fixFor?.[lastOf(chain).fault.category] ?? oracle.usualFix;
  const hints = {
    ...problem.hints,
    extraPatience: EXTRA_PATIENCE,
    ...(baseline.isChecked && { check: true }),
  };
  return { ifIntended: oracle.ifIntended, ...problem, oracle, chain, usualFix, hints };
}

function oraclesFor(chain: Chain): Oracle[] {
  const knownHarm = chain.flatMap((planned) => planned.knownHarm ?? []);
  return oracles
    .filter((oracle) => !(oracle.excusesMisledClient && misleadsClient(chain)))
    .filter((oracle) => !knownHarm.includes(oracle.name));
}

/** Keeps one bug from being reported under several names. See `role` in `oracles/oracle.ts`. */
function withoutEffects(violations: Violation[]): Violation[] {
  const causes = violations.filter(({ oracle }) => oracle.role === 'cause');
  const ordinary = violations.filter(({ oracle }) => oracle.role === undefined);
  if (causes.length > 0) return causes;
  return ordinary.length > 0 ? ordinary : violations;
}

/** Asks every oracle about one trial. */
export function judgeTrial(evidence: TrialEvidence): Violation[] {
  const { chain, baseline } = evidence;
  const violations = oraclesFor(chain).flatMap((oracle) =>
    (oracle.judge?.(evidence) ?? []).map((problem) =>
      violationOf(problem, oracle, chain, baseline),
    ),
  );
  return withoutEffects(violations).filter((each) => !isExplainedByVariation(each, baseline));
}

/** Asks every oracle what else a trial hints at. See `suspect` in `oracles/oracle.ts`. */
export function suspectFromTrial(evidence: TrialEvidence): Violation[] {
  const { chain, baseline } = evidence;
  return oraclesFor(chain)
    .flatMap((oracle) =>
      (oracle.suspect?.(evidence) ?? []).map((problem) =>
        violationOf(problem, oracle, chain, baseline),
      ),
    )
    .filter((each) => !isExplainedByVariation(each, baseline));
}

/** Asks every oracle about the fault-free attempt that followed the trial of `chain`. */
export function judgeNextAttempt(
  chain: Chain,
  nextOutcome: Outcome,
  baseline: Baseline,
): Violation[] {
  if (baseline.isHealthy(nextOutcome)) return [];
  return oraclesFor(chain).flatMap((oracle) => {
    const problems = oracle.judgeNextAttempt?.(nextOutcome, baseline) ?? [];
    return problems
      .map((problem) => violationOf(problem, oracle, chain, baseline))
      .map((each) => ({ ...each, nextOutcome, hints: { ...each.hints, again: true } }));
  });
}
