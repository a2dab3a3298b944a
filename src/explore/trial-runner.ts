import { describeChain, describePlace, lastOf, mayHang } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import type { Confirmer } from './confirm.js';
import type { Health } from './health.js';
import { judgeNextAttempt, judgeTrial, suspectFromTrial } from './judge.js';
import type { ObservedAttempt } from './observation.js';
import { blockedStepOf, whyRedundant } from './redundancy.js';
import type { ProgressMeter } from './progress.js';
import { RANK } from './ranks.js';
import { BLOCKED, NEVER_FIRED, type Trial } from './trial.js';
import type { Placing, StepAside, WorkQueue } from './work-queue.js';

interface TrialRunnerOptions {
  queue: WorkQueue<ClientRunner>;
  /** Trials run side by side in one client, so that one's fault can disturb another. */
  sharesClient: boolean;
  health: Health;
  confirmer: Confirmer;
  progress: ProgressMeter;
  patienceMs: number;
  /** Whether another trial may start. */
  canContinue: () => boolean;
  say: (text: string) => void;
}

const ALONE: Placing = { rank: RANK.alone, isAlone: true };

/** Runs planned trials, fills in their results, and hands their violations to the confirmer. */
export class TrialRunner {
  /** The latest trial that no health check followed. Kept only while trials run one at a time. */
  #unchecked: Trial | undefined;

  constructor(private readonly options: TrialRunnerOptions) {}

  /** Resolves when these trials are over. Their confirmations may still be running. */
  async runAll(trials: Trial[]): Promise<void> {
    await Promise.all(trials.map((trial) => this.#enqueue(trial)));
    if (this.options.sharesClient && trials.some(({ attempt }) => attempt))
      this.#checkSharedClient(trials);
  }

  /** A trial that another one blocked is run again later, and if it is blocked again, alone. */
  async #enqueue(trial: Trial): Promise<void> {
    const { queue, confirmer, sharesClient } = this.options;
    const { chain } = trial;
    const isSlow = mayHang(chain);
    const rank = isSlow && queue.size > 1 ? RANK.hangingTrial : RANK.trial;
    // A shared client's plan seldom fits in the budget, so the best of all its batches go first.
    const usual = sharesClient
      ? { rank: RANK.trial, priority: lastOf(chain).priority, isSlow }
      : { rank, isSlow };
    let isPostponed = false;
    for (const placing of [usual, { rank: RANK.blockedTrial, isSlow }, ALONE]) {
      await queue.add(placing, async (client, stepAside) => {
        // It would hold up every lane again, and a confirmation may soon make it needless.
        isPostponed = placing === usual && blockedStepOf(chain, confirmer.suspected) !== undefined;
        if (!isPostponed) await this.#run(trial, client, placing === ALONE, stepAside);
      });
      if (trial.skipped !== BLOCKED && !isPostponed) return;
    }
  }

  /** If one of these trials harmed the client, only running them one at a time can show which. */
  #checkSharedClient(trials: Trial[]): void {
    const { queue, health } = this.options;
    const isHarmed = async (client: ClientRunner): Promise<boolean> =>
      (await health.findUnhealthyAttempt(client, client.workloads[0])) !== undefined;
    const findCulprit = async (client: ClientRunner): Promise<void> => {
      if (!(await isHarmed(client))) return;
      if (await health.recover(client, client.workloads[0], 'several faults at once'))
        for (const trial of trials) await this.#run(trial, client, true);
    };
    void queue.add({ rank: RANK.healthCheck }, async (client) => {
      // A trial beside it may have disturbed this attempt, so the check is repeated, and then made alone.
      if (this.options.canContinue() && (await isHarmed(client)) && (await isHarmed(client)))
        void queue.add({ rank: RANK.healthCheck, isAlone: true }, findCulprit);
    });
  }

  async #run(
    trial: Trial,
    client: ClientRunner,
    isAlone: boolean,
    stepAside?: StepAside,
  ): Promise<void> {
    const { confirmer, progress, canContinue } = this.options;
    if (!canContinue()) return;
    const redundancy = whyRedundant(trial.chain, confirmer.confirmed);
    if (redundancy) {
      if (!trial.attempt) trial.skipped = redundancy;
      return progress.finish(trial);
    }
    const startedAt = performance.now();
    const isUndisturbed = isAlone || client.lanes === 1;
    if (isUndisturbed) await client.reset();
    const attempt = await client.runWithFaults(trial, stepAside);
    this.#judge(trial, attempt, isUndisturbed);
    for (const violation of trial.violations) confirmer.add({ violation, trial, attempt });
    if (client.hasLanes && !trial.skipped) this.#addGuesses(trial, attempt);
    if (isUndisturbed) await this.#checkHealthAfter(trial, attempt, client);
    progress.finish(trial, performance.now() - startedAt);
  }

  #addGuesses(trial: Trial, attempt: ObservedAttempt): void {
    const { confirmer, patienceMs } = this.options;
    const { chain, workload } = trial;
    const evidence = { chain, observation: attempt.observation, baseline: workload.baseline };
    for (const violation of suspectFromTrial({ ...evidence, patienceMs }))
      confirmer.add({ violation, trial, attempt, isGuess: true });
  }

  #judge(trial: Trial, attempt: ObservedAttempt, isUndisturbed: boolean): void {
    const { patienceMs, say } = this.options;
    const { chain } = trial;
    const { baseline } = trial.workload;
    const { summary, observation } = attempt;
    trial.attempt = attempt;
    trial.skipped =
      summary.rules.unused.length > 0 ? (observation.skipReason ?? NEVER_FIRED) : undefined;
    if (!isUndisturbed && observation.wasBlockedBeforeFault) trial.skipped = BLOCKED;
    trial.violations = trial.skipped
      ? []
      : judgeTrial({ chain, observation, baseline, patienceMs });

    const kinds = trial.violations.map(({ oracle }) => oracle.name).join(', ');
    const result = trial.skipped
      ? `skipped: ${trial.skipped}`
      : kinds || observation.outcome.status;
    say(
      `  ${summary.id.padEnd(10)} ${describePlace(chain)}, ${lastOf(chain).fault.name}: ${result}`,
    );
  }

  /**
   * Runs the client with no fault, to see whether the trial did lasting harm. A command that has kept
   * nothing is spared that, unless the trial looks as if something was wrong before it began.
   */
  async #checkHealthAfter(
    trial: Trial,
    { observation }: ObservedAttempt,
    client: ClientRunner,
  ): Promise<void> {
    const { queue, health, confirmer } = this.options;
    const { workload } = trial;
    const { baseline } = workload;
    const looksNormal =
      !trial.skipped &&
      trial.violations.length === 0 &&
      observation.upstreamRefusedAt === undefined;
    const previous = this.#unchecked;
    const needsCheck = client.mayHaveKeptState || !looksNormal;
    this.#unchecked = needsCheck || queue.size > 1 ? undefined : trial;
    const unhealthy = needsCheck && (await health.findUnhealthyAttempt(client, workload));
    if (!unhealthy) return;

    const { outcome } = unhealthy.observation;
    // A fault that never fired cannot be blamed. With no earlier suspect, the client varies by itself.
    const suspect = trial.skipped ? previous : trial;
    if (!suspect) baseline.noteVariation(outcome);
    await health.recover(client, workload, describeChain((suspect ?? trial).chain));
    if (!suspect) return;
    for (const violation of judgeNextAttempt(suspect.chain, outcome, suspect.workload.baseline)) {
      suspect.violations.push(violation);
      confirmer.add({ violation, trial: suspect, attempt: unhealthy });
    }
  }
}
