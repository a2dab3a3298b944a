// A client makes some requests only after a fault, such as a status read after a broken stream. To
// give such a request a fault, a trial must first repeat the fault that leads to it.
import { lastOf } from './chain.js';
import { isKnownEvent, stepNameOf } from './targets.js';
import type { Trial } from './trial.js';

function used({ attempt }: Trial, target: string): boolean {
  return attempt?.observation.usages.has(target) ?? false;
}

/** Trials are alike if they had the same sort of fault at the same sort of place on one step. */
function alikeTo(lead: Trial, trials: Trial[]): Trial[] {
  const sortOf = ({ chain }: Trial): string => {
    const { fault, target } = lastOf(chain);
    return `${fault.category} ${stepNameOf(target)} ${isKnownEvent(target)}`;
  };
  return trials.filter((trial) => sortOf(trial) === sortOf(lead));
}

function reliabilityOf(lead: Trial, target: string, trials: Trial[]): number {
  const alike = alikeTo(lead, trials);
  return alike.filter((trial) => used(trial, target)).length / alike.length;
}

/**
 * The kinds of bug that a lead can show with no further fault. What a broken stream loses depends on
 * timing, so there a bug in any trial that is alike counts.
 */
export function knownHarmOf(lead: Trial, trials: Trial[]): string[] {
  const witnesses = lastOf(lead.chain).target.type === 'event' ? alikeTo(lead, trials) : [lead];
  return [
    ...new Set(witnesses.flatMap(({ violations }) => violations.map((it) => it.oracle.name))),
  ];
}

/**
 * The trials that lead to a target, the most reliable first. If the client sometimes uses the target
 * with no fault, one trial's use of it may be chance, so most trials that are alike must have used it.
 */
export function leadsTo(target: string, trials: Trial[], isOccasional: boolean): Trial[] {
  const isKnown = ({ trial }: { trial: Trial }): number =>
    Number(isKnownEvent(lastOf(trial.chain).target));
  return trials
    .filter((trial) => used(trial, target))
    .map((trial) => ({ trial, reliability: reliabilityOf(trial, target, trials) }))
    .filter(({ reliability }) => !isOccasional || reliability > 0.5)
    .sort((left, right) => right.reliability - left.reliability || isKnown(right) - isKnown(left))
    .map(({ trial }) => trial);
}
