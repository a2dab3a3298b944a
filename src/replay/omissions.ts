/**
 * A capture may lack part of an exchange. Depending on the part, a replay refuses it or reports a
 * mismatch.
 */
import { isSuccess, type WireRequest } from '../wire/http.js';
import type { Match } from './matcher.js';
import type { RecordedExchange } from './one-attempt.js';

/** Why this exchange cannot be replayed at all, if it cannot. */
export function whyUnplayable(
  { recorded, unmetCondition, substitute }: Match,
  { upgrade }: WireRequest,
): string | undefined {
  const { start, response } = substitute ?? recorded;
  if (unmetCondition && !substitute)
    return `its ${response?.status} depends on its ${unmetCondition} header, and no complete reply was recorded`;
  if ((start?.status === 101) !== upgrade && start)
    return 'only one of the two asks for an upgrade';
  if (start) return start.uninspected && `its messages were not stored (${start.uninspected})`;
  return response?.outcome === 'complete' && response.uninspected
    ? `its body was not stored (${response.uninspected})`
    : undefined;
}

/** What is missing from a reply that can still be replayed, if anything is. */
export function omissionOf({ start, messages, response }: RecordedExchange): string | undefined {
  if (!response) return undefined;
  const { uninspected, outcome, bytes, status, headers, trailers } = response;
  if (uninspected) return `has a reply that was not all stored (${uninspected})`;
  const isWhole = outcome === 'complete';
  // A successful stream with no events carried only heartbeats, but an error's body has been lost.
  if (start && status !== 101 && messages.length === 0 && bytes && !isSuccess(status))
    return `has a reply of ${bytes} bytes with no event, and only events are stored`;
  return isWhole && bytes && headers?.trailer && !trailers
    ? 'has a reply that announces trailers, and none were stored'
    : undefined;
}
