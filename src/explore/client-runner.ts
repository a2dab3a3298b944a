import type { RecordedScenario } from '../model/scenario.js';
import type { AttemptInput } from '../rules/schema.js';
import { prepare, runAttempt, type AttemptPlan } from '../runner/attempt.js';
import type { Client } from '../runner/driver.js';
import { lanesOf, Scheduler } from '../runner/scheduler.js';
import type { SideRunner } from '../runner/side-runner.js';
import { rulesOf, type Chain } from './chain.js';
import type { ObservedAttempt, Observer } from './observation.js';

/** Runs and observes attempts for the search, as many at once as the driver allows. */
export class ClientRunner {
  readonly isParallel: boolean;
  #scheduler: Scheduler;
  #mustRunAlone: boolean;
  /** How many attempts have had each ID prefix. */
  #counts = new Map<string, number>();

  constructor(
    private readonly side: SideRunner,
    private readonly client: Client,
    private readonly observer: Observer,
    /** What the client does in every attempt: a scenario with only a message and a setup. */
    readonly workload: RecordedScenario,
  ) {
    this.#scheduler = new Scheduler(lanesOf(client, side.options));
    this.#mustRunAlone = client.needsQuiet?.(workload) ?? false;
    this.isParallel = lanesOf(client, side.options) > 1 && !this.#mustRunAlone;
  }

  async runWithoutFaults(): Promise<ObservedAttempt> {
    return (await this.#run('no-fault', this.workload, {})) as ObservedAttempt;
  }

  /** The attempt may have to queue. It is dropped if `shouldStart` is false when its time comes. */
  runWithFaults(chain: Chain, shouldStart: () => boolean): Promise<ObservedAttempt | undefined> {
    return this.#run('trial', this.workload, { rules: rulesOf(chain) }, shouldStart);
  }

  /** Runs a scenario with its rules and expectations, so that the attempt gets a verdict. */
  async runScenario(scenario: RecordedScenario): Promise<ObservedAttempt> {
    const input = { scenario: scenario as AttemptInput['scenario'] };
    return (await this.#run(scenario.id, scenario, input)) as ObservedAttempt;
  }

  /** Clears the client's caches, if its driver can. */
  async reset(): Promise<void> {
    await this.side.callDriver('reset its client', () => this.client.reset?.());
  }

  #run(
    idPrefix: string,
    scenario: RecordedScenario,
    input: AttemptPlan['input'],
    shouldStart = (): boolean => true,
  ): Promise<ObservedAttempt | undefined> {
    const { side, client } = this;
    // Without a directory, the scheduler would make a dropped attempt wait for all the others.
    const dropped = { directory: '' };
    const setUp = async () => (shouldStart() ? await prepare(side, client, scenario) : dropped);
    return this.#scheduler
      .run(this.#mustRunAlone, setUp, async (actor) => {
        if (!('act' in actor)) return undefined;
        const count = (this.#counts.get(idPrefix) ?? 0) + 1;
        this.#counts.set(idPrefix, count);
        const id = `${idPrefix}-${count}`;
        const observation = this.observer.watch(id);
        const { summary } = await runAttempt(side, client, actor, { id, scenario, input });
        return { summary, observation };
      })
      .catch((error: unknown) => side.abandon(error));
  }
}
