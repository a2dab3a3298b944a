import type { RecordedScenario } from '../model/scenario.js';
import type { Outcome } from '../runner/driver.js';
import type { Baseline } from './baseline.js';
import { describeChain, lastOf, rulesOf, type Chain } from './chain.js';
import type { Oracle, Problem } from './oracles/oracle.js';

/** A problem that an oracle saw in one trial. It becomes a finding once it has been confirmed. */
export interface Violation extends Problem {
  oracle: Oracle;
  chain: Chain;
  /** The oracle's usual fix for this fault. */
  usualFix: string;
  /** The runner's hints that its scenario needs in `setup`. */
  hints: Record<string, unknown>;
  /** Set if the problem showed in the fault-free attempt after the trial: how that one ended. */
  nextOutcome?: Outcome;
  /**
   * What the attempt that confirmed it showed, which is the attempt that its finding cites. Grouping
   * still compares `whatHappened`, which unconfirmed violations have too.
   */
  confirmation?: { whatHappened: string; timesFired: number };
}

/** Whether the client does the same thing with no fault, so that the fault cannot be blamed. */
export function isExplainedByVariation(
  { oracle, isFromServer }: Violation,
  { varies }: Baseline,
): boolean {
  if (isFromServer) return false;
  return oracle.unreliableIfVaries !== undefined && varies.has(oracle.unreliableIfVaries);
}

/** A fault that repeats fires only as often as the client asks. */
function firingsSentence({ chain, confirmation }: Violation): string {
  const { times } = lastOf(chain).rule;
  if (!confirmation || typeof times !== 'number' || confirmation.timesFired >= times) return '';
  const count = confirmation.timesFired === 1 ? 'once' : `${confirmation.timesFired} times`;
  return ` That fault fired ${count}.`;
}

export function sentenceOf(violation: Violation): string {
  const { chain, confirmation } = violation;
  const { whatHappened } = confirmation ?? violation;
  const caution = chain.some(({ fault }) => fault.impossibleOnIntactConnection)
    ? ' An intact connection cannot cause this fault.'
    : '';
  return `When ${describeChain(chain)}, ${whatHappened}.${firingsSentence(violation)}${caution}`;
}

/** Builds a regression test, which FAILs for this client and PASSes once the client is fixed. */
export function scenarioOf(
  violation: Violation,
  id: string,
  { message, setup }: RecordedScenario,
): RecordedScenario {
  const rules = rulesOf(violation.chain);
  // A fixed client may never reach the later faults, so those rules are allowed to stay unused.
  const unused = rules.slice(1).map((rule) => rule.id);
  return {
    id,
    description: sentenceOf(violation),
    ...(message !== undefined && { message }),
    setup: { ...setup, ...violation.hints },
    rules,
    expect: { any: { ...violation.expect, ...(unused.length > 0 && { unused }) } },
  };
}
