import type { Baseline } from './baseline.js';
import { lastOf, type Chain, type PlannedFault } from './chain.js';
import { errors } from './faults/error-replies.js';
import type { EventSite, Fault, PlanContext, StepFault, StepSite } from './faults/fault.js';
import { faults } from './faults/index.js';
import { noAnswers } from './faults/missing-replies.js';
import { cut } from './faults/streams.js';
import { knownHarmOf, leadsTo } from './leads.js';
import { eventSites, isProbablyIgnored, stepSites } from './sites.js';
import { byTargetName, isKnownEvent, type Usage } from './targets.js';
import type { Trial } from './trial.js';

/** These are added to a fault's priority, so that the less promising places are tried later. */
const PENALTY = { laterWorkload: 30, laterRequest: 40, occasional: 60, retry: 70 };
/** The faults that go on for longer than a client's first retry. */
const LASTING: Fault[] = [errors, noAnswers];

const stepFaults = faults.filter((fault) => fault.on === 'step');
const eventFaults = faults.filter((fault) => fault.on === 'event');

/** Aims each of the candidates that applies at the step's first request. */
function onFirstRequest(candidates: StepFault[], site: StepSite): PlannedFault[] {
  const { target, isRepresentative } = site;
  return candidates
    .filter((fault) => !target.isRpc || isRepresentative || fault.onEveryRpcCall)
    .filter((fault) => fault.appliesTo?.(site) ?? true)
    .map((fault) => ({
      fault,
      target,
      priority: fault.priority(site),
      looksLikeValidReply: fault.looksLikeValidReply?.(site),
      rule: { match: target.match, times: 1, ...fault.rule(site) },
    }));
}

function onStep(site: StepSite): PlannedFault[] {
  // A recovery read may be at the last depth, so it cannot wait to see whether the client retries.
  const isDue = ({ repeats, category }: StepFault): boolean =>
    !repeats || (site.isRecovery && category === 'no-reply');
  return [...onFirstRequest(stepFaults.filter(isDue), site), ...onLaterRequests(site)];
}

function later(planned: PlannedFault, penalty: number): PlannedFault {
  return { ...planned, priority: planned.priority + penalty };
}

/** Ties are broken by name, so that the plan does not depend on the order of the traffic. */
function byPriority(left: PlannedFault, right: PlannedFault): number {
  return left.priority - right.priority || byTargetName(left, right);
}

function usagesOf({ attempt }: Trial): Usage[] {
  return [...(attempt?.observation.usages.values() ?? [])];
}

/** Moves a fault to a later request, by letting the first `skip` pass. */
function postponed(planned: PlannedFault, skip: number, penalty: number): PlannedFault {
  return { ...later(planned, penalty), rule: { ...planned.rule, skip } };
}

/** Requests that look alike may come from different code, so the second and last are tried too. */
function onLaterRequests(site: StepSite): PlannedFault[] {
  if (!site.hasSteadyCount || site.count < 2) return [];
  const candidates = stepFaults.filter((fault) => fault.alsoOnLaterRequests);
  return [...new Set([2, site.count])].flatMap((nth) =>
    onFirstRequest(candidates, site).map((planned) => ({
      ...postponed(planned, nth - 1, PENALTY.laterRequest),
      nth,
    })),
  );
}

function onRetry(site: StepSite): PlannedFault[] {
  const candidates = stepFaults.filter((fault) => fault.alsoOnRetry);
  return onFirstRequest(candidates, site).map((planned) => ({
    ...postponed(planned, 1, PENALTY.retry),
    isRetry: true,
  }));
}

function onEvent(site: EventSite, _index: number, all: EventSite[]): PlannedFault[] {
  const { target, count } = site;
  // If the event repeats, hit the middle one, when the client has only part of its result.
  const skip = Math.floor(count / 2);
  return eventFaults
    .filter((fault) => fault.appliesTo?.(site) ?? true)
    .map((fault) => ({
      fault,
      target,
      priority: fault.priority(site),
      looksLikeValidReply: fault.looksLikeValidReply?.(site),
      isProbablyIgnored: isProbablyIgnored(site, all),
      rule: { match: target.match, ...(skip > 0 && { skip }), times: 1, ...fault.rule(site) },
    }));
}

/** The names of the targets whose faults have been planned, in any of a search's workloads. */
export class Coverage {
  readonly inFirstWorkload = new Set<string>();
  readonly atFirstDepth = new Set<string>();
  readonly deeper = new Set<string>();
}

interface PlannerOptions extends Pick<PlanContext, 'patienceMs'> {
  allFaults: boolean;
  coverage: Coverage;
  /** The workload's ID, unless it is the first. */
  workload: string | undefined;
}

/** Decides which faults to try, and in what order, for one workload. It runs nothing itself. */
export class Planner {
  constructor(
    private readonly baseline: Baseline,
    private readonly options: PlannerOptions,
  ) {}

