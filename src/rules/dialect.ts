import type { z } from 'zod';
import type { Declaration } from '../model/declaration.js';
import { factsOfLabel, idleFields } from '../model/expected-facts.js';
import type { Problem } from '../model/issues.js';
import { findLabel, labelWords } from '../model/labels.js';
import type { Match } from '../model/match.js';
import {
  expectationOf,
  oneOrMany,
  ruleIdsOf,
  sidesOf,
  type Expectation,
  type RecordedScenario,
} from '../model/scenario.js';
import { slipFor, unknownWord } from '../model/suggest.js';
import type { Vocabulary } from '../model/vocabulary.js';

/** What a profile lets a rule file say. */
export interface Dialect {
  vocabulary: Vocabulary;
  /** The files that load with it. */
  ruleFiles: string[];
  /** The schemas of the vocabulary's shorthand. */
  shorthand?: z.ZodRawShape;
  /** What a file must repeat if it declares this profile too. */
  declaration?: Declaration;
  /** Types of message that are known to exist, so that none is taken for a misspelt kind. */
  knownTypes?: string[];
  /** Its files predate its kinds, so an expected event that looks like a misspelt one still loads. */
  predatesKinds?: boolean;
}

/** A file with such a problem still loads, with a warning. */
export interface Finding extends Problem {
  isWarning?: boolean;
}

export function* checkLabel(
  { vocabulary }: Dialect,
  label: string | undefined,
  path: PropertyKey[],
): Generator<Finding> {
  if (label === undefined || findLabel(vocabulary, label)) return;
  yield { path, message: unknownWord('label', label, labelWords(vocabulary)) };
}

/** Any type of message can be named, so only a slip of the pen for a kind can be told from one. */
export function* checkEvent(
  { vocabulary, knownTypes = [] }: Dialect,
  event: string | undefined,
  path: PropertyKey[],
): Generator<Finding> {
  const kinds = vocabulary.kinds.map(({ id }) => id);
  if (event === undefined || kinds.includes(event) || knownTypes.includes(event)) return;
  const meant = slipFor(event, kinds);
  if (meant) yield { path, message: unknownWord('kind', event, [meant]) };
}

function* checkFacts(
  facts: object | undefined,
  known: string[],
  owner: string,
  path: PropertyKey[],
): Generator<Finding> {
  for (const fact of Object.keys(facts ?? {})) {
    if (known.includes(fact)) continue;
    const problem = unknownWord('fact', fact, new Set(known));
    const message = known.length > 0 ? problem : `${problem}; ${owner} has no facts`;
    yield { path: [...path, 'facts', fact], message };
  }
}

/** A type that is no kind could turn out to be of any. */
function factsOfEvents({ kinds, messageFacts = [] }: Vocabulary, events: string[]): string[] {
  const named = kinds.filter(({ id }) => events.includes(id));
  const possible = named.length > 0 && named.length === events.length ? named : kinds;
  return [...messageFacts, ...possible.flatMap(({ facts = [] }) => facts)];
}

export function* checkMatch(dialect: Dialect, { label, event, facts }: Match): Generator<Finding> {
  yield* checkLabel(dialect, label, ['match', 'label']);
  yield* checkEvent(dialect, event, ['match', 'event']);
  const known = factsOfEvents(dialect.vocabulary, event === undefined ? [] : [event]);
  yield* checkFacts(facts, known, event ?? 'a message', ['match']);
}

function* checkSteps(
  dialect: Dialect,
  { steps = [] }: Expectation,
  path: PropertyKey[],
): Generator<Finding> {
  for (const [at, step] of steps.entries()) {
    const traits = findLabel(dialect.vocabulary, step.label);
    yield* checkLabel(dialect, step.label, [...path, at, 'label']);
    if (!traits) continue;
    yield* checkFacts(step.facts, factsOfLabel(traits), step.label, [...path, at]);
    for (const field of idleFields(step, dialect.vocabulary)) {
      const message = `means nothing for ${step.label}, so this side can only be INSUFFICIENT`;
      yield { path: [...path, at, field], message, isWarning: true };
    }
  }
}

function* checkEvents(
  dialect: Dialect,
  { events = [] }: Expectation,
  path: PropertyKey[],
): Generator<Finding> {
  for (const [at, { event, facts }] of events.entries()) {
    const names = oneOrMany(event);
    for (const name of names) {
      for (const slip of checkEvent(dialect, name, [...path, at, 'event']))
        yield { ...slip, isWarning: dialect.predatesKinds };
    }
    const known = factsOfEvents(dialect.vocabulary, names);
    yield* checkFacts(facts, known, names.join(' or '), [...path, at]);
  }
}

export function* checkScenario(dialect: Dialect, scenario: RecordedScenario): Generator<Finding> {
  const rules = ruleIdsOf(scenario);
  for (const side of sidesOf(scenario)) {
    const expected = expectationOf(scenario, side) ?? {};
    const path = ['expect', side];
    const isList = Array.isArray(scenario.expect?.[side]);
    yield* checkSteps(dialect, expected, isList ? path : [...path, 'steps']);
    yield* checkEvents(dialect, expected, [...path, 'events']);
    for (const [at, { match, requests, writes }] of (expected.atMost ?? []).entries()) {
      yield* checkLabel(dialect, match?.label, [...path, 'atMost', at, 'match', 'label']);
      if ((requests ?? writes) === undefined)
        yield { path: [...path, 'atMost', at], message: 'needs requests or writes' };
    }
    for (const [at, rule] of (expected.unused ?? []).entries()) {
      if (rules.includes(rule)) continue;
      const message = unknownWord('rule of this scenario', rule, rules);
      yield { path: [...path, 'unused', at], message };
    }
  }
}
