import { z } from 'zod';
import { duration } from '../model/duration.js';
import type { RecordedScenario } from '../model/scenario.js';
import { unknownWord } from '../model/suggest.js';

/** The `setup` hints that the runner follows itself, so that they work with every driver. */
export const runnerHints = z.object({
  release: z.object({ after: z.string(), count: z.int().min(1).default(1) }).optional(),
  again: z.boolean().optional(),
  /** A second attempt, with no rules, starts in another directory when the first fault fires. */
  bystander: z.boolean().optional(),
  /** The client gets this much longer than the patience. */
  extraPatience: duration.optional(),
  /** The scenario's expectation rests on `--check`. */
  check: z.boolean().optional(),
});

export function hasBystander({ setup }: RecordedScenario): boolean {
  return setup?.['bystander'] === true;
}

/**
 * For a driver's `cannot`: names each hint that neither the driver nor the runner knows. Ignoring
 * a misspelt hint would run a different scenario from the one written, and it might PASS.
 */
export function unknownHint(
  { setup = {} }: RecordedScenario,
  driverHints: string[],
): string | undefined {
  const known = [...driverHints, ...Object.keys(runnerHints.shape)];
  const problems = Object.keys(setup)
    .filter((name) => !known.includes(name))
    .map((name) => unknownWord('hint', name, known));
  return problems.length > 0 ? `setup: ${problems.join('; ')}` : undefined;
}
