// Which doubts bear on which part of a verdict.
import { knownEvents } from '../model/labels.js';
import type { EvidenceGap } from '../model/records.js';
import type { Expectation } from '../model/scenario.js';
import { slipFor } from '../model/suggest.js';
import type { AttemptLog, Moment } from './attempt-log.js';
import { doubtOfKin, eventsByKin } from './agent-sessions/child-sessions.js';
import { doubtOfUnheard } from './unheard.js';

/** All that the proxy may have missed in an attempt. */
export function evidenceGapsOf(log: AttemptLog, end: Moment): EvidenceGap[] {
  const all = [...log.doubts, ...(end.doubts ?? []), ...log.rules.namesakes];
  if (!log.heardStream && log.expected?.events?.length) {
    const reason = 'no stream was open at any time in this attempt, so no event could be seen';
    all.push({ about: 'messages', line: log.start.seq, reason });
  }
  const unheard = doubtOfUnheard(log);
  if (unheard) all.push(unheard);
  const [kin] = eventsByKin(log).untraced.flatMap(
    (event) => doubtOfKin(log, event, event.line) ?? [],
  );
  return kin ? [...all, kin] : all;
}

export function doubtAbout(
  sorts: (string | false | undefined)[],
  log: AttemptLog,
  end: Moment,
): string | undefined {
  const doubt = evidenceGapsOf(log, end).find(({ about }) => sorts.includes(about));
  return doubt && `L${doubt.line}: ${doubt.reason}`;
}

/** Only a doubt about what the side looks at counts. */
export function missed(
  { steps, events = [], atMost }: Expectation,
  log: AttemptLog,
  end: Moment,
): string | undefined {
  const ofSteps = (steps ?? atMost) ? ['steps', 'traffic'] : [];
  const ofEvents = events.length > 0 ? ['messages', 'disturbance', 'traffic'] : [];
  return doubtAbout(['all', ...ofSteps, ...ofEvents], log, end);
}

/** That an event or a write did not come, or came no more often, is shown only where none could be missed. */
export function unprovenAbsence(
  { events = [] }: Expectation,
  log: AttemptLog,
  end: Moment,
): string | undefined {
  const absent = log.ruledOut;
  const known = knownEvents(log.vocabulary);
  const slip = absent.find((event) => !known.includes(event) && slipFor(event, known));
  if (slip)
    return `the scenario (L${log.start.seq}) rules out "${slip}", which looks like a misspelt kind or type`;
  const rulesOut = absent.length > 0;
  const needsAll = rulesOut || (log.auditsServer && events.length > 0);
  return (
    doubtAbout([rulesOut && 'absence', needsAll && 'gap', 'ceiling'], log, end) ??
    log.tallies.find(({ uncounted }) => uncounted)?.uncounted
  );
}
