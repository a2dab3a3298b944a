import { traitsOf } from '../model/labels.js';
import type { ExpectedStep } from '../model/scenario.js';
import { ABORT_GRACE_MS, type AttemptLog } from './attempt-log.js';
import { fail, insufficient, requested, type Finding } from './finding.js';
import { acceptedResults, judgeReply, judgeRequest } from './judge-step.js';
import type { LoggedStep } from './logged-step.js';

function endedBefore(step: LoggedStep, next: LoggedStep): boolean {
  if (step.responseLine === undefined || step.endedAt === undefined) return false;
  if (step.responseLine < next.requestLine) return true;
  return step.gaveUp && step.endedAt - next.startedAt <= ABORT_GRACE_MS;
}

/** An abort and the next request that arrived while the proxy stood still have no known order. */
function blurredOrder(step: LoggedStep, next: LoggedStep): boolean {
  if (!step.gaveUp || step.endedAt === undefined) return false;
  const gap = step.endedAt - next.startedAt;
  return gap - step.lateEndMs <= ABORT_GRACE_MS && gap + next.lateStartMs > ABORT_GRACE_MS;
}

function nextInTurn(steps: LoggedStep[], at: number): LoggedStep | undefined {
  let next = at + 1;
  while (steps[next]?.traits.nested) next++;
  return steps[next];
}

function isNeededLater(
  [first, ...later]: ExpectedStep[],
  steps: LoggedStep[],
  at: number,
): boolean {
  const required = later.filter(
    ({ label, optional }) => label === first?.label && !optional,
  ).length;
  return (
    required > 0 && steps.slice(at).filter(({ label }) => label === first?.label).length <= required
  );
}

function comparedSteps(expected: ExpectedStep[], log: AttemptLog): LoggedStep[] {
  const repeating = new Set(expected.filter(({ repeats }) => repeats).map(({ label }) => label));
  const seen = new Set<string>();
  return log.steps.filter(({ label }) => {
    if (repeating.has(label) && seen.has(label)) return false;
    seen.add(label);
    return log.compares(label);
  });
}

/** Silence proves nothing until the driver says that the client is done. */
function stopped(problem: string, lastStep: number, log: AttemptLog): Finding {
  const settled = log.notes.find(({ name, line }) => name === 'settled' && line > lastStep);
  if (settled) return fail(`${problem}, and the turn had settled (L${settled.line})`);
  return insufficient(`${problem} by L${log.lastLine}, and the driver did not note "settled"`);
}

/** The wire cannot tell a read that the client makes for reasons of its own, such as a menu's. */
function unexplainedRead(
  read: LoggedStep,
  expected: ExpectedStep[],
  steps: LoggedStep[],
  log: AttemptLog,
): Finding {
  const named = expected.map(({ label }) => label);
  if (!named.some((label) => traitsOf(log.vocabulary, label).incidental)) {
    const rest = steps.filter(({ label, traits }) => traits.submits || named.includes(label));
    const finding = firstDifference(expected, rest, log);
    if (finding?.result === 'FAIL')
      return fail(`${requested(read)} is not expected, and ${finding.reason}`);
  }
  return insufficient(`${requested(read)} is a read that the row does not explain`);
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
    // An optional entry must not take the step that a later, required one needs.
    while (remaining[0]?.optional && isNeededLater(remaining, steps, at)) remaining.shift();
    const wanted = remaining.splice(0, upcoming(step.label) + 1).at(-1);
    if (wanted?.label !== step.label) {
      if (step.traits.incidental) return unexplainedRead(step, expected, steps, log);
      const place = wanted ? `where ${wanted.label} was expected` : 'after the last expected step';
      return fail(`the client sent ${requested(step)} ${place}`);
    }
    const wrongRequest = judgeRequest(wanted, step, log);
    if (wrongRequest) return wrongRequest;

    const next = nextInTurn(steps, at);
    const mayOverlap = acceptedResults(wanted).includes('pending');
    if (next && !mayOverlap && blurredOrder(step, next)) {
      const both = `${requested(next)} came before or after the client gave up on ${requested(step)}`;
      return insufficient(`the proxy stood still, and cannot tell whether ${both}`);
    }
    if (next && !mayOverlap && !endedBefore(step, next)) {
      const isExpected = remaining[upcoming(next.label)]?.label === next.label;
      if (next.traits.incidental && !isExpected) return unexplainedRead(next, expected, steps, log);
      return fail(`the client sent ${requested(next)} before ${requested(step)} had ended`);
    }
    const wrongReply = judgeReply(wanted, step, log);
    if (wrongReply) return wrongReply;
  }
  const missing = remaining.find(({ optional }) => !optional);
  return missing && stopped(`${missing.label} never came`, steps.at(-1)?.requestLine ?? 0, log);
}

export function compareSteps(expected: ExpectedStep[], log: AttemptLog): Finding | undefined {
  return firstDifference(expected, comparedSteps(expected, log), log);
}
