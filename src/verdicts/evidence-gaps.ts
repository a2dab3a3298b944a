// Collects an attempt's evidence gaps, and finds the first that voids a given check.
// The categories, and the checks that each one voids, are in model/gaps.ts.
import { voids, type Check, type FoundGap, type RecordedGap } from '../model/gaps.js';
import { knownEvents } from '../model/labels.js';
import type { Expectation } from '../model/scenario.js';
import { typoOf } from '../model/suggest.js';
import type { AttemptLog, AttemptEnd } from './attempt-log.js';
import { untracedSessionGap, eventsByAncestry } from './agent-sessions/index.js';
import { listeningGap } from './listening-gaps.js';

/** Everything that the proxy may have missed in an attempt. */
export function evidenceGapsOf(log: AttemptLog, end: AttemptEnd): RecordedGap[] {
  const gaps = [...log.gaps, ...(end.doubts ?? []), ...log.rules.sameIdGaps];
  if (!log.hadStream && log.expected?.events?.length) {
    const reason = 'no stream was open at any time in this attempt, so no event could be seen';
    gaps.push({ about: 'messages', line: log.start.seq, reason } satisfies FoundGap);
  }
  const notListening = listeningGap(log);
  if (notListening) gaps.push(notListening);
  const [untraced] = eventsByAncestry(log).untraced.flatMap(
    (event) => untracedSessionGap(log, event, event.line) ?? [],
  );
  return untraced ? [...gaps, untraced] : gaps;
}

/** The line and reason of the first gap that voids any of these checks. */
export function gapVoiding(checks: Check[], log: AttemptLog, end: AttemptEnd): string | undefined {
  const gap = evidenceGapsOf(log, end).find((each) => checks.some((check) => voids(each, check)));
  return gap && `L${gap.line}: ${gap.reason}`;
}

/** A gap in the kind of traffic that the side compares. It rules out both PASS and FAIL. */
export function gapInComparedTraffic(
  { steps, events = [], atMost }: Expectation,
  log: AttemptLog,
  end: AttemptEnd,
): string | undefined {
  const checks: Check[] = ['anything'];
  if (steps ?? atMost) checks.push('steps');
  if (events.length > 0) checks.push('events');
  return gapVoiding(checks, log, end);
}

/**
 * A PASS can claim that something did not happen: an event with `count: 0`, an extra event from the
 * server, or a request past a limit. This says why the capture cannot prove that, if it cannot.
 */
export function unprovenAbsence(
  { events = [] }: Expectation,
  log: AttemptLog,
  end: AttemptEnd,
): string | undefined {
  const known = knownEvents(log.vocabulary);
  const typo = log.ruledOut.find((event) => !known.includes(event) && typoOf(event, known));
  if (typo)
    return `the scenario (L${log.start.seq}) rules out "${typo}", which looks like a misspelt kind or type`;
  const checks: Check[] = ['within-limits'];
  if (log.ruledOut.length > 0) checks.push('ruled-out-event');
  if (log.auditsServer && events.length > 0) checks.push('server-pass');
  return gapVoiding(checks, log, end) ?? log.tallies.find(({ uncounted }) => uncounted)?.uncounted;
}
