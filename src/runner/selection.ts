import { ANY_SIDE, sidesOf, type RecordedScenario } from '../model/scenario.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from '../rules/document.js';
import type { Client } from './driver.js';

function judges(scenario: RecordedScenario, side: string): boolean {
  return sidesOf(scenario).some((name) => name === side || name === ANY_SIDE);
}

export function namedScenarios(all: RecordedScenario[], ids: string[]): RecordedScenario[] {
  const known = new Map(all.map((scenario) => [scenario.id, scenario]));
  return [...new Set(ids)].map(
    (id) => known.get(id) ?? refuse([`--scenario: ${unknownWord('scenario', id, known.keys())}`]),
  );
}

/** The scenarios that were asked for, or all that judge this side. It needs no client, so it can refuse early. */
export function scenariosFor(
  all: RecordedScenario[],
  ids: string[],
  side: string,
): RecordedScenario[] {
  const asked = ids.length > 0 ? namedScenarios(all, ids) : all;
  const explored = ids.length > 0 ? asked.find(({ expect }) => !expect) : undefined;
  if (explored) refuse([`--scenario: ${explored.id} has no "expect", so it can only be explored`]);
  const judging = asked.filter((scenario) => judges(scenario, side));
  const stranger =
    ids.length > 0 || judging.length === 0
      ? asked.find((it) => it.expect && !judges(it, side))
      : undefined;
  if (stranger) refuse([`--side: ${stranger.id}: ${unknownWord('side', side, sidesOf(stranger))}`]);
  if (judging.length === 0)
    refuse(['there is no scenario to run; give some with --rules or --profile']);
  return judging;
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
