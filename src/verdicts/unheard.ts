// Could an event have been due while the client was not listening?
import type { FoundGap } from '../model/gaps.js';
import type { AttemptLog } from './attempt-log.js';
import { eventsByKin } from './agent-sessions/child-sessions.js';
import type { LoggedStep } from './logged-step.js';
import { hasPendingWork } from './agent-sessions/pending-work.js';

/** When an attempt's client listened, as `StreamGaps` finds it. */
export interface Listening {
  /** The line of the first standing stream, if that is inside the attempt. */
  began?: number;
  /** The first line at which the client closed a stream that had no twin. */
  left?: number;
  /** Where a profile has no prompts: each labelled write, and whether its events could be seen. */
  writes: Map<LoggedStep, boolean>;
}

const CLOSED = 'the client closed the stream';

function absence(line: number, reason: string): FoundGap {
  return { about: 'absence', line, reason };
}

/** Events are due from a prompt until the work that it set off is done. With none, at any time. */
function aroundPrompts(log: AttemptLog): FoundGap | undefined {
  const { began, left } = log.listening;
  if (log.steps.some(({ traits }) => traits.submits))
    return left && hasPendingWork(log)
      ? absence(left, `${CLOSED} in mid-turn, or with a turn still to come`)
      : undefined;
  if (began)
    return absence(began, 'this stream opened after the attempt began, and no prompt was sent');
  return left ? absence(left, `${CLOSED}, and no prompt was sent`) : undefined;
}

function sentUnheard({ label, requestLine }: LoggedStep): FoundGap {
  return absence(requestLine, `${label} was sent while no stream was open`);
}

/** Nothing says which write sets events off, or when they are over. */
function aroundWrites(log: AttemptLog): FoundGap | undefined {
  const { left, writes } = log.listening;
  const all = [...writes.keys()];
  const unheard = all.filter((step) => !writes.get(step));
  // The last sort of write is the likeliest, since a login and the like come first.
  const lastOther = all.findLast(({ label }) => label !== all.at(-1)?.label)?.requestLine ?? 0;
  const likeliest = unheard.find(({ requestLine }) => requestLine > lastOther);
  if (likeliest) return sentUnheard(likeliest);

  if (all.length > 0 && all.every(({ wasWithheld }) => wasWithheld)) return undefined;
  // To judge the server, any time with no stream counts. An answer may not be the last.
  const doubt = unheard[0] ? sentUnheard(unheard[0]) : left && absence(left, CLOSED);
  if (!doubt || !log.auditsServer) return undefined;
  const asked = all.find((step) => writes.get(step))?.requestLine ?? 0;
  const wasAnswered = eventsByKin(log).own.some(
    ({ direction, action, line }) =>
      direction === 'to-client' && action !== 'inject' && line > asked,
  );
  return wasAnswered ? { ...doubt, about: 'shortfall' } : doubt;
}

export function doubtOfUnheard(log: AttemptLog): FoundGap | undefined {
  return log.hasPrompts ? aroundPrompts(log) : aroundWrites(log);
}
