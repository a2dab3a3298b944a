import { isDeepStrictEqual } from 'node:util';
import type { RecordedScenario } from '../model/scenario.js';
import type { JudgedCapture } from './judged-capture.js';

/** A scenario in a capture that differs from the one with the same ID in the loaded rule files. */
export interface ScenarioDifference {
  scenario: string;
  fields: string[];
  cite: string;
}

function differingFields(recorded: RecordedScenario, loaded: RecordedScenario): string[] {
  // A round trip through JSON drops undefined fields, as recording did.
  const asRecorded = JSON.parse(JSON.stringify(loaded)) as RecordedScenario;
  return Object.keys({ ...asRecorded, ...recorded }).filter(
    (key) => key !== 'description' && !isDeepStrictEqual(recorded[key], asRecorded[key]),
  );
}

export function differencesOf(
  { definitions, name }: JudgedCapture,
  loaded: RecordedScenario[],
): ScenarioDifference[] {
  const byId = new Map(loaded.map((scenario) => [scenario.id, scenario]));
  return [...definitions.values()].flatMap(({ scenario, line }) => {
    const current = byId.get(scenario.id);
    const fields = current ? differingFields(scenario, current) : [];
    return fields.length > 0 ? { scenario: scenario.id, fields, cite: `${name}:L${line}` } : [];
  });
}
