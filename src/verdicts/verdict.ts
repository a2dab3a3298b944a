/**
 * How an attempt gets its verdict. The `Ledger` reads a capture's lines in order, and builds an
 * `AttemptLog` for each open attempt: its steps, events, notes, fired rules and evidence gaps. When
 * the attempt ends, `verdictOf` compares that log with what the scenario expects. It reads nothing
 * else, so the live proxy and a later report always agree.
 *
 * `judge` works in three stages:
 * 1. Can this run prove anything? If the scenario is flawed, the run was not clean, or the proxy
 *    may have missed traffic that the side compares, the verdict is INSUFFICIENT.
 * 2. Steps, events, request limits and notes are compared, in that order. The first `Objection`
 *    decides: FAIL if the program under test is at fault, and otherwise INSUFFICIENT.
 * 3. A rule of the scenario that should have fired, and did not, makes the verdict INSUFFICIENT.
 *    With no objection left, the verdict is PASS.
 *
 * For example, a scenario fails a read and expects a retry. If the client sends a write in place of
 * the retry, that is FAIL. If a rule that the scenario does not name fired too, it is INSUFFICIENT.
 */
import { formatDuration } from '../model/duration.js';
import { inapplicableFields } from '../model/expected-facts.js';
import { digText } from '../model/json.js';
import { limits } from '../model/limits.js';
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
import type { AttemptLog, AttemptEnd } from './attempt-log.js';
import { compareEvents } from './compare-events.js';
import { compareNotes } from './compare-notes.js';
import { compareSteps } from './compare-steps.js';
import { gapInComparedTraffic, gapVoiding, unprovenAbsence } from './evidence-gaps.js';
import { insufficient, citeRequest, type Objection } from './objection.js';
import { allowForUnfiredRules } from './unfired-rules.js';

function cannotCheck(fields: string[], { start }: AttemptLog): string {
  return `the scenario (L${start.seq}) has fields that this release cannot check: ${[...new Set(fields)].join(', ')}`;
}

/** A mistake in the scenario that keeps this side from proving anything. */
function flawInExpectation(expected: Expectation, log: AttemptLog): string | undefined {
  const { steps, events, notes, atMost } = expected;
  const written = `the scenario (L${log.start.seq})`;
  const unknown = unknownSideFields(expected, log.vocabulary.shorthand);
  if (unknown.length > 0) return cannotCheck(unknown, log);
  const ambiguous = expectedNotes(expected).find(({ data, oneOf }) => oneOf && data !== undefined);
  if (ambiguous) return `${written} gives the note "${ambiguous.name}" both data and oneOf`;
  if (!steps && !events?.length && !notes?.length && !atMost?.length)
    return `${written} expects nothing of this side`;
  for (const step of steps ?? []) {
    const unusable = inapplicableFields(step, log.vocabulary);
    if (unusable.length > 0)
      return `${written} asks for ${unusable.join(', ')}, which ${step.label} never has`;
  }
  return undefined;
}

function misnamedEvent({ start, misnamedEvents: { mistake } }: AttemptLog): string | undefined {
  return mistake && `the scenario (L${start.seq}) ${mistake}`;
}

/** Why the attempt was not a clean run of its scenario, whatever the client did. */
function uncleanRun(scenario: RecordedScenario, log: AttemptLog): string | undefined {
  const named = ruleIdsOf(scenario);
  for (const [rule, line] of log.rules.fired) {
    if (named.includes(rule)) continue;
    return `L${line} is ${INJECTED} by ${rule}, a rule that the scenario does not name`;
  }
  // A hold that lasted until the end spoils steps and events. Notes made before then still count.
  const { steps, events } = log.expected ?? {};
  if (log.releasedByEnd && (steps || events?.length))
    return `a hold was released only by the attempt's end (L${log.releasedByEnd})`;
  const abandoned = log.notes.find(({ name }) => name === ABANDONED);
  if (abandoned) return `the driver stopped before the client had finished (L${abandoned.line})`;
  const { message } = scenario;
  const otherPrompt = log.steps.find(
    ({ traits: { text }, facts }) =>
      text && message !== undefined && !digText(facts, text)?.startsWith(message),
  );
  if (otherPrompt) return `${citeRequest(otherPrompt)} does not start with the scenario's message`;
  if (log.incomplete) return `it holds more than the limit of ${limits.attemptEntries} steps`;
  return undefined;
}

/**
 * Steps in different directories may come from unrelated clients, so their order and number mean
 * nothing. A side that expects only the driver's notes depends on neither.
 */
function mixedDirectories(expected: Expectation, log: AttemptLog): string | undefined {
  if (expected.notes && !expected.steps && !expected.events && !expected.atMost) return undefined;
  const placed = log.steps.filter(({ traits, directory }) => directory && !traits.background);
  const elsewhere = placed.find(({ directory }) => directory !== placed[0]?.directory);
  return elsewhere && `${citeRequest(elsewhere)} is for another directory than the steps before it`;
}

