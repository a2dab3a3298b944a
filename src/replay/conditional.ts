/**
 * Some replies make sense only to the request that asked for them. A 304 has no body, so it is
 * useless to a client with no cached copy, and a 206 holds one particular range. A live client's
 * cache can differ from the recorded one's, so such a reply is replaced by a complete one.
 */
import { isSuccess } from '../wire/http.js';
import type { RecordedExchange } from './one-attempt.js';

/** Returns one of the live request's headers, with the recorded IDs in it. */
export type LiveHeader = (name: string) => string | undefined;

/** The request headers that lead to each status. Only the first that a request has counts. */
const CONDITIONS = new Map([
  [206, ['range']],
  [304, ['if-none-match', 'if-modified-since']],
  [412, ['if-match', 'if-unmodified-since']],
  [416, ['range']],
]);

/** Whether a request's validators name the version that a 304 describes. */
function hasCurrentCopy({ response }: RecordedExchange, live: LiveHeader): boolean {
  const strong = (tag: string): string => tag.trim().replace(/^W\//, '');
  const { etag, 'last-modified': modified } = response?.headers ?? {};
  const tags = live('if-none-match')?.split(',').map(strong);
  if (tags) return typeof etag === 'string' && tags.includes(strong(etag));
  return Date.parse(live('if-modified-since') ?? '') >= Date.parse(String(modified));
}

/** The request header that an exchange's reply depends on, if the live request does not share it. */
export function unmetCondition(
  exchange: RecordedExchange,
  live: LiveHeader,
  ignored: ReadonlySet<string>,
): string | undefined {
  const { method, headers = {} } = exchange.request;
  const status = exchange.response?.status ?? 0;
  const names = method === 'GET' || method === 'HEAD' ? (CONDITIONS.get(status) ?? []) : [];
  const condition = names.find((name) => name in headers);
  if (!condition || (status === 304 && hasCurrentCopy(exchange, live))) return undefined;
  const isShared = (name: string): boolean =>
    ignored.has(name) || live(name) === [headers[name]].flat().join(', ');
  if (names.find((name) => live(name) !== undefined) !== condition) return condition;
  if (!isShared(condition)) return condition;
  const hasOtherVersion = condition === 'range' && live('if-range') && !isShared('if-range');
  return hasOtherVersion ? 'if-range' : undefined;
}

/** Whether an exchange holds a successful reply, in full and untouched by any rule. */
export function canSubstitute({ start, fault, response }: RecordedExchange): boolean {
  if (start || fault || response?.outcome !== 'complete') return false;
  return isSuccess(response.status) && !response.uninspected;
}

/**
 * Chooses the reply to send in place of `original`. It prefers one with the same `ETag`, and then the
 * last one before it, which is the one that the recorded client had cached.
 */
export function chooseSubstitute(
  original: RecordedExchange,
  candidates: RecordedExchange[],
): RecordedExchange | undefined {
  const etag = original.response?.headers?.etag;
  const sameVersion = candidates.filter(({ response }) => etag && response?.headers?.etag === etag);
  const best = sameVersion.length > 0 ? sameVersion : candidates;
  return best.findLast(({ request }) => request.seq < original.request.seq) ?? best[0];
}
