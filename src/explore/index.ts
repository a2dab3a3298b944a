/**
 * `explore` looks for a client's bugs without any hand-written rule. Take a client that sends
 * POST /orders, and retries if that fails:
 *
 * 1. Baseline (`baseline.ts`). The client runs a few times with no fault. That shows its result and
 *    its targets, which are the requests and events that can be given a fault.
 * 2. Plan (`plan.ts`). Each fault in `faults/` is aimed at each target that it applies to. One of
 *    them is "POST /orders loses its reply".
 * 3. Trials (`trial-runner.ts`). The client runs once for each entry of the plan, and an observation
 *    of what it did is built from the capture's records. This one shows two POSTs.
 * 4. Judging (`judge.ts`). Each oracle in `oracles/` compares the observation with the baseline.
 *    Here `repeated-write` reports a violation.
 * 5. Confirmation (`confirm.ts`). The violation is written as a scenario and run again. If that
 *    FAILs, it is a finding.
 * 6. Report (`report/`).
 *
 * `search.ts` repeats steps 2 to 5 for each depth. A deeper trial keeps the faults of an earlier one,
 * and adds a fault on something that only happened because of them, such as the retry.
 */
import { duration } from '../model/duration.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { RecordedScenario } from '../model/scenario.js';
import { refuse } from '../rules/document.js';
import { loadScenarios, type RunResult } from '../runner/run.js';
import { namedScenarios } from '../runner/selection.js';
import {
  countUpTo,
  flagValue,
  runnerOptions,
  sidesOf,
  type ClientSettings,
  type Host,
} from '../runner/settings.js';
import { SideRunner, type RunnerOptions } from '../runner/side-runner.js';
import { ClientRunner } from './client-runner.js';
import { Observer } from './observation.js';
import { repeatCommand } from './repeat-command.js';
import { writeReport } from './report/index.js';
import { countTrials } from './result.js';
import { Search } from './search.js';
import { sentenceOf } from './violation.js';

export interface ExploreSettings extends ClientSettings {
  /** The ID of a scenario whose message and setup every attempt uses. */
  scenario?: string;
  /** The most faults in one trial. The default is 2. */
  depth?: string | number;
  /** No trial starts after this long. The default is 10 minutes. */
  budget?: string | number;
  /** `all` adds the faults that an intact connection cannot cause. */
  faults?: 'all';
  /** One part of the plan, such as `1/3`. */
  shard?: string;
}

export interface ExploreResult extends RunResult {
  tried?: number;
  skipped?: number;
  findings?: { kind: string; scenario: string; cite: string; description: string }[];
  /** The path of a rule file in which each finding is a scenario. */
  scenarios?: string;
}

/** Takes only the scenario's message and setup. Its rules would spoil the fault-free runs. */
async function loadWorkload(options: RunnerOptions, scenario?: string): Promise<RecordedScenario> {
  const { known } = await loadScenarios(options.profiles, options.serve);
  const [named] = namedScenarios(known, scenario === undefined ? [] : [scenario]);
  return { id: named?.id ?? 'explore', message: named?.message, setup: named?.setup };
}

/** Looks for one client's bugs. However the search ends, it reports on what was tried. */
export async function explore(settings: ExploreSettings, host: Host): Promise<ExploreResult> {
  const [named, another] = sidesOf(settings);
  if (!named || another) refuse(['--side: explore takes one side']);
  const [name, command] = named;
  const depth = flagValue('--depth', countUpTo(9999), settings.depth ?? 2);
  const deadline = performance.now() + flagValue('--budget', duration, settings.budget ?? '10m');
  const options = await runnerOptions(settings, host);
  const { patienceMs, say, signal } = options;
  const allFaults = settings.faults === 'all';
  const workload = await loadWorkload(options, settings.scenario);
  const observer = new Observer();
  const side = new SideRunner(name, {
    ...options,
    serve: { ...options.serve, onRecord: observer.onRecord },
  });
  let search: Search | undefined;
  let failure: unknown;
  try {
    const client = await side.open(command);
    const obstacle = client.cannot?.(workload);
    if (obstacle) throw new FaultlineError('invalid', `cannot explore ${workload.id}: ${obstacle}`);
    const clientRunner = new ClientRunner(side, client, observer, workload);
    search = new Search(clientRunner, { depth, deadline, allFaults, patienceMs, say });
    await search.run();
  } catch (error) {
    failure = error;
  }
  await side.close().catch((error: unknown) => (failure ??= error));
  let error = signal.aborted ? undefined : failure;
  if (!search || !side.proxy) return { captures: [], report: undefined, passed: false, error };

  const { result } = search;
  // If the upstream went down, having no findings does not show that the client is correct.
  if (result.isUpstreamDown && result.stopReason)
    error ??= new FaultlineError('failed', result.stopReason);
  if (failure)
    result.stopReason ??= signal.aborted
      ? 'it was interrupted'
      : side.proxy.scrub(errorFacts(failure).message);
  const { report, scenarios } = await writeReport(result, side.proxy, {
    ...options,
    repeatCommand: (file, id) => repeatCommand(settings, options.serve, file, id),
  });
  return {
    captures: [side.proxy.capture],
    report,
    passed: result.findings.length === 0,
    ...countTrials(result),
    findings: result.findings.map(({ violation, scenario, attempt }) => ({
      kind: violation.oracle.name,
      scenario: scenario.id,
      cite: attempt.summary.cite,
      description: sentenceOf(violation),
    })),
    scenarios,
    error,
  };
}
