/** What a capture lacks of an exchange: so much that it is refused, or so little that its line says so. */
import { isSuccess, type WireRequest } from '../wire/http.js';
import type { Recorded } from './one-attempt.js';

export function whyUnplayable(
  { start, response }: Recorded,
  { upgrade }: WireRequest,
): string | undefined {
  if ((start?.status === 101) !== upgrade && start)
    return 'only one of the two asks for an upgrade';
  if (start) return start.uninspected && `its messages were not stored (${start.uninspected})`;
  return response?.outcome === 'complete' && response.uninspected
    ? `its body was not stored (${response.uninspected})`
    : undefined;
}

export function omissionOf({ start, messages, response }: Recorded): string | undefined {
  if (!response) return undefined;
  const { uninspected, outcome, bytes, status, headers, trailers } = response;
  if (uninspected) return `has a reply that was not all stored (${uninspected})`;
  const isWhole = outcome === 'complete';
  // A stream that opened well and had no event has had only heartbeats.
  if (start && status !== 101 && messages.length === 0 && bytes && !isSuccess(status))
    return `has a reply of ${bytes} bytes with no event, and only events are stored`;
  return isWhole && bytes && headers?.trailer && !trailers
    ? 'has a reply that announces trailers, and none were stored'
    : undefined;
}
