// Checks `notBefore`: that the client waited long enough after one step before it sent the next.
import { formatDuration } from '../model/duration.js';
import type { ExpectedStep } from '../model/scenario.js';
import { ABORT_GRACE_MS } from './attempt-log.js';
import type { LoggedStep } from './logged-step.js';
import { citeReply, citeRequest, fail, insufficient, type Objection } from './objection.js';
import { TIMER_TOLERANCE_MS } from './tally.js';

/** A streamed reply ends when its stream closes. If that outlasts the next step, its opening counts. */
function endOf(step: LoggedStep, next: LoggedStep): { t: number; lateMs: number } {
  const { streamEnd, endedAt = Infinity, lateEndMs } = step;
  if (streamEnd && streamEnd.t <= next.startedAt + ABORT_GRACE_MS) return streamEnd;
  return { t: endedAt, lateMs: lateEndMs };
}

export function judgeNotBefore(
  { notBefore }: ExpectedStep,
  steps: LoggedStep[],
  at: number,
): Objection | undefined {
  const step = steps[at];
  if (notBefore === undefined || !step) return undefined;
  // A nested step happens inside another, so the wait runs from the end of the outer one.
  const previous = steps
    .slice(0, at)
    .findLast(({ traits }) => step.traits.nested || !traits.nested);
  if (!previous) return undefined;
  const end = endOf(previous, step);
  const waited = step.startedAt - end.t;
  const required = notBefore - TIMER_TOLERANCE_MS;
  if (waited - step.lateStartMs >= required) return undefined;
  const wanted = formatDuration(notBefore);
  if (waited + end.lateMs >= required) {
    const question = `whether the client waited ${wanted} before ${citeRequest(step)}`;
    return insufficient(`the proxy stood still, and cannot tell ${question}`);
  }
  const when = waited < 0 ? 'before' : `only ${formatDuration(waited)} after`;
  return fail(
    `the client sent ${citeRequest(step)} ${when} ${citeReply(previous)} ended; expected a wait of at least ${wanted}`,
  );
}
