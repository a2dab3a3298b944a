import type { RecordedScenario } from '../model/scenario.js';
import { describeChain, lastOf, rulesOf, type Chain } from './chain.js';
import type { ClientRunner } from './client-runner.js';
import { categoryOf, groupIntoFindings, harmOf, isSameBug, plainestFirst } from './grouping.js';
import type { Health } from './health.js';
import { judgeTrial } from './judge.js';
import { LEFTOVER_STATE_CAVEAT, mayComeFromUpstreamState } from './leftover-state.js';
import type { ObservedAttempt } from './observation.js';
import { RANK } from './ranks.js';
import type { ConfirmedViolation, Finding } from './result.js';
import { ScenarioNames } from './scenario-names.js';
import type { Sides } from './sides.js';
import type { Trial } from './trial.js';
import { isExplainedByVariation, scenarioOf, sentenceOf, type Violation } from './violation.js';
import type { StepAside, WorkQueue } from './work-queue.js';

/** A violation whose trial took less than this is reproduced twice, and a slower one once. */
const QUICK_MS = 2500;

const NOT_ON_FRESH_SIDE = 'The search ended before this could be tried on a freshly started side.';

/** A violation, and the trial that showed it. */
interface Suspicion {
  violation: Violation;
  trial: Trial;
  attempt: ObservedAttempt;
  /** The trial only hinted at it. It joins the trial's violations if its scenario shows it. */
  isGuess?: boolean;
}

type Proof = Omit<ConfirmedViolation, 'duplicates'>;

/** A violation that gets a scenario of its own, if it can be reproduced. */
interface Candidate extends Suspicion {
  /** The same bug in other trials. They are tried only if this one does not come back. */
  duplicates: Suspicion[];
  proof?: Proof;
  /** It has been reproduced, but only on a side that has been through other trials. */
  needsFreshSide?: boolean;
}

export interface ConfirmerOptions {
  /** The main side, which tells what kind of client this is. */
  client: ClientRunner;
  sides: Sides;
  queue: WorkQueue<ClientRunner>;
  health: Health;
  /** Every trial that has been planned so far. */
  trials: Trial[];
  patienceMs: number;
  /** Whether there is time to try a duplicate in place of a violation that did not come back. */
  canContinue: () => boolean;
  onFinding: (finding: Finding) => void;
}

function isSlow({ attempt: { observation } }: Suspicion): boolean {
  const { start = 0, outcome = 0 } = observation.times;
  return outcome - start > QUICK_MS;
}

/**
 * Turns violations into findings. Each is written as a scenario, which must FAIL the way that its
 * printed command will run it, on a fresh side:
 *
 * - A command starts anew in every attempt, so any job can run the scenario.
 * - If the driver can run twice, a second side is started for the scenario, beside the trials.
 * - Any other driver may hold a fixed port. Its scenario runs on the used side at once, and on a
 *   fresh one after the search.
 */
export class Confirmer {
  readonly unconfirmed = new Set<Chain>();
  readonly unproven = new Set<string>();
  #candidates = new Set<Candidate>();
  #names = new ScenarioNames();
  #announced = new Set<Violation>();

  constructor(private readonly options: ConfirmerOptions) {}

