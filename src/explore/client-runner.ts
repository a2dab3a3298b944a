import type { RecordedScenario } from '../model/scenario.js';
import type { AttemptInput } from '../rules/schema.js';
import { prepare, runAttempt, type AttemptPlan } from '../runner/attempt.js';
import type { Client } from '../runner/driver.js';
import { lanesOf, Scheduler } from '../runner/scheduler.js';
import type { SideRunner } from '../runner/side-runner.js';
import { rulesOf, type Chain } from './chain.js';
import type { ObservedAttempt, Observer } from './observation.js';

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

/** Runs and observes the search's attempts on one side. */
export class ClientRunner {
  /** How many attempts it runs at once. They share the client, so they can disturb each other. */
  readonly lanes: number;
  #scheduler: Scheduler;

  constructor(
    readonly side: SideRunner,
    private readonly client: Client,
    private readonly observer: Observer,
    /** What the client does in every attempt: a scenario with only a message and a setup. */
    readonly workload: RecordedScenario,
    private readonly ids: AttemptIds,
  ) {
    this.lanes = client.needsQuiet?.(workload) ? 1 : lanesOf(client, side.options);
    this.#scheduler = new Scheduler(this.lanes);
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

  runWithoutFaults(): Promise<LoggedAttempt> {
    return this.#run('no-fault', this.workload, {});
  }

  runWithFaults(chain: Chain): Promise<ObservedAttempt> {
    return this.#run('trial', this.workload, { rules: rulesOf(chain) });
  }

  /** Runs a scenario with its rules and expectations, so that the attempt gets a verdict. */
  runScenario(scenario: RecordedScenario): Promise<ObservedAttempt> {
    return this.#run(scenario.id, scenario, { scenario: scenario as AttemptInput['scenario'] });
  }

  /** Clears the client's caches, if its driver can. */
  async reset(): Promise<void> {
    await this.side.callDriver('reset its client', () => this.client.reset?.());
  }

  #run(
    idPrefix: string,
    scenario: RecordedScenario,
    input: AttemptPlan['input'],
  ): Promise<LoggedAttempt> {
    const { side, client } = this;
    const setUp = () => prepare(side, client, scenario);
    return this.#scheduler.run(false, setUp, async (actor) => {
      const id = this.ids.next(idPrefix);
      const observation = this.observer.watch(id);
      const { summary, log } = await runAttempt(side, client, actor, { id, scenario, input });
      return { summary, observation, log };
    });
  }
}
