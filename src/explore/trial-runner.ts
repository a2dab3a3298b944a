import type { Baseline } from './baseline.js';
import { describeChain, describePlace, holdsRequest, lastOf } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import type { Confirmer } from './confirm.js';
import type { Health } from './health.js';
import { judgeNextAttempt, judgeTrial } from './judge.js';
import { BLOCKED, NEVER_FIRED, type Trial } from './trial.js';

interface TrialRunnerOptions {
  client: ClientRunner;
  baseline: Baseline;
  health: Health;
  confirmer: Confirmer;
  patienceMs: number;
  /** Whether another trial may start. */
  canContinue: () => boolean;
  say: (text: string) => void;
}

/** Runs planned trials, fills in their results, and has their violations confirmed. */
export class TrialRunner {
  constructor(private readonly options: TrialRunnerOptions) {}

  async runAll(trials: Trial[]): Promise<void> {
    if (this.options.client.isParallel) await this.#runInParallel(trials);
    else for (const trial of trials) await this.#runAlone(trial);
  }

  /** Runs one trial, and then a fault-free attempt to see whether it did lasting harm. */
  async #runAlone(trial: Trial): Promise<void> {
    const { client, baseline, health, confirmer, canContinue } = this.options;
    if (!canContinue()) return;
    await client.reset();
    await this.#run(trial);
    const unhealthy = await health.findUnhealthyAttempt();
    if (unhealthy) {
      const { outcome } = unhealthy.observation;
      // A skipped trial cannot be blamed, so the client must vary by itself.
      if (trial.skipped) baseline.noteVariation(outcome);
      const hasRecovered = await health.recover(describeChain(trial.chain));
      const violations = trial.skipped ? [] : judgeNextAttempt(trial.chain, outcome, baseline);
      trial.violations.push(...violations);
      for (const violation of violations) confirmer.add(violation, unhealthy, 0);
      if (!hasRecovered) return confirmer.finishWithoutClient();
    }
    await confirmer.confirmAll();
  }

  /** Trials that hold a request go first. Any that they blocked are run again, up to twice. */
  async #runInParallel(trials: Trial[]): Promise<void> {
    const blocked = (): Trial[] => trials.filter(({ skipped }) => skipped === BLOCKED);
    await this.#runRound(trials.filter(({ chain }) => holdsRequest(chain)));
    await this.#runRound([...blocked(), ...trials.filter(({ chain }) => !holdsRequest(chain))]);
    await this.#runRound(blocked());
    await this.options.confirmer.confirmAll();
  }

  async #runRound(round: Trial[]): Promise<void> {
    const { health } = this.options;
    const started = await Promise.all(round.map((trial) => this.#run(trial)));
    if (!started.includes(true) || !(await health.findUnhealthyAttempt())) return;
    // One of these trials harmed the client. Only running them one at a time can show which.
    if (await health.recover('a round of faults'))
      for (const trial of round) await this.#runAlone(trial);
  }

  /** Returns false if the search had ended before the trial could start. */
  async #run(trial: Trial): Promise<boolean> {
    const { client, baseline, confirmer, patienceMs, canContinue, say } = this.options;
    const { chain } = trial;
    let startedAt = 0;
    const attempt = await client.runWithFaults(chain, () => {
      startedAt = performance.now();
      return canContinue();
    });
    if (!attempt) return false;
    const { summary, observation } = attempt;
    trial.attempt = attempt;
    trial.skipped =
      summary.rules.unused.length > 0 ? (observation.skipReason ?? NEVER_FIRED) : undefined;
    if (client.isParallel && observation.wasBlockedBeforeFault) trial.skipped = BLOCKED;
    trial.violations = trial.skipped
      ? []
      : judgeTrial({ chain, observation, baseline, patienceMs });
    for (const violation of trial.violations)
      confirmer.add(violation, attempt, performance.now() - startedAt);

    const kinds = trial.violations.map(({ oracle }) => oracle.name).join(', ');
    const result = trial.skipped
      ? `skipped: ${trial.skipped}`
      : kinds || observation.outcome.status;
    say(
      `  ${summary.id.padEnd(10)} ${describePlace(chain)}, ${lastOf(chain).fault.name}: ${result}`,
    );
    return true;
  }
}
