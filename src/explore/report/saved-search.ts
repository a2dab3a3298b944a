// `search.json`, in the main capture's folder, holds what a search concluded. Every report is built
// from it and from the captures, so `faultline report` later says just what `explore` said.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJsonFile } from '../../capture/json-file.js';
import { isObject } from '../../model/json.js';
import type { Chain, PlannedFault } from '../chain.js';
import { faults } from '../faults/index.js';
import { oracles } from '../oracles/index.js';
import type { Violation } from '../violation.js';

const FILE = 'search.json';
const MAX_BYTES = 64 * 1024 * 1024;

/** Faults and oracles hold code, so the file has only their names. */
function namedIn<Item extends { name: string }>(registry: readonly Item[]): z.ZodType<Item> {
  return z
    .enum(registry.map(({ name }) => name))
    .transform((name) => registry.find((item) => item.name === name) as Item);
}

const target = z.looseObject({
  type: z.enum(['step', 'event']),
  name: z.string(),
  match: z.custom(isObject),
});
const plannedFault = z
  .looseObject({ fault: namedIn(faults), target, rule: z.custom(isObject), priority: z.number() })
  .transform((planned) => planned as unknown as PlannedFault);
const chain: z.ZodType<Chain> = z.array(plannedFault).min(1);
const violation = z
  .looseObject({ oracle: namedIn(oracles), chain, whatHappened: z.string(), usualFix: z.string() })
  .transform((saved) => saved as unknown as Violation);
const attempt = z.object({ id: z.string(), cite: z.string() });

const savedTrial = z.object({
  chain,
  violations: z.array(violation),
  skipped: z.string().optional(),
  attempt: attempt.optional(),
  /** How the client ended: `same`, `changed`, `completed`, `failed` or `stuck`. */
  ending: z.string().optional(),
  /** Its violation did not come back when it was tried again. */
  isUnconfirmed: z.boolean(),
  /** What happened, if no oracle objects to it but the user might. */
  toJudge: z.string().optional(),
});

/** These are saved ungrouped, because a bug's other faults may be in another shard. */
const savedConfirmation = z.object({
  violation,
  duplicates: z.array(violation),
  isReproduced: z.boolean(),
  caveat: z.string().optional(),
  attempt,
  scenario: z.string(),
  command: z.string(),
});

const savedSearch = z.object({
  format: z.literal(1),
  shard: z.object({ index: z.int().min(1), count: z.int().min(1).max(999) }).optional(),
  /** The folders of the search's other captures, which lie beside the main one. */
  otherCaptures: z.array(z.string().regex(/^[^/\\]+$/)),
  /** The targets of a fault-free run, in the order in which the client used them. */
  places: z.array(z.string()),
  stoppedEarly: z.boolean(),
  warnings: z.array(z.string()),
  notes: z.array(z.string()),
  trials: z.array(savedTrial),
  confirmed: z.array(savedConfirmation),
});

export type SavedSearch = z.output<typeof savedSearch>;
export type SavedTrial = z.output<typeof savedTrial>;
export type SavedConfirmation = z.output<typeof savedConfirmation>;

export function saveSearch(directory: string, search: SavedSearch): void {
  const names = new Map<unknown, string>([...faults, ...oracles].map((it) => [it, it.name]));
  const text = JSON.stringify(search, (_key, value: unknown) => names.get(value) ?? value);
  writeFileSync(join(directory, FILE), `${text}\n`);
}

export function readSearch(directory: string): SavedSearch | undefined {
  return readJsonFile(join(directory, FILE), savedSearch, MAX_BYTES);
}
