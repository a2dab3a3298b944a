import type { Baseline } from './baseline.js';
import { lastOf, type Chain, type PlannedFault } from './chain.js';
import type { PlanContext, StepFault } from './faults/fault.js';
import { faults } from './faults/index.js';
import {
  byTargetName,
  isEvent,
  isStep,
  type EventTarget,
  type StepTarget,
  type Usage,
} from './targets.js';
import type { Trial } from './trial.js';

/** These are added to a fault's priority, so that the less promising places are tried later. */
const PENALTY = { unrecognisedEvent: 35, laterRequest: 40, retry: 70 };

const stepFaults = faults.filter((fault) => fault.on === 'step');
const eventFaults = faults.filter((fault) => fault.on === 'event');

/** Aims each of the candidates that applies at the step's first request. */
function onFirstRequest(
  candidates: StepFault[],
  usage: Usage<StepTarget>,
  context: PlanContext,
): PlannedFault[] {
  const { target } = usage;
  return candidates
    .filter((fault) => fault.appliesTo?.(usage, context) ?? true)
    .map((fault) => ({
      fault,
      target,
      priority: fault.priority(usage),
      rule: { match: target.match, times: 1, ...fault.rule(usage, context) },
    }));
}

/** Moves a fault to a later request, by letting the first `skip` pass. */
function postponed(planned: PlannedFault, skip: number, penalty: number): PlannedFault {
  return { ...planned, priority: planned.priority + penalty, rule: { ...planned.rule, skip } };
}

/** Requests that look alike may come from different code, so the second and last are tried too. */
function onLaterRequests(usage: Usage<StepTarget>, context: PlanContext): PlannedFault[] {
  if (!usage.hasSteadyCount || usage.count < 2) return [];
  const candidates = stepFaults.filter((fault) => fault.alsoOnLaterRequests);
  return [...new Set([2, usage.count])].flatMap((nth) =>
    onFirstRequest(candidates, usage, context).map((planned) => ({
      ...postponed(planned, nth - 1, PENALTY.laterRequest),
      nth,
    })),
  );
}

function onRetry(usage: Usage<StepTarget>, context: PlanContext): PlannedFault[] {
  const candidates = stepFaults.filter((fault) => fault.alsoOnRetry);
  return onFirstRequest(candidates, usage, context).map((planned) => ({
    ...postponed(planned, 1, PENALTY.retry),
    isRetry: true,
  }));
}

function onEvent(usage: Usage<EventTarget>, context: PlanContext): PlannedFault[] {
  const { target, count } = usage;
  // If the event repeats, hit the middle one, when the client has only part of its result.
  const skip = Math.floor(count / 2);
  return eventFaults
    .filter((fault) => fault.appliesTo?.(usage, context) ?? true)
    .map((fault) => ({
      fault,
      target,
      priority: fault.priority(usage) + (target.hasKind ? 0 : PENALTY.unrecognisedEvent),
      rule: {
        match: target.match,
        ...(skip > 0 && { skip }),
        times: 1,
        ...fault.rule(usage, context),
      },
    }));
}

/** Decides which faults to try, and in what order. It runs nothing itself. */
export class Planner {
  /** The names of the targets that already have their faults planned. */
  #planned = new Set<string>();

  constructor(
    private readonly baseline: Baseline,
    private readonly patienceMs: number,
  ) {}

  /** Single faults on everything that the client does when nothing goes wrong. */
  firstDepth(): Chain[] {
    return this.#onNewTargets([...this.baseline.usages.values()]).map((planned) => [planned]);
  }

  /**
   * Faults on the recovery code that these trials revealed: new requests, new events and retries.
   * Each chain starts with the faults of one trial that got there, preferably one that completed.
   */
  nextDepth(trials: Trial[]): Chain[] {
    const completed = ({ attempt }: Trial): number =>
      Number(attempt?.observation.outcome.status === 'completed');
    return trials
      .filter(({ skipped, violations }) => !skipped && violations.length === 0)
      .toSorted((left, right) => completed(right) - completed(left))
      .flatMap(({ chain, attempt }) => {
        const usages = [...(attempt?.observation.usages.values() ?? [])];
        const next = [...this.#onNewTargets(usages), ...this.#onRetryAfter(lastOf(chain), usages)];
        return next.map((planned) => [...chain, planned]);
      })
      .sort((left, right) => lastOf(left).priority - lastOf(right).priority);
  }

  /** Ties are broken by name, so that the plan does not depend on the order of the traffic. */
  #onNewTargets(all: Usage[]): PlannedFault[] {
    const usages = all.filter(({ target }) => !this.#planned.has(target.name));
    for (const { target } of usages) this.#planned.add(target.name);
    const context = this.#context(usages);
    return [
      ...usages.filter(isStep).flatMap((usage) => onFirstRequest(stepFaults, usage, context)),
      ...usages.filter(isStep).flatMap((usage) => onLaterRequests(usage, context)),
      ...usages.filter(isEvent).flatMap((usage) => onEvent(usage, context)),
    ].sort((left, right) => left.priority - right.priority || byTargetName(left, right));
  }

  #onRetryAfter({ fault, target, isRetry, nth }: PlannedFault, usages: Usage[]): PlannedFault[] {
    if (fault.on !== 'step' || !fault.provokesRetry || isRetry || nth) return [];
    const usage = usages.filter(isStep).find((each) => each.target.name === target.name);
    const usualCount = this.baseline.usages.get(target.name)?.count ?? 1;
    return usage && usage.count > usualCount ? onRetry(usage, this.#context(usages)) : [];
  }

  #context(usages: Usage[]): PlanContext {
    return { usages, patienceMs: this.patienceMs, stormThreshold: this.baseline.stormThreshold };
  }
}
