import type { RecordedScenario } from '../model/scenario.js';
import { standInDriver } from '../integrations/demo/index.js';
import { profiles } from '../integrations/profiles.js';
import { loadScenarios, run, type RunnerResult } from '../runner/run.js';
import { supervise, type ProcessOptions } from './supervise.js';
import { say } from './terminal.js';

export interface DemoFlags {
  opencode?: string;
  captures: string;
}

/** Scenarios that wait for a timeout are the slowest, so they start first. */
function startOrder(scenario: RecordedScenario): number {
  return JSON.stringify(scenario.expect).includes('"timeout"') ? 0 : 1;
}

async function runDemo(
  options: ProcessOptions,
  opencode: string | undefined,
): Promise<RunnerResult> {
  const scenarios = (await loadScenarios(profiles, {})).known.filter(({ suite }) => !suite);
  const result = await run({
    ...options,
    profiles,
    driver: standInDriver,
    sides: [
      ['before', 'before'],
      ['after', 'after'],
    ],
    scenarios: scenarios.toSorted((a, b) => startOrder(a) - startOrder(b)).map(({ id }) => id),
    tries: 20,
    opencode,
    patienceMs: 60_000,
    setUpMs: Infinity,
  });
  if (result.report !== undefined) {
    say(['Captures:', ...result.captures].join('\n  '));
    say("The client was faultline's stand-in for T3, not T3 itself.");
  }
  // The demo prints nothing on stdout, so it passes no report.
  return { ...result, report: undefined };
}

export function demo({ opencode, captures }: DemoFlags): Promise<void> {
  return supervise({ captures, bodies: 'full' }, (options) => runDemo(options, opencode));
}
