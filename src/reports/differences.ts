import { isDeepStrictEqual } from 'node:util';
import type { RecordedScenario } from '../model/scenario.js';
import type { Reading } from './reading.js';

/** A recorded scenario that is not the loaded one of its ID. */
export interface Difference {
  scenario: string;
  fields: string[];
  cite: string;
}

function differingFields(recorded: RecordedScenario, loaded: RecordedScenario): string[] {
  const asRecorded = JSON.parse(JSON.stringify(loaded)) as RecordedScenario;
  return Object.keys({ ...asRecorded, ...recorded }).filter(
    (key) => key !== 'description' && !isDeepStrictEqual(recorded[key], asRecorded[key]),
  );
}

export function differencesOf(
  { definitions, name }: Reading,
  loaded: RecordedScenario[],
): Difference[] {
  const byId = new Map(loaded.map((scenario) => [scenario.id, scenario]));
  return [...definitions.values()].flatMap(({ scenario, line }) => {
    const namesake = byId.get(scenario.id);
    const fields = namesake ? differingFields(scenario, namesake) : [];
    return fields.length > 0 ? { scenario: scenario.id, fields, cite: `${name}:L${line}` } : [];
  });
}
