import type { Baseline } from './baseline.js';
import { lastOf, mayHang, type Chain, type PlannedFault } from './chain.js';
import { bodyStall } from './faults/bodies.js';
import type { EventSite, Fault, PlanContext, StepFault, StepSite } from './faults/fault.js';
import { faults } from './faults/index.js';
import { noAnswer, noAnswers } from './faults/missing-replies.js';
import { stall } from './faults/streams.js';
import { stuck } from './oracles/stuck.js';
import { eventSites, isHousekeeping, stepSites } from './sites.js';
import { byTargetName, stepNameOf, type Usage } from './targets.js';
import type { Trial } from './trial.js';
import type { Violation } from './violation.js';

/** These are added to a fault's priority, so that the less promising places are tried later. */
const PENALTY = { laterRequest: 40, retry: 70 };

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

/** Moves a fault to a later request, by letting the first `skip` pass. */
function postponed(planned: PlannedFault, skip: number, penalty: number): PlannedFault {
  return { ...planned, priority: planned.priority + penalty, rule: { ...planned.rule, skip } };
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
      isHousekeeping: isHousekeeping(site, all),
      rule: { match: target.match, ...(skip > 0 && { skip }), times: 1, ...fault.rule(site) },
    }));
}

/**
 * Whether a client that hangs under the `known` fault must hang under the `other` too. A client can
 * have separate timeouts for the headers, for the first byte and for each later one, so little follows.
 */
function impliesHang(known: Fault, other: Fault): boolean {
  if (known === bodyStall || known === stall)
    return other.category === 'silent-body' || other.category === 'heartbeats';
  return known === other || (known === noAnswer && other === noAnswers);
}

/** Each hang costs the whole patience, so one that follows from a confirmed finding is not tried. */
export function whyRedundant(chain: Chain, confirmed: Violation[]): string | undefined {
  const { fault, target } = lastOf(chain);
  const step = stepNameOf(target);
  const isKnown = confirmed
    .filter(({ oracle }) => oracle === stuck)
    .map((violation) => lastOf(violation.chain))
    .some((known) => stepNameOf(known.target) === step && impliesHang(known.fault, fault));
  return isKnown && mayHang(chain) ? `${step} is already known to hang` : undefined;
}

/** Decides which faults to try, and in what order, for one workload. It runs nothing itself. */
export class Planner {
  /** The names of the targets that already have their faults planned. */
  #planned = new Set<string>();

  constructor(
    private readonly baseline: Baseline,
    private readonly patienceMs: number,
    private readonly options: { allFaults?: boolean } = {},
  ) {}

  /** Single faults on everything that the client does when nothing goes wrong. */
  firstDepth(): Chain[] {
    return this.#onNewTargets([...this.baseline.usages.values()], false).map((each) => [each]);
  }

  /**
   * Faults on the recovery code that these trials revealed: new requests, new events and retries.
   * Each chain starts with the faults of one trial that got there, preferably one that completed.
   */
  nextDepth(trials: Trial[]): Chain[] {
    const completed = ({ attempt }: Trial): number =>
      Number(attempt?.observation.outcome.status === 'completed');
    const tried = trials.filter(({ skipped }) => !skipped);
    for (const { chain } of tried) this.#planned.add(lastOf(chain).target.name);
    return tried
      .filter(({ violations }) => violations.length === 0)
      .toSorted((left, right) => completed(right) - completed(left))
      .flatMap(({ chain, attempt }) => {
        const usages = [...(attempt?.observation.usages.values() ?? [])];
        const deeper = this.#onNewTargets(usages, true).map((planned) => [...chain, planned]);
        return [...deeper, ...this.#ifRetried(chain, usages)];
      })
      .sort((left, right) => lastOf(left).priority - lastOf(right).priority);
  }

  /** Ties are broken by name, so that the plan does not depend on the order of the traffic. */
  #onNewTargets(usages: Usage[], isRecovery: boolean): PlannedFault[] {
    const isWanted = (fault: Fault): boolean =>
      this.options.allFaults === true || !fault.impossibleOnIntactConnection;
    const planned = [
      ...stepSites(usages, this.#context, isRecovery).flatMap(onStep),
      ...eventSites(usages, this.#context).flatMap(onEvent),
    ].filter(({ fault, target }) => isWanted(fault) && !this.#planned.has(target.name));
    // A request that only some fault-free runs make may miss all of its faults. So it stays open
    // until one has fired, and is planned again behind any fault that brings it on.
    for (const { target, isOccasional } of usages)
      if (!isOccasional) this.#planned.add(target.name);
    return planned.sort((a, b) => a.priority - b.priority || byTargetName(a, b));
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
    return { patienceMs: this.patienceMs, stormThreshold: this.baseline.stormThreshold };
  }
}
