import { isSequenceLabel, isSkillRead } from '../model/labels.js';
import type { ExpectedStep } from '../model/scenario.js';
import { ABORT_GRACE_MS, type AttemptLog, type LoggedStep } from './attempt-log.js';
import { acceptedResults, compareReply, compareRequest } from './compare-step.js';
import { fail, insufficient, requested, type Finding } from './finding.js';

function endedBefore(step: LoggedStep, next: LoggedStep): boolean {
  if (step.responseLine === undefined || step.endedAt === undefined) return false;
  if (step.responseLine < next.requestLine) return true;
  return step.gaveUp && step.endedAt - next.startedAt <= ABORT_GRACE_MS;
}

function comparedSteps(expected: ExpectedStep[], log: AttemptLog): LoggedStep[] {
  const named = new Set(expected.map(({ label }) => label));
  const repeating = new Set(expected.filter(({ repeats }) => repeats).map(({ label }) => label));
  const seen = new Set<string>();
  return log.steps.filter(({ label }) => {
    if (repeating.has(label) && seen.has(label)) return false;
    seen.add(label);
    return isSequenceLabel(label) || named.has(label);
  });
}

/** Silence proves nothing until the driver says that the client is done. */
function stopped(problem: string, log: AttemptLog): Finding {
  const settled = log.notes.find(({ name }) => name === 'settled');
  if (settled) return fail(`${problem}, and the turn had settled (L${settled.line})`);
  return insufficient(`${problem} by L${log.lastLine}, and the driver did not note "settled"`);
}

/** A skill read may be a menu's, which the wire cannot tell from the resolver's. */
function unexplainedRead(
  read: LoggedStep,
  expected: ExpectedStep[],
  steps: LoggedStep[],
  log: AttemptLog,
): Finding {
  if (!expected.some(({ label }) => isSkillRead(label))) {
    const rest = steps.filter(({ label }) => !isSkillRead(label) && label !== 'M');
    const finding = firstDifference(expected, rest, log);
    if (finding?.result === 'FAIL')
      return fail(`${requested(read)} is not expected, and ${finding.reason}`);
  }
  return insufficient(`${requested(read)} is a skill read that the row does not explain`);
}

function firstDifference(
  expected: ExpectedStep[],
  steps: LoggedStep[],
  log: AttemptLog,
): Finding | undefined {
  const remaining = [...expected];
  /** The expectation that a step with this label would meet next. */
  const upcoming = (label: string | undefined): number =>
    remaining.findIndex((each) => each.label === label || !each.optional);

  for (const [at, step] of steps.entries()) {
    const wanted = remaining.splice(0, upcoming(step.label) + 1).at(-1);
    if (wanted?.label !== step.label) {
      if (isSkillRead(step.label)) return unexplainedRead(step, expected, steps, log);
      const place = wanted ? `where ${wanted.label} was expected` : 'after the last expected step';
      return fail(`the client sent ${requested(step)} ${place}`);
    }
    const wrongRequest = compareRequest(wanted, step, log);
    if (wrongRequest) return wrongRequest;

    const next = steps[at + 1];
    const mayOverlap = acceptedResults(wanted).includes('pending');
    if (next && !mayOverlap && !endedBefore(step, next)) {
      const isExpected = remaining[upcoming(next.label)]?.label === next.label;
      if (isSkillRead(next.label) && !isExpected)
        return unexplainedRead(next, expected, steps, log);
      return fail(`the client sent ${requested(next)} before ${requested(step)} had ended`);
    }
    const wrongReply = compareReply(wanted, step, log);
    if (wrongReply) return wrongReply;
  }
  const missing = remaining.find(({ optional }) => !optional);
  return missing && stopped(`${missing.label} never came`, log);
}

export function compareSteps(expected: ExpectedStep[], log: AttemptLog): Finding | undefined {
  return firstDifference(expected, comparedSteps(expected, log), log);
}
