import { lastOf, mayHang, runsLast, type Chain } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import { Confirmer } from './confirm.js';
import { cut } from './faults/streams.js';
import { Health } from './health.js';
import { learnBaseline, learnLaterBaseline } from './learn-baseline.js';
import { Coverage, Planner } from './plan.js';
import { ProgressMeter, type Progress } from './progress.js';
import { RANK } from './ranks.js';
import type { Finding, SearchResult } from './result.js';
import { isInShard, type Shard } from './shard.js';
import type { Sides } from './sides.js';
import { TrialRunner } from './trial-runner.js';
import { OUT_OF_TIME, plannedTrial, type Trial } from './trial.js';
import { WorkQueue } from './work-queue.js';
import type { ExploredWorkload } from './workloads.js';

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

/** The later workloads' fault-free runs wait for the first workload's most promising trials. */
const LATER_BASELINE_PRIORITY = 15;

/** Trials that were queued together. When they are over, the faults that follow them are planned. */
interface Batch {
  depth: number;
  trials: Trial[];
  finished: Promise<void>;
}

/** Learns the baseline, and then keeps the jobs busy with trials and confirmations. */
export class Search {
  #health = new Health();
  #coverage = new Coverage();
  /** A sentence for each workload that had to be left out. */
  #unexplored: string[] = [];
  #trials: Trial[] = [];
  #queue: WorkQueue<ClientRunner>;
  #confirmer: Confirmer;

  constructor(
    private readonly sides: Sides,
    private readonly jobs: [ClientRunner, ...ClientRunner[]],
    private readonly options: SearchOptions,
  ) {
    this.#queue = new WorkQueue(jobs, (error) => sides.stop(error), jobs[0].waitingLanes);
    this.#confirmer = new Confirmer({
      ...options,
      client: jobs[0],
      trials: this.#trials,
      sides,
      queue: this.#queue,
      health: this.#health,
      canContinue: this.#canContinue,
    });
  }

  /** What has been learned so far. It is valid even if `run` has thrown. */
  get result(): SearchResult {
    return {
      baseline: this.#firstWorkload.baseline,
      trials: this.#trials,
      findings: this.#confirmer.findings,
      unconfirmed: this.#confirmer.unconfirmed,
      unproven: [...this.#unexplored, ...this.#confirmer.unproven],
      stopReason: this.#health.stopReason,
      isUpstreamDown: this.#health.isUpstreamDown,
      shard: this.options.shard,
    };
  }

  async run(): Promise<void> {
    const startedAt = performance.now();
    const { baseline } = this.#firstWorkload;
    await learnBaseline(this.#firstWorkload, this.jobs, this.#canContinue);
    this.options.say(`With no fault: ${[...baseline.usages.keys()].join(', ')}`);
    const usualMs = (performance.now() - startedAt) / baseline.runs;
    const progress = new ProgressMeter({ ...this.options, jobs: this.jobs.length, usualMs });
    const runner = new TrialRunner({
      ...this.options,
      queue: this.#queue,
      sharesClient: this.jobs[0].lanes > 1,
      health: this.#health,
      confirmer: this.#confirmer,
      progress,
      canContinue: this.#canContinue,
    });
    await this.#runAllWorkloads(runner, progress);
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

  get #firstWorkload(): ExploredWorkload {
    return this.jobs[0].workloads[0];
  }

  /** The later workloads are planned in the driver's order, whichever baseline was ready first. */
  async #runAllWorkloads(runner: TrialRunner, progress: ProgressMeter): Promise<void> {
    const [first, ...later] = this.jobs[0].workloads;
    const learned = Promise.all(later.map((workload) => this.#learnLater(workload)));
    await Promise.all([
      this.#runAllDepths(first, runner, progress, learned),
      learned.then((workloads) =>
        Promise.all(
          workloads.flat().map((it) => this.#runAllDepths(it, runner, progress, learned)),
        ),
      ),
    ]);
  }

  /** Returns the workload if it can be explored, and otherwise nothing. */
  async #learnLater(workload: ExploredWorkload): Promise<ExploredWorkload[]> {
    let problem: string | undefined = OUT_OF_TIME;
    const priority = this.jobs[0].lanes > 1 ? LATER_BASELINE_PRIORITY : undefined;
    await this.#queue.add({ rank: RANK.trial, priority }, async (client) => {
      if (this.#canContinue()) problem = await learnLaterBaseline(workload, client);
    });
    if (problem === undefined) return [workload];
    this.#unexplored.push(`The workload ${workload.scenario.id} was not explored: ${problem}`);
    return [];
  }

  /**
   * Deeper trials are planned from whole batches in a fixed order, so that the plan does not depend
   * on which job was faster. Hangs are a batch of their own, and the quick trials do not wait for them.
   * Hangs start only once every baseline has been `learned`, because one could hold up those runs.
   */
  async #runAllDepths(
    workload: ExploredWorkload,
    runner: TrialRunner,
    progress: ProgressMeter,
    learned: Promise<unknown>,
  ): Promise<void> {
    const { depth: maxDepth, shard, say } = this.options;
    const name = workload === this.#firstWorkload ? undefined : workload.scenario.id;
    const planner = new Planner(workload.baseline, {
      ...this.options,
      coverage: this.#coverage,
      workload: name,
    });
    const batches: Batch[] = [];
    const start = (chains: Chain[], depth: number): void => {
      if (chains.length === 0) return;
      say(`Depth ${depth}${name ? ` of ${name}` : ''}: ${chains.length} trials planned`);
      const planned = chains.map((chain) => plannedTrial(chain, workload));
      this.#trials.push(...planned);
      progress.plan(planned);
      const due = planned.filter(({ chain }) => !runsLast(chain));
      for (const trials of this.#quickBatchesOf(due.filter(({ chain }) => !mayHang(chain))))
        batches.push({ depth, trials, finished: runner.runAll(trials) });
      const hangs = due.filter(({ chain }) => mayHang(chain));
      batches.push({ depth, trials: hangs, finished: learned.then(() => runner.runAll(hangs)) });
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

  /** A shared client has many trials. Its broken streams go first, so that its recovery is planned early. */
  #quickBatchesOf(trials: Trial[]): Trial[][] {
    if (this.jobs[0].lanes === 1) return [trials];
    const breaksStream = ({ chain }: Trial): boolean => lastOf(chain).fault === cut;
    return [trials.filter(breaksStream), trials.filter((trial) => !breaksStream(trial))];
  }

  /** A command's trials are seldom followed by a health check, so make sure that it still works. */
  async #checkLastTrials(): Promise<void> {
    if (!this.jobs[0].isOneShot || !this.#canContinue()) return;
    void this.#queue.add({ rank: RANK.healthCheck }, async (client) => {
      await client.reset();
      await this.#health.recoverIfNeeded(client, this.#firstWorkload, 'the trials');
    });
    await this.#queue.drain();
  }
}
