// A user's rule or scenario shadows a shipped one with the same ID, so that a release can ship a new
// ID without breaking anybody's files.
import { realpathSync } from 'node:fs';
import { sep } from 'node:path';
import { packagePath } from '../model/package.js';
import type { Rule, Scenario } from './schema.js';

const SHIPPED_FOLDERS = ['rules', 'profiles'];

export interface Sourced<T> {
  value: T;
  /** Where it is written, as `file:line:column`. */
  source: string;
  isShipped?: boolean;
}

export type RulesById = Map<string, Sourced<Rule>>;

export function isShippedFile(file: string): boolean {
  const path = realpathSync(file);
  return SHIPPED_FOLDERS.some((folder) => path.startsWith(packagePath(folder) + sep));
}

/** The shipped entries that are not shadowed, and then the user's, each in the order written. */
export function shadow<T>(shipped: Map<string, T>, own: Map<string, T>): Map<string, T> {
  return new Map([...[...shipped].filter(([id]) => !own.has(id)), ...own]);
}

/**
 * A shipped scenario's expectations were written for the shipped rules. So where a user's rule
 * shadows one that it names, the scenario gets the shipped rule written in place.
 */
export function keepShippedRules(
  scenario: Sourced<Scenario>,
  shipped: RulesById,
  current: RulesById,
): Sourced<Scenario> {
  if (!scenario.isShipped || !scenario.value.rules) return scenario;
  const rules = scenario.value.rules.map((rule) => {
    const isShadowed =
      typeof rule === 'string' && current.has(rule) && !current.get(rule)?.isShipped;
    return isShadowed ? (shipped.get(rule)?.value ?? rule) : rule;
  });
  return { ...scenario, value: { ...scenario.value, rules } };
}
