import { formatDuration } from '../model/duration.js';
import { isSequenceLabel, isSubmission } from '../model/labels.js';
import { limits } from '../model/limits.js';
import { INJECTED, REPLAYED } from '../model/records.js';
import { expectationOf, ruleIdsOf, type RecordedScenario } from '../model/scenario.js';
import type { Verdict } from '../model/summary.js';
import type { AttemptLog, Moment } from './attempt-log.js';
import { compareEvents } from './compare-events.js';
import { compareSteps } from './compare-steps.js';
import { insufficient, requested, type Finding } from './finding.js';

/** Why the attempt was not a clean run of its scenario, whatever the client did. */
function tainted(scenario: RecordedScenario, log: AttemptLog): string | undefined {
  const named = ruleIdsOf(scenario);
  for (const [rule, line] of log.fired) {
    if (named.includes(rule)) continue;
    return `L${line} is ${INJECTED} by ${rule}, a rule that the scenario does not name`;
  }
  if (log.releasedByEnd)
    return `a gate was released only by the attempt's end (L${log.releasedByEnd})`;
  const { message } = scenario;
  const stranger = log.steps.find(
    ({ label, facts }) =>
      label === 'P' && message !== undefined && !facts.text?.startsWith(message),
  );
  if (stranger) return `${requested(stranger)} does not start with the scenario's message`;
  if (log.incomplete) return `it holds more than the limit of ${limits.attemptEntries} steps`;
  return undefined;
}

/** The auditor takes S, M and P as one story only if they share a directory. */
function scattered(log: AttemptLog): string | undefined {
  const placed = log.steps.filter(({ label, directory }) => directory && isSequenceLabel(label));
  const elsewhere = placed.find(({ directory }) => directory !== placed[0]?.directory);
  return elsewhere && `${requested(elsewhere)} is for another directory than the steps before it`;
}

function unmet({ given = [] }: RecordedScenario, log: AttemptLog): string | undefined {
  const seen = log.steps.find(({ firstRead }) => firstRead && firstRead < log.start.seq);
  if (given.includes('fresh-directory') && seen) {
    return `the directory was already read (L${seen.firstRead}) before this attempt`;
  }
  const submission = log.steps.find(({ label }) => isSubmission(label));
  if (given.includes('running-turn') && submission && !submission.turn?.running) {
    const ended = submission.turn ? `; the last one ended at L${submission.turn.line}` : '';
    return `no turn of its session was running at ${requested(submission)}${ended}`;
  }
  return undefined;
}

function missingNote(names: string[], log: AttemptLog): Finding | undefined {
  let after = log.start.seq;
  for (const wanted of names) {
    const note = log.notes.find(({ name, line }) => name === wanted && line > after);
    if (!note) return insufficient(`the driver did not note "${wanted}" after L${after}`);
    after = note.line;
  }
  return undefined;
}

function tooShort({ quiet }: RecordedScenario, log: AttemptLog, end: Moment): Finding | undefined {
  if (!quiet || end.t - log.lastActivity >= quiet) return undefined;
  return insufficient(`the attempt ended (L${end.seq}) before ${formatDuration(quiet)} of quiet`);
}

function judge(scenario: RecordedScenario, log: AttemptLog, end: Moment | undefined): Verdict {
  if (!end) return { result: 'PENDING', reasons: [`open since L${log.start.seq}`] };
  const expected = expectationOf(scenario, log.side);
  if (!expected) return { result: 'N/A', reasons: [`the scenario rules out ${log.side}`] };
  const unclean = tainted(scenario, log) ?? scattered(log) ?? unmet(scenario, log);
  const finding =
    (unclean === undefined ? undefined : insufficient(unclean)) ??
    (expected.steps && compareSteps(expected.steps, log)) ??
    compareEvents(expected.events ?? [], log) ??
    missingNote(expected.notes ?? [], log) ??
    tooShort(scenario, log, end);
  return { result: finding?.result ?? 'PASS', reasons: finding ? [finding.reason] : [] };
}

/** The one function that gives verdicts. `end` is the `attempt.end` line, once there is one. */
export function verdictOf(log: AttemptLog, end: Moment | undefined): Verdict | null {
  const { scenario } = log.start;
  if (!scenario) return null;
  const verdict = judge(scenario, log, end);
  if (!log.replay) return verdict;
  const caveat = `${REPLAYED}: this judges the client alone, and is not native evidence`;
  return { ...verdict, reasons: [...verdict.reasons, caveat], replay: true };
}
