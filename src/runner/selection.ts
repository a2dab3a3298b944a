import { ANY_SIDE, sidesOf, type RecordedScenario } from '../model/scenario.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from '../rules/document.js';
import type { Client } from './driver.js';

function hasExpectationFor(scenario: RecordedScenario, side: string): boolean {
  return sidesOf(scenario).some((name) => name === side || name === ANY_SIDE);
}

export function namedScenarios(all: RecordedScenario[], ids: string[]): RecordedScenario[] {
  const known = new Map(all.map((scenario) => [scenario.id, scenario]));
  return [...new Set(ids)].map(
    (id) => known.get(id) ?? refuse([`--scenario: ${unknownWord('scenario', id, known.keys())}`]),
  );
}

/** Replaces each suite's name with the IDs of its scenarios for the side. A scenario's own ID wins. */
function expandSuites(all: RecordedScenario[], names: string[], side: string): string[] {
  return names.flatMap((name) => {
    const suite = all.filter((it) => it.suite === name && hasExpectationFor(it, side));
    return suite.length === 0 || all.some(({ id }) => id === name)
      ? name
      : suite.map(({ id }) => id);
  });
}

/**
 * Returns the scenarios with these IDs or, with no IDs, all that have an expectation for the side.
 * It needs no client, so a mistake is refused before anything has started.
 */
export function scenariosFor(
  all: RecordedScenario[],
  ids: string[],
  side: string,
): RecordedScenario[] {
  const asked = ids.length > 0 ? namedScenarios(all, expandSuites(all, ids, side)) : all;
  const withoutExpect = ids.length > 0 ? asked.find(({ expect }) => !expect) : undefined;
  if (withoutExpect)
    refuse([`--scenario: ${withoutExpect.id} has no "expect", so it can only be explored`]);
  const applicable = asked.filter((scenario) => hasExpectationFor(scenario, side));
  const forOtherSides =
    ids.length > 0 || applicable.length === 0
      ? asked.find((it) => it.expect && !hasExpectationFor(it, side))
      : undefined;
  if (forOtherSides)
    refuse([`--side: ${forOtherSides.id}: ${unknownWord('side', side, sidesOf(forOtherSides))}`]);
  if (applicable.length === 0)
    refuse(['there is no scenario to run; give some with --rules or --profile']);
  return applicable;
}

/** Splits scenarios into those that the client can serve, and the IDs of the rest by reason. */
export function servedBy(
  client: Client,
  scenarios: RecordedScenario[],
): { served: RecordedScenario[]; unserved: Map<string, string[]> } {
  const unserved = new Map<string, string[]>();
  const served = scenarios.filter((scenario) => {
    const reason = client.cannot?.(scenario);
    if (reason) unserved.set(reason, [...(unserved.get(reason) ?? []), scenario.id]);
    return !reason;
  });
  return { served, unserved };
}