  /**
   * Single faults on everything that the client does when nothing goes wrong. A later workload puts the
   * client in another state, so its writes and its known events get the main faults once more.
   */
  firstDepth(): Chain[] {
    const { atFirstDepth, inFirstWorkload } = this.options.coverage;
    const usages = [...this.baseline.usages.values()];
    const planned = this.#faultsOn(usages, false).flatMap((each) => {
      const { name } = each.target;
      if (!atFirstDepth.has(name))
        return this.#isOccasional(name) ? later(each, PENALTY.occasional) : each;
      // An event that ordinary use lacks, such as an error, can mean something else in each workload.
      if (each.fault === cut && !inFirstWorkload.has(name) && !each.isProbablyIgnored) return each;
      return this.#isWorthRepeating(each) ? later(each, PENALTY.laterWorkload) : [];
    });
    for (const { target } of usages) {
      atFirstDepth.add(target.name);
      if (!this.options.workload) inFirstWorkload.add(target.name);
    }
    return this.#inOrder(planned.sort(byPriority).map((each) => [each]));
  }

  /**
   * Faults on the recovery code that these trials revealed: new requests, new events and retries.
   * Each chain starts with the faults of one trial that got there, preferably one that completed.
   */
  nextDepth(trials: Trial[]): Chain[] {
    const completed = ({ attempt }: Trial): number =>
      Number(attempt?.observation.outcome.status === 'completed');
    const tried = trials
      .filter(({ skipped }) => !skipped)
      .toSorted((left, right) => completed(right) - completed(left));
    const names = new Set(
      tried.flatMap((trial) => usagesOf(trial).map(({ target }) => target.name)),
    );
    const onRecovery = [...names]
      .filter((name) => this.#isNewRecovery(name))
      .sort()
      .flatMap((name) => this.#onRecovery(name, tried));
    const onRetries = tried
      .filter(({ violations }) => violations.length === 0)
      .flatMap((trial) => this.#ifRetried(trial.chain, usagesOf(trial)));
    return this.#inOrder([...onRecovery, ...onRetries]);
  }

  #inOrder(chains: Chain[]): Chain[] {
    const { workload } = this.options;
    return chains
      .map((chain) => (workload ? chain.with(-1, { ...lastOf(chain), workload }) : chain))
      .sort((left, right) => lastOf(left).priority - lastOf(right).priority);
  }

  #isOccasional(name: string): boolean {
    return this.baseline.usages.get(name)?.isOccasional === true;
  }

  /** A request that only some fault-free runs make can be recovery code too. */
  #isNewRecovery(name: string): boolean {
    const { atFirstDepth, deeper } = this.options.coverage;
    if (deeper.has(name)) return false;
    const isCovered = this.options.workload ? atFirstDepth : this.baseline.usages;
    return !isCovered.has(name) || this.#isOccasional(name);
  }

  /** If the workload repeats the write, only its last request is new. */
  #isWorthRepeating({ fault, target, nth = 1 }: PlannedFault): boolean {
    if (target.type === 'event') return fault === cut && isKnownEvent(target);
    const isMain = fault.on === 'step' && fault.alsoOnLaterRequests === true;
    return isMain && target.isWrite && nth === this.baseline.usages.get(target.name)?.count;
  }

  /**
   * The best lead that shows no bug of its own takes every fault to the target. What a client does with
   * a read also depends on where its stream broke, so a cut at each other known event takes the lasting
   * faults there too.
   */
  #onRecovery(name: string, trials: Trial[]): Chain[] {
    const leads = leadsTo(name, trials, this.#isOccasional(name));
    const best = leads.find(({ violations }) => violations.length === 0);
    if (!best) return [];
    this.options.coverage.deeper.add(name);
    const behind = (lead: Trial, isWanted: (fault: Fault) => boolean): Chain[] => {
      const knownHarm = knownHarmOf(lead, trials);
      const start = lead.chain.with(-1, { ...lastOf(lead.chain), knownHarm });
      return this.#faultsOn(usagesOf(lead), true)
        .filter(({ target, fault }) => target.name === name && isWanted(fault))
        .map((planned) => [...start, planned]);
    };
    const otherCuts = leads.filter((lead) => {
      const { fault, target } = lastOf(lead.chain);
      return lead !== best && fault === cut && isKnownEvent(target);
    });
    return [
      ...behind(best, () => true),
      ...otherCuts.flatMap((lead) => behind(lead, (fault) => LASTING.includes(fault))),
    ];
  }

  #faultsOn(usages: Usage[], isRecovery: boolean): PlannedFault[] {
    return [
      ...stepSites(usages, this.#context, isRecovery).flatMap(onStep),
      ...eventSites(usages, this.#context).flatMap(onEvent),
    ].filter(({ fault }) => this.options.allFaults || !fault.impossibleOnIntactConnection);
  }

  /** If the last fault made the client retry, the retry gets other faults, or the same one again. */
  #ifRetried(chain: Chain, usages: Usage[]): Chain[] {
    const { fault, target, isRetry, nth } = lastOf(chain);
    const sites = stepSites(usages, this.#context, false);
    const site = sites.find((each) => each.target.name === target.name);
    const usual = this.baseline.usages.get(target.name);
    if (fault.on !== 'step' || isRetry || nth || !site || site.count <= (usual?.count ?? 1))
      return [];
    const repeats = usual ? stepFaults.filter((each) => each.repeats === fault) : [];
    return [
      ...onFirstRequest(repeats, site).map((planned) => [...chain.slice(0, -1), planned]),
      ...(fault.provokesRetry ? onRetry(site) : []).map((planned) => [...chain, planned]),
    ];
  }

  get #context(): PlanContext {
    return { patienceMs: this.options.patienceMs, stormThreshold: this.baseline.stormThreshold };
  }
}
