// The proxy sees an event only while the client has a stream open. This finds times at which an
// event may have been due and the client was not listening.
import type { FoundGap } from '../model/gaps.js';
import type { AttemptLog } from './attempt-log.js';
import { eventsByAncestry, hasPendingWork } from './agent-sessions/index.js';
import type { LoggedStep } from './logged-step.js';

const CLOSED = 'the client closed the stream';

function absence(line: number, reason: string): FoundGap {
  return { about: 'absence', line, reason };
}

/**
 * Events are due from a prompt until its work is done. With no prompt, they are due at any time.
 */
function gapAroundPrompts(log: AttemptLog): FoundGap | undefined {
  const { began, left } = log.listening;
  if (log.steps.some(({ traits }) => traits.submits))
    return left && hasPendingWork(log)
      ? absence(left, `${CLOSED} in mid-turn, or with a turn still to come`)
      : undefined;
  if (began)
    return absence(began, 'this stream opened after the attempt began, and no prompt was sent');
  return left ? absence(left, `${CLOSED}, and no prompt was sent`) : undefined;
}

function sentWithNoStream({ name, requestLine }: LoggedStep): FoundGap {
  return absence(requestLine, `${name} was sent while no stream was open`);
}

/**
 * For a profile with no prompts, which does not say which write causes events or when they stop.
 */
function gapAroundWrites(log: AttemptLog): FoundGap | undefined {
  const { left, writes } = log.listening;
  const all = [...writes.keys()];
  const unobserved = all.filter((step) => !writes.get(step));
  // Writes with the final label are the likeliest cause, since logins and other set-up come first.
  const lastOther = all.findLast(({ name }) => name !== all.at(-1)?.name)?.requestLine ?? 0;
  const likeliest = unobserved.find(({ requestLine }) => requestLine > lastOther);
  if (likeliest) return sentWithNoStream(likeliest);

  if (all.length > 0 && all.every(({ wasWithheld }) => wasWithheld)) return undefined;
  // When the server is judged, any time with no stream is a gap: more may have followed its answer.
  const gap = unobserved[0] ? sentWithNoStream(unobserved[0]) : left && absence(left, CLOSED);
  if (!gap || !log.auditsServer) return undefined;
  const asked = all.find((step) => writes.get(step))?.requestLine ?? 0;
  const wasAnswered = eventsByAncestry(log).own.some(
    ({ direction, action, line }) =>
      direction === 'to-client' && action !== 'inject' && line > asked,
  );
  return wasAnswered ? { ...gap, about: 'shortfall' } : gap;
}

export function listeningGap(log: AttemptLog): FoundGap | undefined {
  return log.hasPrompts ? gapAroundPrompts(log) : gapAroundWrites(log);
}
