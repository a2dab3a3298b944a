import type { ObservedAttempt } from './observation.js';
import { isStep } from './targets.js';
import type { Violation } from './violation.js';

export const LEFTOVER_STATE_CAVEAT =
  'Earlier trials wrote to the upstream, and what they left there could explain this. Explore again with --reset COMMAND to be sure.';

/**
 * Whether the upstream's data, and not the fault, could be why the client's result changed. That
 * takes a client that writes, and that got a real reply after the fault.
 */
export function mayComeFromUpstreamState(
  { oracle, nextOutcome, isFromServer }: Violation,
  { observation: { usages, requestLog, faultLine = 0 } }: ObservedAttempt,
): boolean {
  const judgesResult =
    (oracle.unreliableIfVaries === 'text' && !isFromServer) || nextOutcome !== undefined;
  return (
    judgesResult &&
    [...usages.values()].filter(isStep).some(({ target }) => target.hasSideEffects) &&
    requestLog.some(({ line, injected }) => line > faultLine && !injected)
  );
}
