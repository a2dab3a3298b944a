import type { RecordedScenario } from '../model/scenario.js';
import type { AttemptInput } from '../rules/schema.js';
import { prepare, runAttempt, type AttemptPlan } from '../runner/attempt.js';
import type { Client } from '../runner/driver.js';
import { lanesOf, Scheduler } from '../runner/scheduler.js';
import type { SideRunner } from '../runner/side-runner.js';
import { rulesOf } from './chain.js';
import type { Observation, ObservedAttempt, Observer } from './observation.js';
import type { Trial } from './trial.js';
import type { StepAside } from './work-queue.js';
import type { ExploredWorkload, ExploredWorkloads } from './workloads.js';

/** Numbers the attempts of a whole search, so that no two of its captures share an ID. */
export class AttemptIds {
  #counts = new Map<string, number>();

  next(prefix: string): string {
    const count = (this.#counts.get(prefix) ?? 0) + 1;
    this.#counts.set(prefix, count);
    return `${prefix}-${count}`;
  }
}

/** `log` is what the client printed on stderr. It has not been redacted. */
type LoggedAttempt = ObservedAttempt & { log?: string };

/** An attempt that has been silent for this long after its fault is taken to be only waiting. */
const SILENCE_MS = 3000;

/** Runs and observes the search's attempts on one side. */
export class ClientRunner {
  /** How many attempts it runs at once. They share the client, so they can disturb each other. */
  readonly lanes: number;
  /** How many more may be open while they only wait. `--jobs` limits both together. */
  readonly waitingLanes: number;
  #scheduler: Scheduler;
  /** Whether the latest attempt had a directory, and so could run beside others. */
  #hadDirectory = false;

  constructor(
    readonly side: SideRunner,
    readonly client: Client,
    private readonly observer: Observer,
    /** Every side of a search has the same ones. */
    readonly workloads: ExploredWorkloads,
    private readonly ids: AttemptIds,
  ) {
    const needsQuiet = workloads.some(({ scenario }) => client.needsQuiet?.(scenario));
    this.lanes = needsQuiet ? 1 : lanesOf(client, side.options);
    const spareJobs = (side.options.jobs ?? Infinity) - this.lanes;
    this.waitingLanes = this.lanes > 1 ? Math.min(client.waitingLanes ?? 0, spareJobs) : 0;
    this.#scheduler = new Scheduler(this.lanes + this.waitingLanes);
  }

  /** The driver says itself how much may run at once, even if the options then allow less. */
  get hasLanes(): boolean {
    return (this.client.lanes ?? 1) > 1;
  }

  /** The client starts anew in every attempt, so after `reset` its side is as good as fresh. */
  get isOneShot(): boolean {
    return this.client.hasKeptState !== undefined;
  }

  get mayHaveKeptState(): boolean {
    return this.client.hasKeptState?.() ?? true;
  }

  get canRunTwice(): boolean {
    // A reset for the second side would disturb the trials on this one.
    return this.client.canRunTwice === true && this.side.options.reset === undefined;
  }

  runWithoutFaults({ scenario }: ExploredWorkload): Promise<LoggedAttempt> {
    return this.#run('no-fault', scenario, {});
  }

  runWithFaults({ workload, chain }: Trial, stepAside?: StepAside): Promise<ObservedAttempt> {
    return this.#run('trial', workload.scenario, { rules: rulesOf(chain) }, stepAside);
  }

  /** Runs a scenario with its rules and expectations, so that the attempt gets a verdict. */
  runScenario(scenario: RecordedScenario, stepAside?: StepAside): Promise<ObservedAttempt> {
    const input = { scenario: scenario as AttemptInput['scenario'] };
    return this.#run(scenario.id, scenario, input, stepAside);
  }

  /** Clears the client's caches, if its driver can. */
  async reset(): Promise<void> {
    await this.side.callDriver('reset its client', () => this.client.reset?.());
  }

  async #run(
    idPrefix: string,
    scenario: RecordedScenario,
    input: AttemptPlan['input'],
    stepAside?: StepAside,
  ): Promise<LoggedAttempt> {
    const { side, client } = this;
    // The scheduler prepares one attempt at a time, so one slow setup would hold up every lane.
    const mayPrepareNow = this.waitingLanes > 0 && this.#hadDirectory;
    const prepared = mayPrepareNow ? await prepare(side, client, scenario) : undefined;
    const setUp = async () => prepared ?? prepare(side, client, scenario);
    return this.#scheduler.run(false, setUp, async (actor) => {
      this.#hadDirectory = actor.directory !== undefined;
      const id = this.ids.next(idPrefix);
      const observation = this.observer.watch(id);
      const timer = stepAside && this.#stepAsideWhenWaiting(observation, stepAside);
      const { summary, log } = await runAttempt(side, client, actor, {
        id,
        scenario,
        input,
      }).finally(() => clearInterval(timer));
      return { summary, observation, log };
    });
  }

  /** A client that keeps polling is never silent, so it counts as waiting after half its patience. */
  #stepAsideWhenWaiting(observation: Observation, stepAside: StepAside): NodeJS.Timeout {
    const overdueAt = performance.now() + this.side.options.patienceMs / 2;
    return setInterval(() => {
      const waitsFrom = Math.min(observation.lastActiveAt + SILENCE_MS, overdueAt);
      if (observation.faultLine !== undefined && performance.now() >= waitsFrom) stepAside();
    }, SILENCE_MS / 10);
  }
}
