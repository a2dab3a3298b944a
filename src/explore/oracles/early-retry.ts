import { formatDuration } from '../../model/duration.js';
import { lastOf } from '../chain.js';
import { rateLimit, retryAfterSeconds } from '../faults/error-replies.js';
import type { Oracle } from './oracle.js';

/** A retry that is early by less than this is put down to the client's clock. */
const TOLERANCE_MS = 100;

export const earlyRetry: Oracle = {
  name: 'early-retry',
  severity: 'medium',
  meaning: 'The client retries sooner than the server told it to.',
  usualFix: 'Wait at least as long as Retry-After says, or give up if that is too long.',
  isOneBugPerUpstream: true,
  judge({ chain, observation, baseline, patienceMs }) {
    const { fault, target } = lastOf(chain);
    if (fault !== rateLimit || target.type !== 'step') return [];
    const usage = observation.usages.get(target.name);
    const usual = baseline.usages.get(target.name);
    // A client may ask for the same URL again as part of its normal work, which is no retry.
    if (!usage || usage.count <= (usual?.count ?? 1) || usual?.hasOverlap) return [];
    const waitedMs = usage.tally?.soonestRetry?.waitedMs ?? Infinity;
    const notBefore = retryAfterSeconds({ patienceMs }) * 1000;
    if (waitedMs >= notBefore - TOLERANCE_MS) return [];
    return [
      {
        whatHappened: `the client retries after ${formatDuration(waitedMs)}, although it was told to wait ${formatDuration(notBefore)}`,
        expect: { atMost: [{ match: target.match, notBefore }] },
      },
    ];
  },
};
