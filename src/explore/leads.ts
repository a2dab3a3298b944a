// A client makes some requests only after a fault, such as a status read after a broken stream. To
// give such a request a fault, a trial must first repeat the fault that leads to it.
import { lastOf } from './chain.js';
import { stepNameOf } from './targets.js';
import type { Trial } from './trial.js';

function used({ attempt }: Trial, target: string): boolean {
  return attempt?.observation.usages.has(target) ?? false;
}

/** Of the trials that had the same sort of fault on the same step, the share that used the target. */
function reliabilityOf(lead: Trial, target: string, trials: Trial[]): number {
  const sortOf = ({ chain }: Trial): string =>
    `${lastOf(chain).fault.category} ${stepNameOf(lastOf(chain).target)}`;
  const alike = trials.filter((trial) => sortOf(trial) === sortOf(lead));
  return alike.filter((trial) => used(trial, target)).length / alike.length;
}

/**
 * The trials that lead to a target, the most reliable first. If the client sometimes uses the target
 * with no fault, one trial's use of it may be chance, so most trials of its sort must have used it.
 */
export function leadsTo(target: string, trials: Trial[], isOccasional: boolean): Trial[] {
  return trials
    .filter((trial) => used(trial, target))
    .map((trial) => ({ trial, reliability: reliabilityOf(trial, target, trials) }))
    .filter(({ reliability }) => !isOccasional || reliability > 0.5)
    .sort((left, right) => right.reliability - left.reliability)
    .map(({ trial }) => trial);
}
