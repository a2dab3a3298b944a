import type { RecordedScenario } from '../model/scenario.js';
import type { Baseline } from './baseline.js';
import { describeChain, holdsRequest, lastOf, type Chain } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import type { Health } from './health.js';
import type { ObservedAttempt } from './observation.js';
import type { Finding } from './result.js';
import {
  isExplainedByVariation,
  scenarioOf,
  sentenceOf,
  signatureOf,
  type Violation,
} from './violation.js';

/** A violation whose trial took less than this is reproduced twice, and a slower one once. */
const QUICK_MS = 10_000;

/** A possible bug that has not been confirmed yet. */
interface Candidate extends Pick<Finding, 'violation' | 'duplicates' | 'attempt'> {
  trialMs: number;
}

function showsViolation({ summary }: ObservedAttempt): boolean {
  return summary.verdict?.result === 'FAIL' && summary.rules.unused.length === 0;
}

/**
 * Turns violations into findings. It groups those that look like the same bug, writes a scenario for
 * each group, and keeps it only if that scenario FAILs on a healthy client.
 */
export class Confirmer {
  readonly unconfirmed = new Set<Chain>();
  readonly unproven = new Set<string>();
  /** Both maps are keyed by the violation's signature. */
  #findings = new Map<string, Finding>();
  #candidates = new Map<string, Candidate>();
  #scenarioIds = new Map<string, string>();

  constructor(
    private readonly client: ClientRunner,
    private readonly health: Health,
    private readonly baseline: Baseline,
    /** Whether there is time to try a duplicate in place of a violation that did not come back. */
    private readonly canContinue: () => boolean,
  ) {}

  /** The client may have been seen to vary since a finding was confirmed, so that is checked here. */
  get findings(): Finding[] {
    return [...this.#findings.values()].filter(
      ({ violation }) => !isExplainedByVariation(violation, this.baseline),
    );
  }

  add(violation: Violation, attempt: ObservedAttempt, trialMs: number): void {
    const signature = signatureOf(violation);
    const known = this.#findings.get(signature) ?? this.#candidates.get(signature);
    if (known) known.duplicates.push(violation);
    else this.#candidates.set(signature, { violation, attempt, trialMs, duplicates: [] });
  }

