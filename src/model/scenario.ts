import { z } from 'zod';
import { duration } from './duration.js';
import { identifier } from './identifier.js';
import { label } from './labels.js';
import { ruleDefinition } from './match.js';

export const DEFAULT_MIN_WAIT_MS = 4500;

export const stepResult = z.enum(['ok', 'error', 'timeout', 'aborted', 'pending']);
export type StepResult = z.infer<typeof stepResult>;

const names = z.array(z.string());

const expectedStep = z.strictObject({
  label,
  has: names.describe('IDs that the list holds, among others').optional(),
  lacks: names.describe('IDs that the list does not hold').optional(),
  skills: names.describe('Exactly these IDs, in this order').optional(),
  empty: z.boolean().describe('Whether the list is empty').optional(),
  injected: z.boolean().optional(),
  result: z.union([stepResult, z.array(stepResult).min(1)]).optional(),
  status: z.int().optional(),
  delivery: z.enum(['steer', 'queue']).nullable().optional(),
  name: z.string().describe("A command's name").optional(),
  attachment: z.boolean().describe('The prompt has files, or text after the message').optional(),
  during: z.string().describe('A note that the driver makes while this step is held').optional(),
  optional: z.boolean().describe('The step may be absent').optional(),
  repeats: z.boolean().describe('Later steps with this label are ignored').optional(),
});
export type ExpectedStep = z.infer<typeof expectedStep>;

const expectedEvent = z.strictObject({
  event: z.union([z.string(), names.min(1)]).describe('An event type, or any of several'),
  count: z.int().min(0).describe('Exactly this many; by default, at least one').optional(),
  injected: z.boolean().optional(),
});
export type ExpectedEvent = z.infer<typeof expectedEvent>;

const steps = z.array(expectedStep);
const sideInFull = z.strictObject({
  steps: steps.optional(),
  events: z.array(expectedEvent).optional(),
  notes: names.describe('Notes that the driver makes, in this order').optional(),
});
export type Expectation = z.infer<typeof sideInFull>;

const side = z.union(
  [steps, sideInFull, z.enum(['N/A', 'n/a']), z.null()],
  'expected a list of steps, {steps, events, notes}, or N/A',
);

export const scenarioFields = {
  id: identifier,
  description: z.string().optional(),
  message: z.string().describe('What the user types; a prompt must start with it').optional(),
  given: z
    .array(z.enum(['fresh-directory', 'running-turn']))
    .describe('What the capture must show before the steps')
    .optional(),
  setup: z
    .record(z.string(), z.unknown())
    .describe('Hints for a driver; no verdict reads them')
    .optional(),
  minWait: duration.optional(),
  quiet: duration.optional(),
  owed: names.describe('Evidence off this wire, supplied by notes of these names').optional(),
  expect: z
    .record(identifier, side)
    .refine((sides) => Object.keys(sides).length > 0, 'expected at least one side'),
};

/** A scenario as a capture holds it. */
export const recordedScenario = z.object({
  ...scenarioFields,
  rules: z.array(z.union([z.string(), ruleDefinition])).optional(),
});
export type RecordedScenario = z.infer<typeof recordedScenario>;

/** Undefined where the scenario rules the side out. */
export function expectationOf(scenario: RecordedScenario, name: string): Expectation | undefined {
  const expected = Object.hasOwn(scenario.expect, name) ? scenario.expect[name] : undefined;
  if (Array.isArray(expected)) return { steps: expected };
  return typeof expected === 'object' && expected !== null ? expected : undefined;
}

export function ruleIdsOf(scenario: RecordedScenario): string[] {
  return (scenario.rules ?? []).map((rule) => (typeof rule === 'string' ? rule : rule.id));
}

export function oneOrMany<T extends string>(value: T | T[]): T[] {
  return Array.isArray(value) ? value : [value];
}
