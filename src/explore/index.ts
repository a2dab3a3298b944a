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
 * 5. Confirmation (`confirm.ts`). The violation is written as a scenario and run on a fresh side. If
 *    that FAILs, it is a finding, or joins a finding of the same bug (`grouping.ts`).
 * 6. Report (`report/`).
 *
 * `search.ts` repeats steps 2 to 5 for each depth. A deeper trial keeps the faults of an earlier one,
 * and adds a fault on something that only happened because of them, such as the retry. Trials and
 * confirmations wait in one queue (`work-queue.ts`) for the next free job (`sides.ts`).
 *
 * A driver may offer several workloads (`workloads.ts`), such as a plain turn and a follow-up. Each has
 * its own baseline and plan, and a later one leaves out most of what an earlier one has covered.
 */
import { z } from 'zod';
import { duration } from '../model/duration.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { refuse } from '../rules/document.js';
import type { Workload } from '../runner/driver.js';
import { repeatCommand } from '../runner/repeat-command.js';
import { loadScenarios, type RunnerResult } from '../runner/run.js';
import { namedScenarios } from '../runner/selection.js';
import {
  countUpTo,
  flagValue,
  runnerOptions,
  sidesOf,
  type ClientSettings,
  type Host,
} from '../runner/settings.js';
import type { RunnerOptions } from '../runner/side-runner.js';
import type { Progress } from './progress.js';
import { writeReport } from './report/index.js';
import { countTrials, type ConfirmedViolation, type Finding } from './result.js';
import { Search } from './search.js';
import { shardSchema } from './shard.js';
import { Sides } from './sides.js';
import { sentenceOf } from './violation.js';
import { workloadOf } from './workloads.js';

export interface ExploreSettings extends ClientSettings {
  /** The ID of a scenario whose message and setup replace the driver's workloads. */
  scenario?: string;
  /** The most faults in one trial. The default is 2. */
  depth?: string | number;
  /** No trial starts after this long. The default is 10 minutes. */
  budget?: string | number;
  /** `all` adds the faults that an intact connection cannot cause. */
  faults?: 'all';
  /** One part of the plan, such as `1/3`. */
  shard?: string;
  /** Is called whenever trials are planned, and after each one. */
  onProgress?: (progress: Progress) => void;
}

/** A scenario that shows a bug, and how to run it. */
export interface Reproduction {
  /** The scenario's ID. */
  scenario: string;
  /** The capture lines in which it FAILed. */
  cite: string;
  description: string;
  /** The shell command that repeats it. */
  command: string;
}

export interface FindingSummary extends Reproduction {
  /** The kind of bug, such as `stuck`. */
  kind: string;
  severity: 'high' | 'medium';
  /** Set if the upstream's leftover state could explain it. */
  caveat?: string;
  /** The same bug under other faults. */
  related: Reproduction[];
}

export interface ExploreResult extends RunnerResult {
  tried?: number;
  skipped?: number;
  /** The worst come first. */
  findings?: FindingSummary[];
  /** The path of a rule file in which each finding is a scenario. */
  scenarios?: string;
  /** The path of a rule file with the scenarios of the findings' `related` entries, if there are any. */
  relatedScenarios?: string;
}

function reproductionOf(
  { violation, scenario, attempt }: ConfirmedViolation,
  command: string,
): Reproduction {
  return {
    scenario: scenario.id,
    cite: attempt.summary.cite,
    description: sentenceOf(violation),
    command,
  };
}

function announcement({ violation, scenario, caveat }: Finding): string {
  return [`Found ${scenario.id}`, sentenceOf(violation), caveat].filter(Boolean).join('\n    ');
}

/** A finding that was announced early can turn out to be part of one that has another name. */
function mergesOf(findings: Finding[], announced: Set<string>): string[] {
  return findings.flatMap(({ scenario, related }) =>
    related
      .filter((each) => announced.has(each.scenario.id))
      .map(
        (each) =>
          `${each.scenario.id} is the same bug as ${scenario.id}, so it is in related.yaml.`,
      ),
  );
}

async function namedWorkload(
  { profiles, serve }: RunnerOptions,
  side: string,
  scenario?: string,
): Promise<Workload | undefined> {
  const { known } = await loadScenarios(profiles, serve);
  const [named] = namedScenarios(known, scenario === undefined ? [] : [scenario]);
  return named && workloadOf(named, side);
}

/** Looks for one client's bugs. However the search ends, it reports on what was tried. */
export async function explore(settings: ExploreSettings, host: Host): Promise<ExploreResult> {
  const [command, another] = sidesOf(settings);
  if (!command || another) refuse(['--side: explore takes one side']);
  const plan = {
    depth: flagValue('--depth', countUpTo(9999), settings.depth ?? 2),
    deadline: performance.now() + flagValue('--budget', duration, settings.budget ?? '10m'),
    allFaults: flagValue('--faults', z.literal('all').optional(), settings.faults) === 'all',
    shard: flagValue('--shard', shardSchema.optional(), settings.shard),
  };
  const options = await runnerOptions(settings, host);
  const { patienceMs, say, signal } = options;
  const workload = await namedWorkload(options, command[0], settings.scenario);
  const sides = new Sides(
    command,
    options,
    workload,
    plan.shard ? `-shard${plan.shard.index}` : '',
  );
  const announced = new Set<string>();
  let search: Search | undefined;
  let failure: unknown;
  try {
    search = new Search(sides, await sides.openJobs(), {
      ...plan,
      patienceMs,
      say,
      onProgress: settings.onProgress,
      onFinding(finding) {
        announced.add(finding.scenario.id);
        say(announcement(finding));
      },
    });
    await search.run();
  } catch (error) {
    failure = error;
  }
  await sides.close().catch((error: unknown) => (failure ??= error));
  let error = signal.aborted ? undefined : failure;
  const { proxies } = sides;
  const [main] = proxies;
  if (!search || !main) return { captures: [], report: undefined, passed: false, error };

  const { result } = search;
  // If the upstream went down, having no findings does not show that the client is correct.
  if (result.isUpstreamDown && result.stopReason)
    error ??= new FaultlineError('failed', result.stopReason);
  // Each proxy knows only the secrets that it has seen itself.
  const scrub = (text: string): string => proxies.reduce((rest, proxy) => proxy.scrub(rest), text);
  if (failure)
    result.stopReason ??= signal.aborted
      ? 'it was interrupted'
      : scrub(errorFacts(failure).message);
  for (const line of mergesOf(result.findings, announced)) say(line);
  const commandFor = (file: string, id: string): string =>
    scrub(repeatCommand(settings, options.serve, id, file));
  const { report, scenarios, related } = await writeReport(result, proxies, {
    ...options,
    repeatCommand: commandFor,
  });
  return {
    captures: proxies.map(({ capture }) => capture),
    report,
    passed: result.findings.length === 0 && !failure,
    ...countTrials(result),
    findings: result.findings.map((finding) => ({
      kind: finding.violation.oracle.name,
      severity: finding.violation.oracle.severity,
      ...reproductionOf(finding, commandFor(scenarios, finding.scenario.id)),
      caveat: finding.caveat,
      related: finding.related.map((each) =>
        reproductionOf(each, commandFor(related, each.scenario.id)),
      ),
    })),
    scenarios,
    relatedScenarios: result.findings.some((it) => it.related.length > 0) ? related : undefined,
    error,
  };
}
