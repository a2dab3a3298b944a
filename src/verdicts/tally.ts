import { formatDuration } from '../model/duration.js';
import { fitsUpstream } from '../model/labels.js';
import type { RecordOf } from '../model/records.js';
import type { RequestLimit } from '../model/scenario.js';
import { compilePath } from '../rules/matcher.js';
import { splitTarget } from '../wire/http.js';
import { fail, type Objection } from './objection.js';
import { profileKeyOf } from './resends.js';

/** A client's timer counts whole milliseconds on a clock of its own, so it can seem a little early. */
export const TIMER_TOLERANCE_MS = 5;

/**
 * Counts the requests that one request limit (`atMost`) matches and the distinct writes among them,
 * and times their retries.
 */
export class Tally {
  requests = 0;
  writes = 0;
  /** The shortest wait between a rule's error reply and the next request for the same URL. */
  soonestRetry: { waitedMs: number; line: number } | undefined;
  /** The line at which each count went past its limit. */
  #excess: { requests?: number; writes?: number } = {};
  #fitsPath: (path: string) => boolean;
  /** The requests that have no response yet: each one's line, and what it asks for. */
  #open = new Map<number, { line: number; target: string; url: string; key?: string }>();
  /** When a rule failed each URL that the client has not asked for since. */
  #failedAt = new Map<string, number>();
  #keys = new Set<string>();

  constructor(private readonly limit: RequestLimit) {
    const { path } = limit.match ?? {};
    this.#fitsPath = path === undefined ? () => true : compilePath(path);
  }

  add(record: RecordOf<'request' | 'response'>): void {
    if (record.type === 'request') return this.#begin(record);
    const request = this.#open.get(record.exchange);
    this.#open.delete(record.exchange);
    if (request && record.injected && (record.status ?? 0) >= 400)
      this.#failedAt.set(request.url, record.t);
    if (!request || record.forwarded === false) return;
    // Retries with the same method, path and idempotency key count as one write.
    const given = request.key ?? record.idempotencyKey;
    const key = given && `${request.target} ${given}`;
    if (key !== undefined && this.#keys.has(key)) return;
    if (++this.writes > (this.limit.writes ?? Infinity)) this.#excess.writes ??= record.seq;
    else if (key !== undefined) this.#keys.add(key);
  }

  get objection(): Objection | undefined {
    const { match = {}, requests, writes, notBefore = 0 } = this.limit;
    const what = [match.upstream, match.label, match.method, match.path].filter(Boolean).join(' ');
    if (this.#excess.writes) {
      const times = `${this.writes} times with no idempotency key in common, and ${writes} is the most allowed`;
      return fail(`the upstream got ${what || 'a request'} ${times} (L${this.#excess.writes})`);
    }
    const retry = this.soonestRetry;
    if (retry && retry.waitedMs < notBefore - TIMER_TOLERANCE_MS) {
      const waits = `after only ${formatDuration(retry.waitedMs)}; expected a wait of at least ${formatDuration(notBefore)}`;
      return fail(`the client retried ${what || 'a request'} (L${retry.line}) ${waits}`);
    }
    if (!this.#excess.requests) return undefined;
    const sent = `${this.requests} requests${what && ` for ${what}`}`;
    return fail(
      `the client sent ${sent}, and ${requests} is the most allowed (L${this.#excess.requests})`,
    );
  }

  /**
   * Why the count of writes may be too low. Only a `response` line says whether its request was
   * forwarded, and under which key, so an unanswered request has not been counted.
   */
  get uncounted(): string | undefined {
    const last = [...this.#open.values()].at(-1);
    if (!last || this.writes + this.#open.size <= (this.limit.writes ?? Infinity)) return undefined;
    return `L${last.line} was still unanswered, and may be one write too many`;
  }

  counts({ upstream, label, method, url }: RecordOf<'request'>): boolean {
    const { match = {} } = this.limit;
    if (!fitsUpstream(match, { upstream })) return false;
    const isMethod =
      match.method === undefined || [match.method, match.method.toUpperCase()].includes(method);
    return (match.label ?? label) === label && isMethod && this.#fitsPath(splitTarget(url).path);
  }

  #begin(request: RecordOf<'request'>): void {
    if (!this.counts(request)) return;
    const { upstream = '', method, url, exchange, seq, t } = request;
    const target = `${upstream} ${method} ${splitTarget(url).path}`;
    this.#open.set(exchange, { line: seq, target, url, key: profileKeyOf(request) });
    const waitedMs = t - (this.#failedAt.get(url) ?? -Infinity);
    this.#failedAt.delete(url);
    if (waitedMs < (this.soonestRetry?.waitedMs ?? Infinity))
      this.soonestRetry = { waitedMs, line: seq };
    if (++this.requests > (this.limit.requests ?? Infinity)) this.#excess.requests ??= seq;
  }
}
