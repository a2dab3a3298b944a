// A scenario names the rules to arm, and says what each side (each client under test) must then do.
import { z } from 'zod';
import { duration } from './duration.js';
import { identifier } from './identifier.js';
import { jsonObject, label, match, ruleDefinition, upstream } from './match.js';

export const DEFAULT_MIN_WAIT_MS = 4500;

/** The expectation of every side that has none of its own name. */
export const ANY_SIDE = 'any';

/** The note that says that a driver broke, or was stopped, before its client had finished. */
export const ABANDONED = 'driver-abandoned';

export const stepResult = z.enum(['ok', 'error', 'timeout', 'aborted', 'pending']);
export type StepResult = z.infer<typeof stepResult>;

const names = z.array(z.string());
const facts = jsonObject.describe('A subset of its facts').optional();

const stepFields = {
  label,
  upstream: upstream.optional(),
  facts,
  has: names.describe('IDs that the list holds, among others').optional(),
  lacks: names.describe('IDs that the list does not hold').optional(),
  empty: z.boolean().describe('Whether the list is empty').optional(),
  injected: z.boolean().optional(),
  result: z.union([stepResult, z.array(stepResult).min(1)]).optional(),
  status: z.int().optional(),
  attachment: z.boolean().describe('The prompt has files, or text after the message').optional(),
  during: z.string().describe('A note that the driver makes while this step is held').optional(),
  notBefore: duration
    .describe('It starts at least this long after the step before it ended')
    .optional(),
  optional: z.boolean().describe('The step may be absent').optional(),
  repeats: z.boolean().describe('Later steps with this label are ignored').optional(),
};

const eventFields = {
  event: z.union([z.string(), names.min(1)]).describe('A type or kind, or any of several'),
  upstream: upstream.optional(),
  facts,
  count: z.int().min(0).describe('Exactly this many; by default, at least one').optional(),
  injected: z.boolean().optional(),
};

const noteFields = {
  name: z.string(),
  data: z.unknown().describe('A subset').optional(),
  oneOf: z.array(z.unknown()).min(1).describe('Subsets, any one of which will do').optional(),
};

const limitMatch = match.pick({ upstream: true, label: true, method: true, path: true }).shape;

const limitFields = {
  requests: z.int().min(0).describe('The most that the client may send').optional(),
  writes: z
    .int()
    .min(0)
    .describe('The most that may reach the upstream; tries under one idempotency key are one')
    .optional(),
  notBefore: duration
    .describe('After a rule fails a request, the client must not repeat it sooner than this')
    .optional(),
};

function fieldsOfSide(mapping: typeof z.looseObject, shorthand: z.ZodRawShape) {
  return {
    steps: z.array(mapping({ ...(shorthand as object), ...stepFields })).optional(),
    events: z.array(mapping(eventFields)).optional(),
    ignoreOtherEvents: z
      .boolean()
      .describe(
        'Any events may come between the expected ones, and a count is for the whole attempt',
      )
      .optional(),
    notes: z
      .array(z.union([z.string(), mapping(noteFields)], 'expected a name, or {name, data}'))
      .describe('Notes that the driver makes, in this order')
      .optional(),
    atMost: z.array(mapping({ match: mapping(limitMatch).optional(), ...limitFields })).optional(),
    unused: names.describe('Rules of the scenario that need not fire on this side').optional(),
  };
}

/**
 * `mapping` is strict for a rule file, which refuses unknown fields, and loose for a capture, which
 * may come from a later release. `shorthand` holds the fields that a profile adds to an expected
 * step.
 */
