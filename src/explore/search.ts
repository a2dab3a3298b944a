import { Baseline } from './baseline.js';
import { mayHang, runsLast, type Chain } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import { Confirmer } from './confirm.js';
import { Health } from './health.js';
import { learnBaseline } from './learn-baseline.js';
import { Planner } from './plan.js';
import { ProgressMeter, type Progress } from './progress.js';
import { RANK } from './ranks.js';
import type { Finding, SearchResult } from './result.js';
import { isInShard, type Shard } from './shard.js';
import type { Sides } from './sides.js';
import { TrialRunner } from './trial-runner.js';
import { OUT_OF_TIME, plannedTrial, type Trial } from './trial.js';
import { WorkQueue } from './work-queue.js';

export interface SearchOptions {
  /** The most faults in one trial. */
  depth: number;
  /** No trial starts after this time, on the clock of `performance.now()`. */
  deadline: number;
  /** Also try the faults that an intact connection cannot cause. */
  allFaults: boolean;
  shard: Shard | undefined;
  patienceMs: number;
  say: (text: string) => void;
  onProgress?: (progress: Progress) => void;
  onFinding: (finding: Finding) => void;
}

/** Trials that were queued together. When they are over, the faults that follow them are planned. */
interface Batch {
  depth: number;
  trials: Trial[];
  finished: Promise<void>;
}

/** Learns the baseline, and then keeps the jobs busy with trials and confirmations. */
export class Search {
  #baseline = new Baseline();
  #health = new Health(this.#baseline);
  #trials: Trial[] = [];
  #queue: WorkQueue<ClientRunner>;
  #confirmer: Confirmer;

  constructor(
    private readonly sides: Sides,
    private readonly jobs: [ClientRunner, ...ClientRunner[]],
    private readonly options: SearchOptions,
  ) {
    this.#queue = new WorkQueue(jobs, (error) => sides.stop(error));
    this.#confirmer = new Confirmer({
      ...options,
      client: jobs[0],
      trials: this.#trials,
      sides,
      queue: this.#queue,
      health: this.#health,
      baseline: this.#baseline,
      canContinue: this.#canContinue,
    });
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
      shard: this.options.shard,
    };
  }

  async run(): Promise<void> {
    const startedAt = performance.now();
    await learnBaseline(this.#baseline, this.jobs, this.#canContinue);
    this.options.say(`With no fault: ${[...this.#baseline.usages.keys()].join(', ')}`);
    const usualMs = (performance.now() - startedAt) / this.#baseline.runs;
    const progress = new ProgressMeter({ ...this.options, jobs: this.jobs.length, usualMs });
    const runner = new TrialRunner({
      ...this.options,
      queue: this.#queue,
      sharesClient: this.jobs[0].lanes > 1,
      baseline: this.#baseline,
      health: this.#health,
      confirmer: this.#confirmer,
      progress,
      canContinue: this.#canContinue,
    });
    await this.#runAllDepths(runner, progress);
    await this.#queue.drain();
    await this.#checkLastTrials();
    await runner.runAll(this.#trials.filter(({ chain }) => runsLast(chain)));
    await this.#queue.drain();
    for (const trial of this.#trials)
      if (trial.skipped === OUT_OF_TIME) trial.skipped = this.#health.stopReason ?? OUT_OF_TIME;
    await this.sides.close();
    await this.#confirmer.checkOnFreshSides();
  }

  #canContinue = (): boolean =>
    performance.now() < this.options.deadline && !this.#health.stopReason;

  /**
   * Deeper trials are planned from whole batches in a fixed order, so that the plan does not depend
   * on which job was faster. Hangs are a batch of their own, and the quick trials do not wait for them.
   */
  async #runAllDepths(runner: TrialRunner, progress: ProgressMeter): Promise<void> {
    const { depth: maxDepth, patienceMs, allFaults, shard, say } = this.options;
    const planner = new Planner(this.#baseline, patienceMs, { allFaults });
    const batches: Batch[] = [];
    const start = (chains: Chain[], depth: number): void => {
      if (chains.length === 0) return;
      say(`Depth ${depth}: ${chains.length} trials planned`);
      const planned = chains.map(plannedTrial);
      this.#trials.push(...planned);
      progress.plan(planned);
      const due = planned.filter(({ chain }) => !runsLast(chain));
      for (const hangs of [false, true]) {
        const trials = due.filter(({ chain }) => mayHang(chain) === hangs);
        batches.push({ depth, trials, finished: runner.runAll(trials) });
      }
    };
    start(
      planner.firstDepth().filter((chain) => isInShard(chain, shard)),
      1,
    );
    // The loop also reaches the batches that it adds.
    for (const { depth, trials, finished } of batches) {
      await finished;
      if (depth < maxDepth) start(planner.nextDepth(trials), depth + 1);
    }
  }

  /** A command's trials are seldom followed by a health check, so make sure that it still works. */
  async #checkLastTrials(): Promise<void> {
    if (!this.jobs[0].isOneShot || !this.#canContinue()) return;
    void this.#queue.add({ rank: RANK.healthCheck }, async (client) => {
      await client.reset();
      await this.#health.recoverIfNeeded(client, 'the trials');
    });
    await this.#queue.drain();
  }
}