function mixedSessions({ start, steps }: AttemptLog): string | undefined {
  const named = steps.filter(({ traits, session }) => !traits.background && session);
  const stray = named.find(({ session }) => session !== (start.session ?? named[0]?.session));
  if (stray && start.session)
    return `${citeRequest(stray)} is for another session than the attempt names`;
  const guessed = stray && named.find(({ byElimination }) => byElimination);
  return (
    guessed && `${citeRequest(guessed)} was placed only by elimination, among several sessions`
  );
}

function unmetPrecondition({ given = [] }: RecordedScenario, log: AttemptLog): string | undefined {
  const seen = log.steps.find(({ firstRead }) => firstRead && firstRead < log.start.seq);
  if (given.includes('fresh-directory') && seen) {
    return `the directory was already read (L${seen.firstRead}) before this attempt`;
  }
  const submission = log.steps.find(({ traits }) => traits.submits);
  if (given.includes('running-turn') && submission && !submission.turn?.running) {
    const ended = submission.turn ? `; the last one ended at L${submission.turn.line}` : '';
    return `no turn of its session was running at ${citeRequest(submission)}${ended}`;
  }
  return undefined;
}

function endedBeforeQuiet(
  { quiet }: RecordedScenario,
  log: AttemptLog,
  end: AttemptEnd,
): Objection | undefined {
  if (!quiet || end.t - log.lastActivity >= quiet) return undefined;
  return insufficient(`the attempt ended (L${end.seq}) before ${formatDuration(quiet)} of quiet`);
}

function firstObjection(
  scenario: RecordedScenario,
  expected: Expectation,
  log: AttemptLog,
  end: AttemptEnd,
): Objection | undefined {
  const obstacle =
    flawInExpectation(expected, log) ??
    uncleanRun(scenario, log) ??
    misnamedEvent(log) ??
    mixedDirectories(expected, log) ??
    mixedSessions(log) ??
    unmetPrecondition(scenario, log) ??
    gapInComparedTraffic(expected, log, end);
  if (obstacle !== undefined) return insufficient(obstacle);
  const absence = unprovenAbsence(expected, log, end);
  return (
    (expected.steps && compareSteps(expected.steps, log)) ??
    compareEvents(expected, log, end) ??
    log.tallies.find(({ objection }) => objection)?.objection ??
    compareNotes(expectedNotes(expected), log) ??
    endedBeforeQuiet(scenario, log, end) ??
    (absence === undefined ? undefined : insufficient(absence))
  );
}

function judge(scenario: RecordedScenario, log: AttemptLog, end: AttemptEnd | undefined): Verdict {
  if (!end) return { result: 'PENDING', reasons: [`open since L${log.start.seq}`] };
  const { expected } = log;
  if (!expected) return { result: 'N/A', reasons: [`the scenario rules out ${log.side}`] };
  const found = firstObjection(scenario, expected, log, end);
  const objection = allowForUnfiredRules(found, scenario, expected, log);
  if (!objection) return { result: 'PASS', reasons: [] };
  // We cannot blame a client whose event stream was disturbed by a rule from outside the attempt.
  const excuse = objection.result === 'FAIL' && gapVoiding(['any-fail'], log, end);
  if (excuse) return { result: 'INSUFFICIENT', reasons: [`${objection.reason}; ${excuse}`] };
  return { result: objection.result, reasons: [objection.reason] };
}

/**
 * A later release may add fields to a scenario, and we cannot tell whether they affect the verdict.
 * So a PASS or FAIL stands only if the release that wrote the capture reached the same one.
 */
function unconfirmedByWriter(
  { result }: Verdict,
  scenario: RecordedScenario,
  log: AttemptLog,
  end: AttemptEnd | undefined,
): Verdict | undefined {
  const unknown = unknownScenarioFields(scenario);
  const isDecided = result === 'PASS' || result === 'FAIL';
  if (unknown.length === 0 || !isDecided || end?.summary?.verdict?.result === result)
    return undefined;
  return { result: 'INSUFFICIENT', reasons: [cannotCheck(unknown, log)] };
}

/** The one function that gives verdicts. `end` is the `attempt.end` line, once there is one. */
export function verdictOf(log: AttemptLog, end: AttemptEnd | undefined): Verdict | null {
  const { scenario } = log.start;
  if (!scenario) return null;
  const judged = judge(scenario, log, end);
  const verdict = unconfirmedByWriter(judged, scenario, log, end) ?? judged;
  if (!log.replay) return verdict;
  const caveat = `${REPLAYED}: this judges the client alone, and is not native evidence`;
  return { ...verdict, reasons: [...verdict.reasons, caveat], replay: true };
}