function fieldsOfScenario(mapping: typeof z.looseObject, shorthand: z.ZodRawShape) {
  const inFull = fieldsOfSide(mapping, shorthand);
  const side = z.union(
    [inFull.steps.unwrap(), mapping(inFull), z.enum(['N/A', 'n/a']), z.null()],
    'expected a list of steps, {steps, events, notes}, or N/A',
  );
  return {
    id: identifier,
    description: z.string().optional(),
    suite: identifier.describe('Listed as never run only once another of its suite has').optional(),
    message: z.string().describe('What the user types; a prompt must start with it').optional(),
    audits: z.enum(['client', 'server']).describe('Which of the two is being judged').optional(),
    given: z
      .array(z.enum(['fresh-directory', 'running-turn']))
      .describe('What the capture must show before the steps')
      .optional(),
    setup: jsonObject.describe('Hints for a driver; no verdict reads them').optional(),
    minWait: duration.optional(),
    quiet: duration.optional(),
    owed: names.describe('Evidence off this wire, supplied by notes of these names').optional(),
    expect: z
      .record(identifier, side)
      .refine((sides) => Object.keys(sides).length > 0, 'expected at least one side')
      .optional(),
  };
}

export function scenarioFields(shorthand: z.ZodRawShape): ReturnType<typeof fieldsOfScenario> {
  return fieldsOfScenario(z.strictObject as unknown as typeof z.looseObject, shorthand);
}

/** A scenario as a capture holds it. */
export const recordedScenario = z.looseObject({
  ...fieldsOfScenario(z.looseObject, {}),
  rules: z.array(z.union([z.string(), ruleDefinition])).optional(),
});
export type RecordedScenario = z.infer<typeof recordedScenario>;

type Side = NonNullable<RecordedScenario['expect']>[string];
export type Expectation = Exclude<Side, unknown[] | string | null>;
export type ExpectedStep = NonNullable<Expectation['steps']>[number];
export type ExpectedEvent = NonNullable<Expectation['events']>[number];
export type RequestLimit = NonNullable<Expectation['atMost']>[number];
export type ExpectedNote = Exclude<NonNullable<Expectation['notes']>[number], string>;

export function sidesOf({ expect = {} }: RecordedScenario): string[] {
  return Object.keys(expect);
}

/**
 * Returns undefined if the side is N/A. A scenario with no `expect` expects nothing of any side.
 */
export function expectationOf(scenario: RecordedScenario, name: string): Expectation | undefined {
  const { expect } = scenario;
  if (!expect) return {};
  const expected = expect[Object.hasOwn(expect, name) ? name : ANY_SIDE];
  if (Array.isArray(expected)) return { steps: expected };
  return typeof expected === 'object' && expected !== null ? expected : undefined;
}

/** How a client can end, as the runner writes it in the `outcome` note. */
export const OUTCOME_STATUSES = ['completed', 'failed', 'stuck'] as const;

export function expectedNotes({ notes = [] }: Expectation): ExpectedNote[] {
  return notes.map((note) => (typeof note === 'string' ? { name: note } : note));
}

const sideFields = fieldsOfSide(z.looseObject, {});

function unknownFields(known: object, values: object[] = []): string[] {
  return values.flatMap((value) => Object.keys(value)).filter((key) => !Object.hasOwn(known, key));
}

/** The top-level fields of a recorded scenario that this release does not know. */
export function unknownScenarioFields(scenario: RecordedScenario): string[] {
  return unknownFields(recordedScenario.shape, [scenario]);
}

/** The fields of a side, or of anything that it expects, that this release does not know. */
export function unknownSideFields(side: Expectation, shorthand: object = {}): string[] {
  const requestLimits = side.atMost ?? [];
  return [
    ...unknownFields(sideFields, [side]),
    ...unknownFields({ ...shorthand, ...stepFields }, side.steps),
    ...unknownFields(eventFields, side.events),
    ...unknownFields(noteFields, expectedNotes(side)),
    ...unknownFields({ match, ...limitFields }, requestLimits),
    ...unknownFields(
      limitMatch,
      requestLimits.map(({ match = {} }) => match),
    ),
  ];
}

export function ruleIdsOf(scenario: RecordedScenario): string[] {
  return (scenario.rules ?? []).map((rule) => (typeof rule === 'string' ? rule : rule.id));
}

export function oneOrMany<T extends string>(value: T | T[]): T[] {
  return Array.isArray(value) ? value : [value];
}
