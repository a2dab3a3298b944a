// Decides which events belong to the session that an attempt names, or to its descendants.
import { answersTo, vocabularyOf, type NamedMessage } from '../../model/labels.js';
import type { FoundGap } from '../../model/gaps.js';
import type { AttemptLog, LoggedEvent } from '../attempt-log.js';
import type { ObservedFacts } from '../logged-step.js';

type SessionMessage = ObservedFacts & NamedMessage & { session?: string };

/** True for a line from an older release, which did not record the parents of sessions. */
function lacksAncestry(
  { vocabulary }: AttemptLog,
  { upstream, session, facts }: SessionMessage,
): boolean {
  const hasAncestry = vocabularyOf(vocabulary, upstream).messageFacts?.includes('depth') ?? false;
  return hasAncestry && session !== undefined && facts?.['depth'] === undefined;
}

/** True if the capture cannot trace this event's session up to a session with no parent. */
export function hasUnknownRoot(log: AttemptLog, event: SessionMessage): boolean {
  return event.factProblems?.['depth'] !== undefined || lacksAncestry(log, event);
}

/**
 * Splits out the attempt's `own` events, and the `untraced` ones whose session may or may not
 * descend from the attempt's. An event with no session counts as its own.
 */
export function eventsByAncestry(log: AttemptLog): Record<'own' | 'untraced', LoggedEvent[]> {
  const { events, start } = log;
  if (start.session === undefined) return { own: events, untraced: [] };
  const [own, untraced]: [LoggedEvent[], LoggedEvent[]] = [[], []];
  const family = new Set<unknown>([undefined, start.session]);
  const unrelated = new Set<unknown>();
  for (const event of events) {
    const { session, facts: { parent, depth } = {} } = event;
    if (parent !== undefined && family.has(parent)) family.add(session);
    const skipsAParent = Number(depth) > 1 && !unrelated.has(parent);
    if (family.has(session)) own.push(event);
    else if (hasUnknownRoot(log, event) || skipsAParent) untraced.push(event);
    else unrelated.add(session);
  }
  return { own, untraced };
}

/**
 * An untraced event is left out of the comparison. That is a gap only if the side would draw a
 * conclusion from the event's absence.
 */
export function untracedSessionGap(
  log: AttemptLog,
  message: SessionMessage,
  line: number,
): FoundGap | undefined {
  const reason = `${message.event ?? message.kind} is of a session that could descend from this attempt's`;
  // With no parents recorded, even a child session that this attempt started looks unrelated.
  if (lacksAncestry(log, message) && log.expects(message))
    return { about: 'messages', line, reason };
  const isRuledOut = log.ruledOut.some((name) => answersTo(message, name));
  if (!isRuledOut && !(log.auditsServer && log.expects(message))) return undefined;
  return { about: 'absence', line, reason };
}
