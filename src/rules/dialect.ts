// Checks that a rule or scenario uses only the labels, events and facts that its profile has.
import type { z } from 'zod';
import type { Declaration } from '../model/declaration.js';
import { factsOfLabel, inapplicableFields } from '../model/expected-facts.js';
import type { Problem } from '../model/issues.js';
import { digText } from '../model/json.js';
import { findLabel, labelWords, upstreamsWithLabel, type Labelled } from '../model/labels.js';
import type { Match } from '../model/match.js';
import {
  expectationOf,
  expectedNotes,
  oneOrMany,
  OUTCOME_STATUSES,
  ruleIdsOf,
  sidesOf,
  type Expectation,
  type ExpectedEvent,
  type ExpectedStep,
  type RecordedScenario,
} from '../model/scenario.js';
import { typoOf, unknownWord } from '../model/suggest.js';
import type { RunVocabulary } from '../model/upstreams.js';
import type { Vocabulary } from '../model/vocabulary.js';

/** What a profile lets a rule file say. */
export interface Dialect {
  vocabulary: RunVocabulary;
  /** The dialect of each named upstream. Absent if the upstreams are not known, as under `check`. */
  upstreams?: ReadonlyMap<string, Dialect>;
  mayHaveOtherUpstreams?: boolean;
  /** The rule files that load with the profile. */
  ruleFiles: string[];
  /** The schemas of the fields that the profile adds to an expected step. */
  shorthand?: z.ZodRawShape;
  /**
   * The profile's declaration. Any other file that declares the same name must be identical to it.
   */
  declaration?: Declaration;
  /** For a profile that takes its labels from the traffic: why no request can have this one. */
  labelProblem?: (label: string) => string | undefined;
  /** Types of message that are known to exist, so that none is taken for a misspelt kind. */
  knownTypes?: string[];
  /**
   * Makes an expected event that looks like a misspelt kind a warning, so that older files still
   * load.
   */
  predatesKinds?: boolean;
}

/** A problem refuses the file, unless it is only a warning. */
export interface RuleProblem extends Problem {
  isWarning?: boolean;
}

/**
 * Refuses an unknown upstream, and otherwise runs `check` in the dialect of the upstream that the entry
 * is for. Nothing can be checked for an upstream whose profile is not known yet.
 */
export function* checkFor(
  dialect: Dialect,
  { upstream, label }: Labelled,
  path: PropertyKey[],
  check: (own: Dialect) => Iterable<RuleProblem>,
): Generator<RuleProblem> {
  const { upstreams, vocabulary, mayHaveOtherUpstreams } = dialect;
  const name =
    upstream ?? vocabulary.defaultUpstream ?? (label && upstreamsWithLabel(vocabulary, label)[0]);
  const own = name ? upstreams?.get(name) : dialect;
  if (own) yield* check(own);
  if (own || !name || !upstreams || mayHaveOtherUpstreams) return;
  const advice = upstreams.size > 0 ? '' : '; name it with --upstream NAME=URL';
  const message = unknownWord('upstream', name, upstreams.keys()) + advice;
  yield { path: [...path, 'upstream'], message };
}

export function* checkLabel(
  { vocabulary, labelProblem }: Dialect,
  label: string | undefined,
  path: PropertyKey[],
): Generator<RuleProblem> {
  if (label === undefined) return;
  const message = findLabel(vocabulary, label)
    ? labelProblem?.(label)
    : unknownWord('label', label, labelWords(vocabulary));
  if (message !== undefined) yield { path, message };
}

/**
 * A rule may name any type of message, so we can only refuse a name that looks like a misspelt
 * kind.
 */
export function* checkEvent(
  { vocabulary, knownTypes = [] }: Dialect,
  event: string | undefined,
  path: PropertyKey[],
): Generator<RuleProblem> {
  // Under a profile for any service, `next` is more likely an event's name than a misspelt `text`.
  if (vocabulary.otherLabels) return;
  const kinds = vocabulary.kinds.map(({ id }) => id);
  if (event === undefined || kinds.includes(event) || knownTypes.includes(event)) return;
  const meant = typoOf(event, kinds);
  if (meant) yield { path, message: unknownWord('kind', event, [meant]) };
}

function* checkFacts(
  facts: object | undefined,
  known: string[],
  owner: string,
  path: PropertyKey[],
): Generator<RuleProblem> {
  for (const fact of Object.keys(facts ?? {})) {
    if (known.includes(fact)) continue;
    const problem = unknownWord('fact', fact, new Set(known));
    const message = known.length > 0 ? problem : `${problem}; ${owner} has no facts`;
    yield { path: [...path, 'facts', fact], message };
  }
}