  /** The violations that have been reproduced so far. */
  get confirmed(): Violation[] {
    return [...this.#candidates].flatMap(({ proof }) => proof?.violation ?? []);
  }

  /** The violations that have been reproduced, or are waiting for that. */
  get suspected(): Violation[] {
    return [...this.#candidates].map(({ violation }) => violation);
  }

  get findings(): Finding[] {
    return this.#findingsOf([...this.#candidates]);
  }

  add(suspicion: Suspicion): void {
    const candidate = [...this.#candidates].find((it) => this.#covers(it, suspicion));
    if (candidate) return void candidate.duplicates.push(suspicion);
    const added = { ...suspicion, duplicates: [] };
    this.#candidates.add(added);
    this.#enqueue(added, this.#mustRunAlone(added));
  }

  /** Call it once the search's own sides have closed. */
  async checkOnFreshSides(): Promise<void> {
    const waiting = [...this.#candidates].filter(({ needsFreshSide }) => needsFreshSide);
    for (const candidate of waiting.sort((a, b) => plainestFirst(a.violation, b.violation))) {
      const { proof, trial } = candidate;
      if (!proof || isExplainedByVariation(proof.violation, trial.workload.baseline)) continue;
      const attempt = await this.options.sides.runOnFreshSide(proof.scenario);
      if (this.#shows(trial, proof.violation, attempt))
        this.#accept(candidate, { ...proof, isReproduced: true });
      else this.#drop(candidate, attempt);
    }
  }

  /** The client may have been seen to vary since a violation was confirmed, so that is checked here. */
  #findingsOf(candidates: Candidate[]): Finding[] {
    const confirmed = candidates.flatMap(({ proof, trial, duplicates, needsFreshSide }) =>
      proof && !isExplainedByVariation(proof.violation, trial.workload.baseline)
        ? {
            ...proof,
            ...(needsFreshSide && { caveat: NOT_ON_FRESH_SIDE }),
            duplicates: duplicates.flatMap(({ violation, isGuess }) => (isGuess ? [] : violation)),
          }
        : [],
    );
    return groupIntoFindings(confirmed, this.options.trials);
  }

  /**
   * Each fault that shows a bug gets a scenario, so that a fix for one of them can PASS its own.
   * If that takes long, faults of the same category share one.
   */
  #covers({ violation: known }: Candidate, suspicion: Suspicion): boolean {
    const { violation } = suspicion;
    if (harmOf(known) !== harmOf(violation)) return false;
    if (lastOf(known.chain).fault === lastOf(violation.chain).fault) return true;
    const isCostly = isSlow(suspicion) || this.options.client.canRunTwice;
    const isAlike = categoryOf(known) === categoryOf(violation) || !violation.oracle.fixFor;
    return isCostly && (isAlike || this.#isAnotherStall(known, violation));
  }

  /** A client with no timeout hangs at a stall on every step. One scenario for that is enough. */
  #isAnotherStall(known: Violation, violation: Violation): boolean {
    const isStall = (each: Violation): boolean =>
      each.oracle === violation.oracle && categoryOf(each) === 'silent-body';
    return (
      categoryOf(known) === 'no-reply' &&
      isStall(violation) &&
      isSameBug(known, violation) &&
      [...this.#candidates].some((candidate) => isStall(candidate.violation))
    );
  }

  /** Lasting harm would spread to other lanes, and other jobs' writes could change the result. */
  #mustRunAlone({ violation, attempt }: Candidate): boolean {
    const { client, queue } = this.options;
    if (queue.size === 1 || client.canRunTwice) return false;
    const involvesOthers =
      violation.nextOutcome !== undefined || violation.hints['bystander'] === true;
    const spreads = client.lanes > 1 && involvesOthers;
    return spreads || mayComeFromUpstreamState(violation, attempt);
  }

  #enqueue(candidate: Candidate, isAlone: boolean): void {
    const rank = isAlone ? RANK.alone : RANK.confirmation;
    void this.options.queue.add({ rank, isAlone, isSlow: isSlow(candidate) }, (client, stepAside) =>
      this.#confirm(candidate, client, { isAlone, stepAside }),
    );
  }

  async #confirm(
    candidate: Candidate,
    client: ClientRunner,
    { isAlone, stepAside }: { isAlone: boolean; stepAside: StepAside },
  ): Promise<void> {
    const { violation, trial } = candidate;
    if (this.options.health.stopReason && !client.canRunTwice)
      return this.#finishWithoutClient(candidate);
    const isUndisturbed = isAlone || client.lanes === 1;
    const rerun = (scenario: RecordedScenario) =>
      client.canRunTwice
        ? this.options.sides.runOnFreshSide(scenario, stepAside)
        : this.#rerunOnUsedSide(scenario, trial, client, isUndisturbed);
    const scenario = scenarioOf(violation, this.#names.next(violation), trial.workload.scenario);
    let attempt = await rerun(scenario);
    const runsTwice = !isSlow(candidate) && !client.canRunTwice && !this.options.health.stopReason;
    if (runsTwice && this.#shows(trial, violation, attempt)) attempt = await rerun(scenario);
    if (attempt.observation.wasBlockedBeforeFault && !isUndisturbed && !client.canRunTwice)
      return this.#enqueue(candidate, true);
    if (!this.#shows(trial, violation, attempt)) return this.#reject(candidate, attempt);

    const proof = await this.#minimise(
      { violation, scenario, attempt, isReproduced: true },
      trial,
      rerun,
    );
    if (candidate.isGuess) trial.violations.push(violation);
    this.#accept(candidate, this.#reworded(trial, proof), !client.isOneShot && !client.canRunTwice);
  }

  async #rerunOnUsedSide(
    scenario: RecordedScenario,
    { chain, workload }: Trial,
    client: ClientRunner,
    isUndisturbed: boolean,
  ): Promise<ObservedAttempt> {
    const { health } = this.options;
    if (isUndisturbed) await client.reset();
    const attempt = await client.runScenario(scenario);
    if (isUndisturbed && client.mayHaveKeptState)
      await health.recoverIfNeeded(client, workload, describeChain(chain));
    return attempt;
  }

  #judge(
    { workload: { baseline } }: Trial,
    { chain }: Violation,
    { observation }: ObservedAttempt,
  ): Violation[] {
    const { patienceMs } = this.options;
    return judgeTrial({ chain, observation, baseline, patienceMs });
  }

  /** The scenario must FAIL, and for the same reason as the trial. */
  #shows(trial: Trial, violation: Violation, attempt: ObservedAttempt): boolean {
    const { verdict, rules } = attempt.summary;
    if (verdict?.result !== 'FAIL' || rules.unused.length > 0) return false;
    if (violation.nextOutcome) return true;
    return this.#judge(trial, violation, attempt).some(({ oracle }) => oracle === violation.oracle);
  }

