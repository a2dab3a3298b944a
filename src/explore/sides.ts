import { settingsOf } from '../daemon/options.js';
import type { Faultline } from '../daemon/start.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { Workload } from '../runner/driver.js';
import type { NamedCommand } from '../runner/settings.js';
import { SideRunner, type RunnerOptions } from '../runner/side-runner.js';
import { AttemptIds, ClientRunner } from './client-runner.js';
import { Observer, type ObservedAttempt } from './observation.js';
import type { StepAside } from './work-queue.js';
import { chooseWorkloads, type ExploredWorkloads } from './workloads.js';

/** The folder inside the main capture that holds the captures of the final checks. */
const FINAL_CHECKS = 'fresh-sides';

/**
 * Starts the client's side as often as a search needs it: once for each job, and once more for each
 * finding that has to be seen on a fresh start. Each start has its own driver, ports and capture.
 */
export class Sides {
  /** Every side whose capture the report may cite. The main one is first. */
  #reported: SideRunner[] = [];
  #open = new Set<SideRunner>();
  #ids = new AttemptIds();
  #freshStarts = 0;
  #workloads: ExploredWorkloads | undefined;

  /** `nameSuffix` goes into the name of every capture. */
  constructor(
    private readonly command: NamedCommand,
    private readonly options: RunnerOptions,
    private readonly namedWorkload: Workload | undefined,
    private readonly nameSuffix: string,
  ) {}

  get proxies(): Faultline[] {
    return this.#reported.flatMap(({ proxy }) => proxy ?? []);
  }

  /** Returns one entry for each trial that may run at once. A side with lanes is there several times. */
  async openJobs(): Promise<[ClientRunner, ...ClientRunner[]]> {
    const { jobs = 1, reset, serve, say } = this.options;
    const main = await this.#start('', serve, true);
    if (jobs > 1 && reset !== undefined)
      say('Trials run one at a time, because --reset would disturb any that are under way.');
    if (main.hasLanes) return [main, ...Array.from({ length: main.lanes - 1 }, () => main)];
    const others: ClientRunner[] = [];
    for (let job = 2; job <= jobs && reset === undefined; job++)
      others.push(await this.#start(`-job${job}`, onFreePorts(serve), true));
    return [main, ...others];
  }

  /** Runs a scenario as `run` would: on a side that is started for it alone. */
  async runOnFreshSide(
    scenario: RecordedScenario,
    stepAside?: StepAside,
  ): Promise<ObservedAttempt> {
    const { serve } = this.options;
    const suffix = `-fresh${++this.#freshStarts}`;
    // After the search, it only checks an attempt that the report already cites.
    const isFinalCheck = this.#open.size === 0;
    const captures = `${this.proxies[0]?.capture}/${FINAL_CHECKS}`;
    const client = await (isFinalCheck
      ? this.#start(suffix, { ...serve, captures }, false)
      : this.#start(suffix, onFreePorts(serve), true));
    const attempt = await client.runScenario(scenario, stepAside);
    await this.#close(client.side);
    return attempt;
  }

  /** Ends the attempts that are under way on every side. */
  stop(error: unknown): void {
    for (const side of this.#open) side.stop(error);
  }

  /** Closes every open side, and then throws the first error, if there was one. */
  async close(): Promise<void> {
    const closings = await Promise.allSettled([...this.#open].map((side) => this.#close(side)));
    for (const closing of closings) if (closing.status === 'rejected') throw closing.reason;
  }

  async #close(side: SideRunner): Promise<void> {
    await side.close().finally(() => this.#open.delete(side));
  }

  async #start(
    suffix: string,
    serve: RunnerOptions['serve'],
    isReported: boolean,
  ): Promise<ClientRunner> {
    const [name, command] = this.command;
    const observer = new Observer();
    const onRecord: typeof observer.onRecord = (record) => {
      observer.onRecord(record);
      return serve.onRecord?.(record);
    };
    const options = { ...this.options, serve: { ...serve, onRecord } };
    const side = new SideRunner(name, options, this.nameSuffix + suffix);
    this.#open.add(side);
    if (isReported) this.#reported.push(side);
    const client = await side.open(command);
    this.#workloads ??= chooseWorkloads(client, this.namedWorkload, options.say);
    return new ClientRunner(side, client, observer, this.#workloads, this.#ids);
  }
}

/** The ports that the user chose belong to the main side. */
function onFreePorts(serve: RunnerOptions['serve']): RunnerOptions['serve'] {
  const upstreams = Object.entries(serve.upstreams ?? {}).map(
    ([name, upstream]) => [name, { ...settingsOf(upstream), listen: undefined }] as const,
  );
  return {
    ...serve,
    upstreams: Object.fromEntries(upstreams),
    listen: undefined,
    forwardListen: serve.forwardListen === undefined ? undefined : 0,
    control: undefined,
  };
}
