import type { RecordedScenario } from '../model/scenario.js';
import { standInDriver } from '../integrations/demo/index.js';
import { profiles } from '../integrations/profiles.js';
import { loadScenarios, run } from '../runner/run.js';
import { finishRun, stopSignal } from './run.js';
import { say } from './terminal.js';

export interface DemoFlags {
  opencode?: string;
  captures: string;
}

/** Scenarios that wait for a timeout are the slowest, so they start first. */
function startOrder(scenario: RecordedScenario): number {
  return JSON.stringify(scenario.expect).includes('"timeout"') ? 0 : 1;
}

export async function demo({ opencode, captures }: DemoFlags): Promise<void> {
  const signal = stopSignal();
  const scenarios = (await loadScenarios(profiles, {})).known.filter(({ suite }) => !suite);
  const result = await run({
    profiles,
    driver: standInDriver,
    sides: [
      ['before', 'before'],
      ['after', 'after'],
    ],
    scenarios: scenarios.toSorted((a, b) => startOrder(a) - startOrder(b)).map(({ id }) => id),
    tries: 20,
    serve: { captures, bodies: 'full' },
    opencode,
    patienceMs: 60_000,
    setUpMs: Infinity,
    say,
    signal,
  });
  if (result.report !== undefined) {
    say(['Captures:', ...result.captures].join('\n  '));
    say("The client was faultline's stand-in for T3, not T3 itself.");
  }
  // The demo prints nothing on stdout, so it passes no report.
  finishRun({ ...result, report: undefined }, signal);
}