  /** A finding cites the attempt that confirmed it, whose times and counts differ from the trial's. */
  #reworded(trial: Trial, proof: Proof): Proof {
    const { violation: seen, scenario, attempt } = proof;
    const again = this.#judge(trial, seen, attempt).filter(({ oracle }) => oracle === seen.oracle);
    const { whatHappened } = again.find((it) => harmOf(it) === harmOf(seen)) ?? again[0] ?? seen;
    const lastRule = rulesOf(seen.chain).at(-1)?.id ?? '';
    const timesFired = attempt.observation.firings.get(lastRule)?.length ?? 0;
    const violation = { ...seen, confirmation: { whatHappened, timesFired } };
    return { ...proof, violation, scenario: { ...scenario, description: sentenceOf(violation) } };
  }

  /**
   * Drops each leading fault that the violation does not need. The last two always stay, because the
   * client only reaches the last fault through the one before it.
   */
  async #minimise(
    proof: Proof,
    trial: Trial,
    rerun: (scenario: RecordedScenario) => Promise<ObservedAttempt>,
  ): Promise<Proof> {
    let shortest = proof;
    for (const fault of proof.violation.chain.slice(0, -2)) {
      const chain = shortest.violation.chain.filter((each) => each !== fault);
      const violation = { ...proof.violation, chain };
      const scenario = scenarioOf(violation, proof.scenario.id, trial.workload.scenario);
      const attempt = await rerun(scenario);
      if (this.#shows(trial, violation, attempt))
        shortest = { ...proof, violation, scenario, attempt };
    }
    return shortest;
  }

  #accept(candidate: Candidate, proof: Proof, needsFreshSide = false): void {
    const { reset, serve } = this.options.client.side.options;
    // A driver that is given no upstream starts its own, so a fresh side has a fresh upstream.
    const isUpstreamKept =
      reset === undefined &&
      (this.options.client.isOneShot ||
        serve.upstream !== undefined ||
        Object.keys(serve.upstreams ?? {}).length > 0);
    const isInDoubt = isUpstreamKept && mayComeFromUpstreamState(proof.violation, proof.attempt);
    candidate.proof = { ...proof, ...(isInDoubt && { caveat: LEFTOVER_STATE_CAVEAT }) };
    candidate.needsFreshSide = needsFreshSide;
    this.#announce();
  }

  /** Tells of each bug once, although it may gain more faults later. */
  #announce(): void {
    const settled = [...this.#candidates].filter(({ needsFreshSide }) => !needsFreshSide);
    for (const finding of this.#findingsOf(settled)) {
      const all = [finding.violation, ...finding.duplicates];
      if (all.some((violation) => this.#announced.has(violation))) continue;
      this.#announced.add(finding.violation);
      this.options.onFinding(finding);
    }
  }

  /** Gives up on a violation that did not come back, and tries its duplicates instead. */
  #reject(candidate: Candidate, attempt: ObservedAttempt): void {
    const { violation, trial, duplicates } = candidate;
    const { baseline } = trial.workload;
    const { canContinue } = this.options;
    const wasOnlySlow =
      !candidate.isGuess &&
      candidate.attempt.observation.outcome.status === 'stuck' &&
      attempt.observation.outcome.status !== 'stuck' &&
      attempt.summary.rules.unused.length === 0 &&
      !violation.nextOutcome;
    this.#drop(candidate, attempt);
    if (wasOnlySlow) {
      // The scenario waits longer than the trial did, so its attempt shows what the client really does.
      this.unconfirmed.delete(trial.chain);
      trial.attempt = attempt;
      trial.violations = this.#judge(trial, violation, attempt);
      for (const each of trial.violations) this.add({ violation: each, trial, attempt });
    }
    // The fault does not explain the bad attempt that followed it, so the client varies by itself.
    if (violation.nextOutcome) baseline.noteVariation(violation.nextOutcome);
    if (!canContinue()) return;
    for (const duplicate of duplicates) {
      this.unconfirmed.delete(duplicate.violation.chain);
      this.add(duplicate);
    }
  }

  #drop(candidate: Candidate, attempt?: ObservedAttempt): void {
    const { violation, duplicates } = candidate;
    this.#candidates.delete(candidate);
    for (const each of [candidate, ...duplicates])
      if (!each.isGuess) this.unconfirmed.add(each.violation.chain);
    const verdict = attempt?.summary.verdict;
    if (verdict?.result === 'INSUFFICIENT')
      this.unproven.add(
        `${sentenceOf(violation)} That could not be proved: ${verdict.reasons[0]}.`,
      );
  }

  /**
   * For a client that never recovered, so that nothing can be run on it again. Lasting harm is
   * accepted, because every attempt since the fault has shown it. All else stays unconfirmed.
   */
  #finishWithoutClient(candidate: Candidate): void {
    const { violation, trial, attempt } = candidate;
    const { client } = this.options;
    if (!violation.nextOutcome) return this.#drop(candidate);
    const scenario = scenarioOf(violation, this.#names.next(violation), trial.workload.scenario);
    this.#accept(
      candidate,
      { violation, scenario, attempt, isReproduced: false },
      !client.isOneShot,
    );
  }
}
