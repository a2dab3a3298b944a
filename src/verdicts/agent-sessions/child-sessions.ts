// Which events are of the session that an attempt names, or of its descendants?
import { answersTo, type NamedMessage } from '../../model/labels.js';
import type { FoundGap } from '../../model/gaps.js';
import type { AttemptLog, LoggedEvent } from '../attempt-log.js';
import type { Witness } from '../compare-facts.js';

type Descendant = Witness & NamedMessage & { session?: string };

/** The release that wrote this line kept no ancestry, though sessions of its profile have one. */
function lacksAncestry({ vocabulary }: AttemptLog, { session, facts }: Descendant): boolean {
  const hasAncestry = vocabulary.messageFacts?.includes('depth') ?? false;
  return hasAncestry && session !== undefined && facts?.['depth'] === undefined;
}

/** The capture does not show whether the topmost session that it knows of has a parent. */
export function hasUnknownRoot(log: AttemptLog, event: Descendant): boolean {
  return event.factProblems?.['depth'] !== undefined || lacksAncestry(log, event);
}

/** An event that names no session is `own`. One whose ancestors the log cannot trace is `untraced`. */
export function eventsByKin(log: AttemptLog): Record<'own' | 'untraced', LoggedEvent[]> {
  const { events, start } = log;
  if (start.session === undefined) return { own: events, untraced: [] };
  const [own, untraced]: [LoggedEvent[], LoggedEvent[]] = [[], []];
  const family = new Set<unknown>([undefined, start.session]);
  const strangers = new Set<unknown>();
  for (const event of events) {
    const { session, facts: { parent, depth } = {} } = event;
    if (parent !== undefined && family.has(parent)) family.add(session);
    const skipsAParent = Number(depth) > 1 && !strangers.has(parent);
    if (family.has(session)) own.push(event);
    else if (hasUnknownRoot(log, event) || skipsAParent) untraced.push(event);
    else strangers.add(session);
  }
  return { own, untraced };
}

/** Left out of the comparison, such an event matters only to a side that makes something of its absence. */
export function doubtOfKin(
  log: AttemptLog,
  message: Descendant,
  line: number,
): FoundGap | undefined {
  const reason = `${message.event ?? message.kind} is of a session that could descend from this attempt's`;
  // With no ancestry at all, even a child that was made in the attempt looks like a stranger.
  if (lacksAncestry(log, message) && log.expects(message))
    return { about: 'messages', line, reason };
  const isRuledOut = log.ruledOut.some((name) => answersTo(message, name));
  if (!isRuledOut && !(log.auditsServer && log.expects(message))) return undefined;
  return { about: 'absence', line, reason };
}
