import { formatDuration } from '../model/duration.js';
import { FaultlineError } from '../model/errors.js';
import { howToReachProxy, quoteLog } from '../runner/diagnosis.js';
import type { SideRunner } from '../runner/side-runner.js';
import { showValue } from '../verdicts/compare-facts.js';
import type { Baseline } from './baseline.js';
import type { ClientRunner } from './client-runner.js';
import type { ObservedAttempt, Observation } from './observation.js';
import type { ExploredWorkload } from './workloads.js';

/** It takes two fault-free runs to see what varies. Four are made if there is time. */
const BASELINE_RUNS = { min: 2, max: 4 };
const NO_TRAFFIC = 'the client sent nothing through the proxy.';

/** The likely reason why the client failed with no fault. */
function likelyCause(observation: Observation, side: SideRunner): string | undefined {
  const { requests, requestLog, upstreamRefusedAt, outcome } = observation;
  if (requests === 0) return `Also, ${NO_TRAFFIC}\n${howToReachProxy(side)}`;
  if (upstreamRefusedAt !== undefined)
    return `The upstream refuses connections (L${upstreamRefusedAt}). Start it, and give its URL with --upstream.`;
  const refused = requestLog.findLast(({ status = 0 }) => status >= 400);
  if (refused)
    return `The upstream answered ${refused.status} to ${refused.method} ${refused.url} (L${refused.line}).`;
  if (outcome.status !== 'stuck') return undefined;
  return `It must do its work and end within --patience, which is ${formatDuration(side.options.patienceMs)}.`;
}

/** Why no trial could be compared with this baseline, if that is so. */
function problemWith(
  baseline: Baseline,
  { observation, summary }: ObservedAttempt,
  side: SideRunner,
): string | undefined {
  const { status, text, exitCode } = observation.outcome;
  const code = exitCode === undefined ? '' : ` and exit code ${exitCode}`;
  const ending = `its last attempt was ${status} with ${showValue(text)}${code} (${summary.cite})`;
  if (baseline.text === undefined) {
    const verb = baseline.rightStatus === 'failed' ? 'fails' : 'completes';
    const problem = `the client never ${verb} with no fault, so there is nothing to compare with; ${ending}`;
    return [problem, likelyCause(observation, side)].filter(Boolean).join('\n');
  }
  if (baseline.usages.size === 0) return `${NO_TRAFFIC}\n${howToReachProxy(side)}`;
  return baseline.problem && `${baseline.problem}; ${ending}`;
}

/**
 * Fills the baseline with fault-free runs, or throws if they give nothing to compare with. The runs
 * take turns among the jobs, so a result that depends on the proxy's port is seen to vary.
 */
export async function learnBaseline(
  workload: ExploredWorkload,
  jobs: [ClientRunner, ...ClientRunner[]],
  hasTime: () => boolean,
): Promise<void> {
  const { baseline } = workload;
  // A driver with waiting lanes can prepare attempts side by side, so it makes these runs in pairs.
  const isPaired = jobs[0].waitingLanes > 0;
  // More runs of a client that hangs and has never completed would only waste time.
  const onlyHangs = (): boolean => baseline.text === undefined && baseline.varies.has('finishing');
  const wantsAnotherRun = (): boolean =>
    baseline.runs < BASELINE_RUNS.min ||
    (baseline.runs < BASELINE_RUNS.max && hasTime() && !onlyHangs());
  for (;;) {
    const client = jobs[baseline.runs % jobs.length] as ClientRunner;
    await client.reset();
    const run = () => client.runWithoutFaults(workload);
    const [attempt, second] = await Promise.all([run(), isPaired ? run() : undefined]);
    baseline.add(attempt.observation);
    if (second) baseline.add(second.observation);
    if (wantsAnotherRun()) continue;
    const problem = problemWith(baseline, attempt, client.side);
    if (problem === undefined) return;
    throw new FaultlineError('failed', `${problem}\n${quoteLog(client.side, attempt.log)}`.trim());
  }
}

/**
 * The same for a later workload, in one job and with fewer runs. It returns the problem, if there is
 * one, because the search can go on without this workload.
 */
export async function learnLaterBaseline(
  workload: ExploredWorkload,
  client: ClientRunner,
): Promise<string | undefined> {
  const { baseline } = workload;
  for (;;) {
    if (client.lanes === 1) await client.reset();
    const attempt = await client.runWithoutFaults(workload);
    baseline.add(attempt.observation);
    if (baseline.runs >= BASELINE_RUNS.min) return problemWith(baseline, attempt, client.side);
  }
}