/**
 * The facts that these events can have. A name that is not a kind could be a message of any kind.
 */
function factsOfEvents({ kinds, messageFacts = [] }: Vocabulary, events: string[]): string[] {
  const named = kinds.filter(({ id }) => events.includes(id));
  const possible = named.length > 0 && named.length === events.length ? named : kinds;
  return [...messageFacts, ...possible.flatMap(({ facts = [] }) => facts)];
}

export function checkMatch(run: Dialect, match: Match): Generator<RuleProblem> {
  const { label, event, facts } = match;
  return checkFor(run, match, ['match'], function* (dialect) {
    yield* checkLabel(dialect, label, ['match', 'label']);
    yield* checkEvent(dialect, event, ['match', 'event']);
    const known = factsOfEvents(dialect.vocabulary, event === undefined ? [] : [event]);
    yield* checkFacts(facts, known, event ?? 'a message', ['match']);
  });
}

function* checkStep(
  dialect: Dialect,
  step: ExpectedStep,
  path: PropertyKey[],
): Generator<RuleProblem> {
  const traits = findLabel(dialect.vocabulary, step.label);
  yield* checkLabel(dialect, step.label, [...path, 'label']);
  if (!traits) return;
  yield* checkFacts(step.facts, factsOfLabel(traits), step.label, path);
  for (const field of inapplicableFields(step, dialect.vocabulary)) {
    const message = `means nothing for ${step.label}, so this side can only be INSUFFICIENT`;
    yield { path: [...path, field], message, isWarning: true };
  }
}

function* checkSteps(
  dialect: Dialect,
  { steps = [] }: Expectation,
  path: PropertyKey[],
): Generator<RuleProblem> {
  if (steps[0]?.notBefore !== undefined)
    yield { path: [...path, 0, 'notBefore'], message: 'needs a step before this one' };
  for (const [at, step] of steps.entries())
    yield* checkFor(dialect, step, [...path, at], (own) => checkStep(own, step, [...path, at]));
}

function* checkExpectedEvent(
  dialect: Dialect,
  { event, facts }: ExpectedEvent,
  path: PropertyKey[],
): Generator<RuleProblem> {
  const names = oneOrMany(event);
  for (const name of names) {
    for (const typo of checkEvent(dialect, name, [...path, 'event']))
      yield { ...typo, isWarning: dialect.predatesKinds };
  }
  yield* checkFacts(facts, factsOfEvents(dialect.vocabulary, names), names.join(' or '), path);
}

function* checkEvents(
  dialect: Dialect,
  { events = [] }: Expectation,
  path: PropertyKey[],
): Generator<RuleProblem> {
  for (const [at, event] of events.entries()) {
    const place = [...path, at];
    yield* checkFor(dialect, event, place, (own) => checkExpectedEvent(own, event, place));
  }
}

/** Only warns, because a script of the user's own may write an `outcome` note with any status. */
function* checkOutcomes(expected: Expectation, path: PropertyKey[]): Generator<RuleProblem> {
  for (const [at, { name, data, oneOf = [] }] of expectedNotes(expected).entries()) {
    if (name !== 'outcome') continue;
    for (const status of [data, ...oneOf].flatMap((each) => digText(each, 'status') ?? [])) {
      if (OUTCOME_STATUSES.some((known) => known === status)) continue;
      const message = unknownWord('status', status, OUTCOME_STATUSES);
      yield { path: [...path, at], message, isWarning: true };
    }
  }
}

export function* checkScenario(
  dialect: Dialect,
  scenario: RecordedScenario,
): Generator<RuleProblem> {
  const rules = ruleIdsOf(scenario);
  for (const side of sidesOf(scenario)) {
    const expected = expectationOf(scenario, side) ?? {};
    const path = ['expect', side];
    const isList = Array.isArray(scenario.expect?.[side]);
    yield* checkSteps(dialect, expected, isList ? path : [...path, 'steps']);
    yield* checkEvents(dialect, expected, [...path, 'events']);
    yield* checkOutcomes(expected, [...path, 'notes']);
    for (const [at, { match = {}, requests, writes, notBefore }] of (
      expected.atMost ?? []
    ).entries()) {
      const place = [...path, 'atMost', at, 'match'];
      yield* checkFor(dialect, match, place, (own) =>
        checkLabel(own, match.label, [...place, 'label']),
      );
      if ((requests ?? writes ?? notBefore) === undefined)
        yield { path: [...path, 'atMost', at], message: 'needs requests, writes or notBefore' };
    }
    for (const [at, rule] of (expected.unused ?? []).entries()) {
      if (rules.includes(rule)) continue;
      const message = unknownWord('rule of this scenario', rule, rules);
      yield { path: [...path, 'unused', at], message };
    }
  }
}