  async confirmAll(): Promise<void> {
    while (this.#candidates.size > 0 && !this.health.stopReason) {
      const candidates = [...this.#candidates.values()];
      this.#candidates.clear();
      for (const batch of this.#batchesOf(candidates)) await this.#confirm(batch);
    }
  }

  /**
   * For a client that never recovered, so that nothing can be run again. Lasting harm is accepted,
   * because every attempt since the fault has shown it. All else stays unconfirmed.
   */
  finishWithoutClient(): void {
    for (const candidate of this.#candidates.values()) {
      if (candidate.violation.nextOutcome) this.#accept(candidate, false);
      else this.unconfirmed.add(candidate.violation.chain);
    }
    this.#candidates.clear();
  }

  /** The candidates in a batch run at the same time. One that does lasting harm runs alone. */
  #batchesOf(candidates: Candidate[]): Candidate[][] {
    const canShare = ({ violation }: Candidate): boolean =>
      this.client.isParallel && !violation.nextOutcome;
    const holds = ({ violation }: Candidate): boolean => holdsRequest(violation.chain);
    const sharing = candidates.filter(canShare);
    const alone = candidates.filter((each) => !canShare(each)).map((each) => [each]);
    return [sharing.filter((each) => !holds(each)), sharing.filter(holds), ...alone].filter(
      (batch) => batch.length > 0,
    );
  }

  async #confirm(batch: Candidate[]): Promise<void> {
    const { client, health } = this;
    const rounds = batch.every(({ trialMs }) => trialMs < QUICK_MS) ? 2 : 1;
    let remaining = batch;
    for (let round = 0; round < rounds && remaining.length > 0 && !health.stopReason; round++) {
      await client.reset();
      const running = Promise.all(
        remaining.map(({ violation }) => client.runScenario(this.#scenarioOf(violation))),
      );
      // A fault-free attempt runs beside the batch. If it goes wrong, the attempts disturb each other.
      const [attempts, isDisturbed] = await Promise.all([
        running,
        remaining.length > 1 && health.findUnhealthyAttempt(),
      ]);
      if (isDisturbed) {
        for (const candidate of remaining)
          if (await health.recover('a crowd of faults')) await this.#confirm([candidate]);
        return;
      }
      await health.recoverIfNeeded(describeChain(remaining[0]?.violation.chain ?? []));
      remaining = this.#keepReproduced(remaining, attempts);
    }
    for (const candidate of remaining) this.#accept(await this.#minimise(candidate), true);
  }

  /** Returns the candidates whose violation came back. `attempts` has one entry for each candidate. */
  #keepReproduced(batch: Candidate[], attempts: ObservedAttempt[]): Candidate[] {
    const wereAllBlocked = attempts.every(({ observation }) => observation.wasBlockedBeforeFault);
    return batch.flatMap((candidate, index) => {
      const attempt = attempts[index] as ObservedAttempt;
      if (batch.length > 1 && attempt.observation.wasBlockedBeforeFault) {
        // Another attempt's fault blocked this one, so it is queued to run without that attempt.
        if (wereAllBlocked) this.unconfirmed.add(candidate.violation.chain);
        else this.#candidates.set(signatureOf(candidate.violation), candidate);
        return [];
      }
      if (showsViolation(attempt)) return { ...candidate, attempt };
      this.#reject(candidate, attempt);
      return [];
    });
  }

  /** Gives up on a violation that did not come back, and queues its first duplicate instead. */
  #reject(candidate: Candidate, { summary: { verdict } }: ObservedAttempt): void {
    const { violation, duplicates } = candidate;
    if (verdict?.result === 'INSUFFICIENT')
      this.unproven.add(
        `${sentenceOf(violation)} That could not be proved: ${verdict.reasons[0]}.`,
      );
    this.unconfirmed.add(violation.chain);
    const [next, ...rest] = duplicates;
    if (next && this.canContinue())
      this.#candidates.set(signatureOf(next), { ...candidate, violation: next, duplicates: rest });
    else for (const { chain } of duplicates) this.unconfirmed.add(chain);
    // The fault does not explain the bad attempt that followed it, so the client varies by itself.
    if (violation.nextOutcome) this.baseline.noteVariation(violation.nextOutcome);
  }

  #accept({ violation, duplicates, attempt }: Candidate, isReproduced: boolean): void {
    const scenario = this.#scenarioOf(violation);
    const finding = { violation, duplicates, attempt, scenario, isReproduced };
    this.#findings.set(signatureOf(violation), finding);
  }

  /**
   * Drops each leading fault that the violation does not need. The last two always stay, because the
   * client only reaches the last fault through the one before it.
   */
  async #minimise(candidate: Candidate): Promise<Candidate> {
    let { violation, attempt } = candidate;
    for (const fault of violation.chain.slice(0, -2)) {
      const shorter = { ...violation, chain: violation.chain.filter((each) => each !== fault) };
      const scenario = { ...this.#scenarioOf(shorter), id: 'fewer-faults' };
      const rerun = await this.client.runScenario(scenario);
      await this.health.recoverIfNeeded(describeChain(shorter.chain));
      if (showsViolation(rerun)) [violation, attempt] = [shorter, rerun];
    }
    return { ...candidate, violation, attempt };
  }

  /** The same violation always gets the same ID, and different ones never share one. */
  #scenarioOf(violation: Violation): RecordedScenario {
    const { fault, target } = lastOf(violation.chain);
    const name = `${violation.oracle.name}-${target.name}-${fault.name}`
      .replace(/[^\w.:]+/g, '-')
      .slice(0, 50);
    const ids = this.#scenarioIds;
    const key = `${signatureOf(violation)} ${name}`;
    const id = ids.get(key) ?? ([...ids.values()].includes(name) ? `${name}-${ids.size}` : name);
    ids.set(key, id);
    return scenarioOf(violation, id, this.client.workload);
  }
}
