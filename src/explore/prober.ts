import type { RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { AttemptInput } from '../rules/schema.js';
import type { SideRunner } from '../runner/side-runner.js';
import type { Client } from '../runner/driver.js';
import { Lanes } from '../runner/lanes.js';
import { prepare, runTrial, type TrialPlan } from '../runner/trial.js';
import { rulesOf, type Chain } from './faults.js';
import type { Sighting, Sightings } from './sightings.js';

export interface Probe {
  summary: Summary;
  sighting: Sighting;
}

/** Makes the client act, with faults or none, in as many lanes as it has. */
export class Prober {
  readonly isParallel: boolean;
  #lanes: Lanes;
  #needsQuiet: boolean;
  #counts = new Map<string, number>();

  /** `base` gives every attempt its message and set-up. */
  constructor(
    private readonly runner: SideRunner,
    private readonly client: Client,
    private readonly sightings: Sightings,
    readonly base: RecordedScenario,
  ) {
    this.#lanes = new Lanes(client);
    this.#needsQuiet = client.needsQuiet?.(base) ?? false;
    this.isParallel = (client.lanes ?? 1) > 1 && !this.#needsQuiet;
  }

  async plain(): Promise<Probe> {
    return (await this.#run('no-fault', this.base, {})) as Probe;
  }

  /** Undefined if, when its turn came, it was no longer `isWanted`. */
  withFaults(chain: Chain, isWanted: () => boolean): Promise<Probe | undefined> {
    return this.#run('trial', this.base, { rules: rulesOf(chain) }, isWanted);
  }

  async judged(scenario: RecordedScenario): Promise<Probe> {
    const opening = { scenario: scenario as AttemptInput['scenario'] };
    return (await this.#run(scenario.id, scenario, opening)) as Probe;
  }

  /** Has the client forget what it has kept, if it can. */
  async reset(): Promise<void> {
    await this.runner.setUp('reset its client', () => this.client.reset?.());
  }

  #run(
    name: string,
    scenario: RecordedScenario,
    opening: TrialPlan['opening'],
    isWanted = (): boolean => true,
  ): Promise<Probe | undefined> {
    const { runner, client } = this;
    // One that is dropped names a directory, so as not to wait for the others.
    const dropped = { directory: '' };
    const setUp = async () => (isWanted() ? await prepare(runner, client, scenario) : dropped);
    return this.#lanes
      .run(this.#needsQuiet, setUp, async (actor) => {
        if (!('act' in actor)) return undefined;
        const count = (this.#counts.get(name) ?? 0) + 1;
        this.#counts.set(name, count);
        const id = `${name}-${count}`;
        const sighting = this.sightings.watch(id);
        const { summary } = await runTrial(runner, client, actor, { id, scenario, opening });
        return { summary, sighting };
      })
      .catch((error: unknown) => runner.abandon(error));
  }
}
