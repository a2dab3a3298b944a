// Which events are of the session that an attempt names, or of its descendants?
import { answersTo, type NamedMessage } from '../model/labels.js';
import type { Doubt } from '../model/records.js';
import type { AttemptLog, LoggedEvent } from './attempt-log.js';
import type { Witness } from './compare-facts.js';

/** The proxy never learnt whether the topmost session that it knows of has a parent. */
export function hasUnknownRoot({ factProblems }: Witness): boolean {
  return factProblems?.['depth'] !== undefined;
}

/** An event that names no session is `own`. One whose ancestors the log cannot trace is `untraced`. */
export function eventsByKin({
  events,
  start,
}: AttemptLog): Record<'own' | 'untraced', LoggedEvent[]> {
  if (start.session === undefined) return { own: events, untraced: [] };
  const [own, untraced]: [LoggedEvent[], LoggedEvent[]] = [[], []];
  const family = new Set<unknown>([undefined, start.session]);
  const strangers = new Set<unknown>();
  for (const event of events) {
    const { session, facts: { parent, depth } = {} } = event;
    if (parent !== undefined && family.has(parent)) family.add(session);
    const skipsAParent = Number(depth) > 1 && !strangers.has(parent);
    if (family.has(session)) own.push(event);
    else if (hasUnknownRoot(event) || skipsAParent) untraced.push(event);
    else strangers.add(session);
  }
  return { own, untraced };
}

/** Left out of the comparison, such an event matters only to a side that makes something of its absence. */
export function doubtOfKin(
  log: AttemptLog,
  message: NamedMessage,
  line: number,
): Doubt | undefined {
  const isRuledOut = log.ruledOut.some((name) => answersTo(message, name));
  if (!isRuledOut && !(log.auditsServer && log.expects(message))) return undefined;
  const reason = `${message.event ?? message.kind} is of a session that could descend from this attempt's`;
  return { about: 'absence', line, reason };
}
