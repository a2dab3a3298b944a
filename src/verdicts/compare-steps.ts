// Pairs an attempt's steps with the expected ones, in order, and finds the first difference.
import { fitsStep, traitsOfLine, withUpstream } from '../model/labels.js';
import type { ExpectedStep } from '../model/scenario.js';
import { ABORT_GRACE_MS, type AttemptLog } from './attempt-log.js';
import { fail, insufficient, citeRequest, type Objection } from './objection.js';
import { acceptedResults, judgeReply, judgeRequest } from './judge-step.js';
import type { LoggedStep } from './logged-step.js';
import { judgeNotBefore } from './not-before.js';
import { withoutExtraResends } from './resends.js';

function endedBefore(step: LoggedStep, next: LoggedStep): boolean {
  if (step.responseLine === undefined || step.endedAt === undefined) return false;
  if (step.responseLine < next.requestLine) return true;
  return step.gaveUp && step.endedAt - next.startedAt <= ABORT_GRACE_MS;
}

/**
 * If an abort and the next request arrived while the event loop was blocked, their order is
 * unknown.
 */
function isOrderUnknown(step: LoggedStep, next: LoggedStep): boolean {
  if (!step.gaveUp || step.endedAt === undefined) return false;
  const gap = step.endedAt - next.startedAt;
  return gap - step.lateEndMs <= ABORT_GRACE_MS && gap + next.lateStartMs > ABORT_GRACE_MS;
}

/** A call to another upstream may be part of this step's own work, so it too can happen inside it. */
function nextOuterStep(steps: LoggedStep[], at: number): LoggedStep | undefined {
  const isInner = (step: LoggedStep | undefined): boolean =>
    !!step && (step.traits.nested === true || step.upstream !== steps[at]?.upstream);
  let next = at + 1;
  while (isInner(steps[next])) next++;
  return steps[next];
}

/**
 * True if required entries further on need all the remaining steps that have this entry's label.
 */
function isNeededLater(
  [first, ...later]: ExpectedStep[],
  steps: LoggedStep[],
  at: number,
): boolean {
  const required = later.filter((each) => fitsStep(first, each) && !each.optional).length;
  return required > 0 && steps.slice(at).filter((step) => fitsStep(first, step)).length <= required;
}

function comparedSteps(expected: ExpectedStep[], log: AttemptLog): LoggedStep[] {
  const repeating = expected.filter(({ repeats }) => repeats);
  const seen = new Set<string>();
  const compared = log.steps.filter((step) => {
    if (seen.has(step.name) && repeating.some((each) => fitsStep(each, step))) return false;
    seen.add(step.name);
    return log.compares(step.label, step.upstream);
  });
  return withoutExtraResends(compared, expected);
}

/** A missing step is a FAIL only once the driver has noted that the client is done. */
function missingStep(problem: string, lastStep: number, log: AttemptLog): Objection {
  const settled = log.notes.find(({ name, line }) => name === 'settled' && line > lastStep);
  if (settled) return fail(`${problem}, and the turn had settled (L${settled.line})`);
  return insufficient(`${problem} by L${log.lastLine}, and the driver did not note "settled"`);
}

/**
 * A client may send an incidental read for its own reasons, such as to fill a menu. So an extra one
 * is INSUFFICIENT, unless the other steps are a FAIL even without it.
 */
function unexplainedRead(
  read: LoggedStep,
  expected: ExpectedStep[],
  steps: LoggedStep[],
  log: AttemptLog,
): Objection {
  if (!expected.some((each) => traitsOfLine(log.vocabulary, each).incidental)) {
    const rest = steps.filter(
      (step) => step.traits.submits || expected.some((each) => fitsStep(each, step)),
    );
    const objection = firstDifference(expected, rest, log);
    if (objection?.result === 'FAIL')
      return fail(`${citeRequest(read)} is not expected, and ${objection.reason}`);
  }
  return insufficient(`${citeRequest(read)} is a read that the row does not explain`);
}

function firstDifference(
  expected: ExpectedStep[],
  steps: LoggedStep[],
  log: AttemptLog,
): Objection | undefined {
  const remaining = [...expected];
  /** The index of the expected step that this step would be compared with. */
  const upcoming = (step: LoggedStep): number =>
    remaining.findIndex((each) => fitsStep(each, step) || !each.optional);
  const nameOf = ({ upstream, label }: ExpectedStep): string =>
    withUpstream(log.vocabulary, upstream, label);

  /** A step must end before the next begins, unless it is expected to stay pending. */
  const overlap = (
    wanted: ExpectedStep,
    step: LoggedStep,
    next?: LoggedStep,
  ): Objection | undefined => {
    if (!next || acceptedResults(wanted).includes('pending')) return undefined;
    if (isOrderUnknown(step, next)) {
      const both = `${citeRequest(next)} came before or after the client gave up on ${citeRequest(step)}`;
      return insufficient(`the proxy stood still, and cannot tell whether ${both}`);
    }
    if (endedBefore(step, next)) return undefined;
    const isExpected = fitsStep(remaining[upcoming(next)], next);
    if (next.traits.incidental && !isExpected) return unexplainedRead(next, expected, steps, log);
    return fail(`the client sent ${citeRequest(next)} before ${citeRequest(step)} had ended`);
  };

  for (const [at, step] of steps.entries()) {
    const stepsSent = expected.length - remaining.length;
    // An optional entry must not take the step that a later, required one needs.
    while (remaining[0]?.optional && isNeededLater(remaining, steps, at)) remaining.shift();
    const wanted = remaining.splice(0, upcoming(step) + 1).at(-1);
    if (!wanted || !fitsStep(wanted, step)) {
      if (step.traits.incidental)
        return { ...unexplainedRead(step, expected, steps, log), stepsSent };
      const place = wanted
        ? `where ${nameOf(wanted)} was expected`
        : 'after the last expected step';
      return { ...fail(`the client sent ${citeRequest(step)} ${place}`), stepsSent };
    }
    const wrongRequest = judgeRequest(wanted, step, log) ?? judgeNotBefore(wanted, steps, at);
    if (wrongRequest) return { ...wrongRequest, stepsSent };
    const wrongEnd =
      overlap(wanted, step, nextOuterStep(steps, at)) ?? judgeReply(wanted, step, log);
    if (wrongEnd) return { ...wrongEnd, stepsSent: expected.length - remaining.length };
  }
  const missing = remaining.find(({ optional }) => !optional);
  if (!missing) return undefined;
  const objection = missingStep(
    `${nameOf(missing)} never came`,
    steps.at(-1)?.requestLine ?? 0,
    log,
  );
  return { ...objection, stepsSent: expected.length - remaining.length };
}

export function compareSteps(expected: ExpectedStep[], log: AttemptLog): Objection | undefined {
  return firstDifference(expected, comparedSteps(expected, log), log);
}
