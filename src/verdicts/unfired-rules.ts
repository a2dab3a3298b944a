/**
 * A scenario says what should happen under its faults. If one of its rules never fired, the client
 * was not put to that test, so it can neither pass nor fail it. The one exception is a client that
 * went wrong before the fault was due, such as by never sending the request that the rule is for.
 */
import { dig } from '../model/json.js';
import { findLabel, upstreamsWithLabel, vocabularyOf } from '../model/labels.js';
import { isForMessages, type Match } from '../model/match.js';
import {
  ruleIdsOf,
  type Expectation,
  type ExpectedStep,
  type RecordedScenario,
} from '../model/scenario.js';
import type { AttemptLog } from './attempt-log.js';
import { insufficient, type Objection } from './objection.js';

function matchOf(id: string, { start }: AttemptLog): Match {
  const rule = start.rules?.find((each) => each.id === id);
  return (dig(rule, 'match') ?? {}) as Match;
}

/** True if the side expects the client never to send the request that the rule is for. */
function isAvoided(match: Match, steps: ExpectedStep[] | undefined, log: AttemptLog): boolean {
  // A message rule's label names its stream. Steps usually leave streams out, so that is no excuse.
  if (!steps || match.label === undefined || isForMessages(match)) return false;
  // A profile that takes any name as a label cannot tell an avoided request from a misspelt one.
  const upstream = match.upstream ?? upstreamsWithLabel(log.vocabulary, match.label)[0];
  const vocabulary = vocabularyOf(log.vocabulary, upstream);
  const { otherLabels } = vocabulary;
  if (otherLabels && findLabel(vocabulary, match.label) === otherLabels) return false;
  return !steps.some(({ label }) => label === match.label);
}

/** The index of the expected step on which the rule should fire. If nothing says, it is the first. */
function dueAt({ label }: Match, steps: ExpectedStep[] = []): number {
  const fits = (step: ExpectedStep): boolean => label === undefined || step.label === label;
  const injected = steps.findIndex((step) => fits(step) && step.injected);
  return injected >= 0 ? injected : Math.max(0, steps.findIndex(fits));
}

/** Takes what the comparison found, and corrects it for the rules that should have fired and did not. */
export function allowForUnfiredRules(
  objection: Objection | undefined,
  scenario: RecordedScenario,
  { steps, unused = [] }: Expectation,
  log: AttemptLog,
): Objection | undefined {
  const unfired = ruleIdsOf(scenario).filter(
    (id) =>
      !log.rules.fired.has(id) && !unused.includes(id) && !isAvoided(matchOf(id, log), steps, log),
  );
  const stepsSent = objection?.stepsSent ?? Infinity;
  const overdue = unfired.find((id) => stepsSent > dueAt(matchOf(id, log), steps));
  const rule = objection?.result === 'INSUFFICIENT' ? (overdue ?? unfired[0]) : overdue;
  if (rule === undefined) return objection;
  const why = log.rules.nearestMisses.get(rule)?.message ?? `it was armed at L${log.start.seq}`;
  const reason = `the rule ${rule} never fired: ${why}`;
  return insufficient(
    objection?.result === 'INSUFFICIENT' ? `${objection.reason}; ${reason}` : reason,
  );
}
