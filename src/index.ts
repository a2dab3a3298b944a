/**
 * The library. `start` runs the proxy, and `run` and `explore` do what their commands do. Unlike the
 * command line, none of them reads a FAULTLINE_ variable, prints progress, handles a signal or exits.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDaemon, type Faultline, type StartOptions } from './daemon/start.js';
import type { ExploreResult as PartialExploreResult, ExploreSettings } from './explore/index.js';
import { drivers } from './integrations/drivers.js';
import { profiles } from './integrations/profiles.js';
import { refuse } from './rules/document.js';
import type { RunnerResult, RunSettings, ScenarioResult, ScenariosResult } from './runner/run.js';
import type { ClientSettings, Host } from './runner/settings.js';

export {
  ControlClient,
  ControlError,
  type AttemptHandle,
  type SavedFile,
  type WaitFor,
} from './daemon/control/client.js';
export type { FindingSummary } from './explore/index.js';
export type { Progress } from './explore/progress.js';
export type { Hold, HoldFilter, Status } from './model/control.js';
export { FaultlineError } from './model/errors.js';
export type { CaptureRecord, RecordOf, RecordType } from './model/records.js';
export type { RecordedScenario } from './model/scenario.js';
export type { Facts, Step, Summary, Verdict } from './model/summary.js';
export type { Manifest } from './integrations/opencode/profile/vocabulary.js';
export type { AttemptInput, RuleInput } from './rules/schema.js';
export { assertPassed } from './runner/assert-passed.js';
export type {
  Actor,
  Client,
  Driver,
  Outcome,
  ServerOutcome,
  Side,
  Turn,
  Workload,
} from './runner/driver.js';
export type { Faultline, ScenarioResult, StartOptions };

export interface TestOptions extends StartOptions {
  /** For a test: takes free ports, and captures into a temporary folder that closing removes. */
  temporary?: boolean;
}

/** Runs the proxy in this process. It resolves when its ports listen, and suits `await using`. */
export async function start({ temporary, ...options }: TestOptions = {}): Promise<
  Faultline & AsyncDisposable
> {
  const faultline = await (temporary ? startTemporary(options) : startDaemon(profiles, options));
  return Object.assign(faultline, { [Symbol.asyncDispose]: () => faultline.close() });
}

async function startTemporary(options: StartOptions): Promise<Faultline> {
  if (options.captures !== undefined) refuse(['give either temporary or captures, and not both']);
  const captures = mkdtempSync(join(tmpdir(), 'faultline-captures-'));
  const remove = (): void => rmSync(captures, { recursive: true, force: true });
  try {
    const { listen = 0, control = 0 } = options;
    const faultline = await startDaemon(profiles, { ...options, listen, control, captures });
    faultline.closed.then(remove, remove);
    return faultline;
  } catch (error) {
    remove();
    throw error;
  }
}

/** What `run` and `explore` take besides their own options. */
interface SharedOptions
  extends Omit<ClientSettings, 'sides'>, Omit<StartOptions, 'replay' | 'stdioOnly'> {
  /** In place of `command`: the shell command of each build of the client, by its name. */
  sides?: Record<string, string>;
  /** Stops the work. The call cleans up, writes its report, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Is given the text that the command line would print on stderr. */
  onMessage?: (text: string) => void;
}

export interface RunOptions extends SharedOptions, Omit<RunSettings, keyof ClientSettings> {}
export interface ExploreOptions
  extends SharedOptions, Omit<ExploreSettings, keyof ClientSettings> {}

/** A result whose work was finished, so that it has every field. */
type Finished<Result> = Required<Omit<Result, 'error' | 'report'>> & { report: string };
export type RunResult = Finished<ScenariosResult>;
export type ExploreResult = Finished<PartialExploreResult>;

/** Sorts the options into the client's and the proxy's, does the work, and throws if it broke off. */
async function withClient<Result extends RunnerResult>(
  options: SharedOptions,
  work: (client: ClientSettings, host: Host) => Promise<Result>,
): Promise<Finished<Result>> {
  const {
    command,
    sides = {},
    driver,
    patience,
    check,
    reset,
    jobs,
    opencode,
    agent,
    ...rest
  } = options;
  const { signal = new AbortController().signal, onMessage = () => undefined, ...serve } = rest;
  const { error, ...result } = await work(
    {
      command,
      sides: Object.entries(sides),
      driver,
      patience,
      check,
      reset,
      jobs,
      opencode,
      agent,
    },
    { profiles, drivers, serve, signal, say: onMessage },
  );
  signal.throwIfAborted();
  if (error !== undefined) throw error as Error;
  return result as unknown as Finished<Result>;
}

/** Runs scenarios on builds of a client. A FAIL is a result, and only a run that breaks off throws. */
export async function run({ scenarios, tries, ...options }: RunOptions): Promise<RunResult> {
  const { runWithSettings } = await import('./runner/run.js');
  return withClient(options, (client, host) =>
    runWithSettings({ ...client, scenarios, tries }, host),
  );
}

/** Looks for a client's bugs. A finding is a result, and only a search that breaks off throws. */
export async function explore(options: ExploreOptions): Promise<ExploreResult> {
  const { scenario, depth, budget, faults, shard, onProgress, ...shared } = options;
  const search = await import('./explore/index.js');
  return withClient(shared, (client, host) =>
    search.explore({ ...client, scenario, depth, budget, faults, shard, onProgress }, host),
  );
}
