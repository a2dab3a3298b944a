import { formatDuration } from '../model/duration.js';
import { idleFields } from '../model/expected-facts.js';
import { dig, digText } from '../model/json.js';
import { limits } from '../model/limits.js';
import { isForMessages, type Match } from '../model/match.js';
import { INJECTED, REPLAYED } from '../model/records.js';
import {
  ABANDONED,
  expectedNotes,
  ruleIdsOf,
  unknownScenarioFields,
  unknownSideFields,
  type Expectation,
  type RecordedScenario,
} from '../model/scenario.js';
import type { Verdict } from '../model/summary.js';
import type { AttemptLog, Moment } from './attempt-log.js';
import { compareEvents } from './compare-events.js';
import { compareNotes } from './compare-notes.js';
import { compareSteps } from './compare-steps.js';
import { gapInComparedTraffic, gapVoiding, unprovenAbsence } from './evidence-gaps.js';
import { insufficient, requested, type Finding } from './finding.js';

function cannotCheck(fields: string[], { start }: AttemptLog): string {
  return `the scenario (L${start.seq}) has fields that this release cannot check: ${[...new Set(fields)].join(', ')}`;
}

/** Why the side, as it is written, could prove nothing. */
function unjudgeable(expected: Expectation, log: AttemptLog): string | undefined {
  const { steps, events, notes, atMost } = expected;
  const written = `the scenario (L${log.start.seq})`;
  const unknown = unknownSideFields(expected, log.vocabulary.shorthand);
  if (unknown.length > 0) return cannotCheck(unknown, log);
  const twofold = expectedNotes(expected).find(({ data, oneOf }) => oneOf && data !== undefined);
  if (twofold) return `${written} gives the note "${twofold.name}" both data and oneOf`;
  if (!steps && !events?.length && !notes?.length && !atMost?.length)
    return `${written} expects nothing of this side`;
  for (const step of steps ?? []) {
    const idle = idleFields(step, log.vocabulary);
    if (idle.length > 0)
      return `${written} asks for ${idle.join(', ')}, which ${step.label} never has`;
  }
  return undefined;
}

/** Why the attempt was not a clean run of its scenario, whatever the client did. */
function tainted(scenario: RecordedScenario, log: AttemptLog): string | undefined {
  const named = ruleIdsOf(scenario);
  for (const [rule, line] of log.rules.fired) {
    if (named.includes(rule)) continue;
    return `L${line} is ${INJECTED} by ${rule}, a rule that the scenario does not name`;
  }
  // What a driver noted before the end is no less true for a hold that outlasted it.
  const { steps, events } = log.expected ?? {};
  if (log.releasedByEnd && (steps || events?.length))
    return `a hold was released only by the attempt's end (L${log.releasedByEnd})`;
  const abandoned = log.notes.find(({ name }) => name === ABANDONED);
  if (abandoned) return `the driver stopped before the client had finished (L${abandoned.line})`;
  const { message } = scenario;
  const stranger = log.steps.find(
    ({ traits: { text }, facts }) =>
      text && message !== undefined && !digText(facts, text)?.startsWith(message),
  );
  if (stranger) return `${requested(stranger)} does not start with the scenario's message`;
  if (log.incomplete) return `it holds more than the limit of ${limits.attemptEntries} steps`;
  return undefined;
}

/** Steps are one story only if they share a directory. */
function scattered(log: AttemptLog): string | undefined {
  const placed = log.steps.filter(({ traits, directory }) => directory && !traits.background);
  const elsewhere = placed.find(({ directory }) => directory !== placed[0]?.directory);
  return elsewhere && `${requested(elsewhere)} is for another directory than the steps before it`;
}

function otherSession({ start, steps }: AttemptLog): string | undefined {
  const named = steps.filter(({ traits, session }) => !traits.background && session);
  const stray = named.find(({ session }) => session !== (start.session ?? named[0]?.session));
  if (stray && start.session)
    return `${requested(stray)} is for another session than the attempt names`;
  const guessed = stray && named.find(({ byElimination }) => byElimination);
  return guessed && `${requested(guessed)} was placed only by elimination, among several sessions`;
}

