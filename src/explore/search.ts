import { FaultlineError } from '../model/errors.js';
import { showValue } from '../verdicts/compare-facts.js';
import { Baseline } from './baseline.js';
import { misleadsClient } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import { Confirmer } from './confirm.js';
import { Health } from './health.js';
import type { ObservedAttempt } from './observation.js';
import { Planner } from './plan.js';
import type { SearchResult } from './result.js';
import { TrialRunner } from './trial-runner.js';
import { OUT_OF_TIME, plannedTrial, type Trial } from './trial.js';

/** It takes two fault-free runs to see what varies. Four are made if there is time. */
const BASELINE_RUNS = { min: 2, max: 4 };
/** Parallel trials are confirmed after they have all run, so reserve 3.5 client timeouts for that. */
const RESERVED_PATIENCES = 3.5;

export interface SearchOptions {
  /** The most faults in one trial. */
  depth: number;
  /** When the budget ends, on the clock of `performance.now()`. */
  deadline: number;
  /** Also try the faults that an intact connection cannot cause. */
  allFaults: boolean;
  patienceMs: number;
  say: (text: string) => void;
}

/** Learns the baseline, and then plans and runs the trials of one depth after another. */
export class Search {
  #baseline = new Baseline();
  #trials: Trial[] = [];
  #health: Health;
  #confirmer: Confirmer;
  /** No trial starts after this time. */
  #latestStart: number;

  constructor(
    private readonly client: ClientRunner,
    private readonly options: SearchOptions,
  ) {
    const { deadline, patienceMs } = options;
    this.#health = new Health(client, this.#baseline);
    this.#confirmer = new Confirmer(client, this.#health, this.#baseline, this.#canContinue);
    const reserve = Math.min(RESERVED_PATIENCES * patienceMs, (deadline - performance.now()) / 2);
    this.#latestStart = deadline - (client.isParallel ? reserve : 0);
  }

  /** What has been learned so far. It is valid even if `run` has thrown. */
  get result(): SearchResult {
    return {
      baseline: this.#baseline,
      trials: this.#trials,
      findings: this.#confirmer.findings,
      unconfirmed: this.#confirmer.unconfirmed,
      unproven: [...this.#confirmer.unproven],
      stopReason: this.#health.stopReason,
      isUpstreamDown: this.#health.isUpstreamDown,
    };
  }

  async run(): Promise<void> {
    const { depth: maxDepth, patienceMs, say } = this.options;
    await this.#learnBaseline();
    const planner = new Planner(this.#baseline, patienceMs);
    const runner = new TrialRunner({
      client: this.client,
      baseline: this.#baseline,
      health: this.#health,
      confirmer: this.#confirmer,
      canContinue: this.#canContinue,
      patienceMs,
      say,
    });
    let chains = planner.firstDepth();
    for (let depth = 1; chains.length > 0; depth++) {
      say(`Depth ${depth}: ${chains.length} trials planned`);
      const planned = chains.map(plannedTrial);
      this.#trials.push(...planned);
      const trials = planned.filter(({ chain }) => !misleadsClient(chain));
      await runner.runAll(trials);
      chains = depth < maxDepth ? planner.nextDepth(trials) : [];
    }
    // A correct client may cache a reply that looks valid, which would spoil any later trial.
    await runner.runAll(this.#trials.filter(({ chain }) => misleadsClient(chain)));
    for (const trial of this.#trials)
      if (trial.skipped === OUT_OF_TIME) trial.skipped = this.#health.stopReason ?? OUT_OF_TIME;
  }

  #canContinue = (): boolean => performance.now() < this.#latestStart && !this.#health.stopReason;

  async #learnBaseline(): Promise<void> {
    const baseline = this.#baseline;
    // More runs of a client that hangs and has never completed would only waste time.
    const onlyHangs = (): boolean =>
      baseline.text === undefined && baseline.varies.has('finishing');
    const wantsAnotherRun = (): boolean =>
      baseline.runs < BASELINE_RUNS.min ||
      (baseline.runs < BASELINE_RUNS.max && this.#canContinue() && !onlyHangs());
    let last: ObservedAttempt;
    do {
      await this.client.reset();
      last = await this.client.runWithoutFaults();
      baseline.add(last.observation);
    } while (wantsAnotherRun());

    const { status, text } = last.observation.outcome;
    const ending = `its last attempt was ${status} with ${showValue(text)} (${last.summary.cite})`;
    if (baseline.text === undefined)
      throw new FaultlineError(
        'failed',
        `the client never completes with no fault, so there is nothing to compare with; ${ending}`,
      );
    if (baseline.usages.size === 0)
      throw new FaultlineError(
        'failed',
        'the client sent nothing through the proxy; does it use FAULTLINE_PROXY_URL?',
      );
    this.options.say(`With no fault: ${[...baseline.usages.keys()].join(', ')}`);
  }
}