function unmet({ given = [] }: RecordedScenario, log: AttemptLog): string | undefined {
  const seen = log.steps.find(({ firstRead }) => firstRead && firstRead < log.start.seq);
  if (given.includes('fresh-directory') && seen) {
    return `the directory was already read (L${seen.firstRead}) before this attempt`;
  }
  const submission = log.steps.find(({ traits }) => traits.submits);
  if (given.includes('running-turn') && submission && !submission.turn?.running) {
    const ended = submission.turn ? `; the last one ended at L${submission.turn.line}` : '';
    return `no turn of its session was running at ${requested(submission)}${ended}`;
  }
  return undefined;
}

/** A fault that never came tested nothing, unless the side is expected to stay out of its way. */
function neverFired(
  scenario: RecordedScenario,
  { steps, unused = [] }: Expectation,
  log: AttemptLog,
): Finding | undefined {
  const isAvoided = (id: string): boolean => {
    const match = (dig(
      log.start.rules?.find((rule) => rule.id === id),
      'match',
    ) ?? {}) as Match;
    // A message rule's label names its stream, which steps leave out as a matter of course.
    if (!steps || match.label === undefined || isForMessages(match)) return false;
    return !steps.some(({ label }) => label === match.label);
  };
  const idle = ruleIdsOf(scenario).find(
    (id) => !log.rules.fired.has(id) && !unused.includes(id) && !isAvoided(id),
  );
  if (idle === undefined) return undefined;
  const why = log.rules.nearestMisses.get(idle)?.message ?? `it was armed at L${log.start.seq}`;
  return insufficient(`the rule ${idle} never fired: ${why}`);
}

function tooShort({ quiet }: RecordedScenario, log: AttemptLog, end: Moment): Finding | undefined {
  if (!quiet || end.t - log.lastActivity >= quiet) return undefined;
  return insufficient(`the attempt ended (L${end.seq}) before ${formatDuration(quiet)} of quiet`);
}

function judge(scenario: RecordedScenario, log: AttemptLog, end: Moment | undefined): Verdict {
  if (!end) return { result: 'PENDING', reasons: [`open since L${log.start.seq}`] };
  const { expected } = log;
  if (!expected) return { result: 'N/A', reasons: [`the scenario rules out ${log.side}`] };
  const unclean =
    unjudgeable(expected, log) ??
    tainted(scenario, log) ??
    scattered(log) ??
    otherSession(log) ??
    unmet(scenario, log) ??
    gapInComparedTraffic(expected, log, end);
  if (unclean !== undefined) return { result: 'INSUFFICIENT', reasons: [unclean] };
  const absence = unprovenAbsence(expected, log, end);
  const finding =
    (expected.steps && compareSteps(expected.steps, log)) ??
    compareEvents(expected.events ?? [], log, end) ??
    log.tallies.find(({ finding }) => finding)?.finding ??
    compareNotes(expectedNotes(expected), log) ??
    tooShort(scenario, log, end) ??
    (absence === undefined ? undefined : insufficient(absence)) ??
    neverFired(scenario, expected, log);
  if (!finding) return { result: 'PASS', reasons: [] };
  // A client that was kept from its events by a rule of someone else's has an excuse for anything.
  const excuse = finding.result === 'FAIL' && gapVoiding(['any-fail'], log, end);
  if (excuse) return { result: 'INSUFFICIENT', reasons: [`${finding.reason}; ${excuse}`] };
  return { result: finding.result, reasons: [finding.reason] };
}

/** A field of the scenario itself may only describe it. The release that knew the field has the say. */
function unconfirmed(
  { result }: Verdict,
  scenario: RecordedScenario,
  log: AttemptLog,
  end: Moment | undefined,
): Verdict | undefined {
  const unknown = unknownScenarioFields(scenario);
  const isDecided = result === 'PASS' || result === 'FAIL';
  if (unknown.length === 0 || !isDecided || end?.summary?.verdict?.result === result)
    return undefined;
  return { result: 'INSUFFICIENT', reasons: [cannotCheck(unknown, log)] };
}

/** The one function that gives verdicts. `end` is the `attempt.end` line, once there is one. */
export function verdictOf(log: AttemptLog, end: Moment | undefined): Verdict | null {
  const { scenario } = log.start;
  if (!scenario) return null;
  const judged = judge(scenario, log, end);
  const verdict = unconfirmed(judged, scenario, log, end) ?? judged;
  if (!log.replay) return verdict;
  const caveat = `${REPLAYED}: this judges the client alone, and is not native evidence`;
  return { ...verdict, reasons: [...verdict.reasons, caveat], replay: true };
}
