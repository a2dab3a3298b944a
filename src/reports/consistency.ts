import { INJECTED, type CaptureLine, type CaptureRecord, type RecordOf } from '../model/records.js';

interface OpenExchange {
  request: Pick<RecordOf<'request'>, 'seq' | 'label' | 'attempt' | 'upstream'>;
  /** The rules that have a `fault` line on this exchange. */
  rules: Set<string | undefined>;
  /** The number of message faults that are not yet followed by a message tagged as injected. */
  untaggedFaults: number;
  /**
   * Whether the response must be tagged as injected, because a fault fired on the exchange or on a
   * message in the same attempt.
   */
  mustBeTagged: boolean;
  isStream: boolean;
}

type ExchangeRecord = Extract<CaptureRecord, { exchange: number }>;

function newExchange(request: OpenExchange['request'], isStream: boolean): OpenExchange {
  return { request, rules: new Set(), untaggedFaults: 0, mustBeTagged: false, isStream };
}

/** Checks that each record agrees with those before it. It remembers only what is still open. */
export class Consistency {
  readonly open = new Map<number, OpenExchange>();
  start: RecordOf<'run.start'> | undefined;
  end: RecordOf<'run.end'> | undefined;
  /** stdio connections, whose notifications have no request before them. */
  #channels = new Map<number, OpenExchange>();
  #attempts = new Set<string>();
  #lastExchange = 0;
  #lastTime = 0;

  /** What is wrong with this record, if anything. */
  check(record: CaptureLine): string | undefined {
    if (this.end) return 'a record after run.end';
    if ((record.type === 'run.start') !== (record.seq === 1))
      return 'run.start is the first line, and only that';
    if (record.type === 'withheld') {
      return this.#isPublished ? undefined : 'a withheld line in a capture that was not published';
    }
    if (record.t < this.#lastTime) return 'its time runs backwards';
    this.#lastTime = record.t;
    if ('exchange' in record) return this.#checkExchange(record);
    if (record.type === 'run.start') this.start = record;
    if (record.type === 'attempt.start') this.#attempts.add(record.attempt);
    if (record.type === 'attempt.end' && !this.#attempts.delete(record.attempt)) {
      return `attempt ${record.attempt} ends without being open`;
    }
    if (record.type === 'run.end') this.end = record;
    return undefined;
  }

  get #isPublished(): boolean {
    return this.start?.published === true;
  }

  #checkExchange(record: ExchangeRecord): string | undefined {
    const { exchange, seq, label, attempt, upstream } = record;
    const isListed = this.start?.upstreams?.some(({ name }) => name === upstream) ?? !upstream;
    if (!isListed) return 'its upstream is not one that the first line lists';
    if ('injected' in record && record.injected !== (record.origin === INJECTED)) {
      return `injected is ${record.injected}, but the origin is "${record.origin}"`;
    }
    if (record.type === 'request') {
      if (exchange <= this.#lastExchange) return `exchange ${exchange} is numbered out of order`;
      this.#lastExchange = exchange;
      this.open.set(exchange, newExchange({ seq, label, attempt, upstream }, false));
      return undefined;
    }
    const open = this.open.get(exchange) ?? this.#channelOf(record);
    if (!open) {
      // In a published copy, the request that opened this stream may have been withheld.
      if (this.#isPublished && record.type !== 'response') return undefined;
      return `a ${record.type} for exchange ${exchange}, which has no open request`;
    }
    if (upstream !== open.request.upstream)
      return `its upstream differs from that of its exchange (L${open.request.seq})`;
    if (record.type === 'response.start') open.isStream = true;
    if (record.type === 'fault') {
      open.rules.add(record.rule);
      open.mustBeTagged ||= open.request.attempt === undefined || open.request.attempt === attempt;
      if (record.direction) open.untaggedFaults++;
    }
    if (record.type === 'response') {
      this.open.delete(exchange);
      const { request } = open;
      if (label !== request.label || attempt !== request.attempt) {
        return `its label or attempt differs from its request's (L${request.seq})`;
      }
    }
    // A published copy may withhold some of a stream's fault lines, so its tags cannot be checked.
    return 'injected' in record && !(this.#isPublished && open.isStream)
      ? this.#checkTag(record, open)
      : undefined;
  }

  #channelOf(record: ExchangeRecord): OpenExchange | undefined {
    const { exchange, transport, seq, upstream } = record;
    if (transport && 'direction' in record && !this.#channels.has(exchange))
      this.#channels.set(exchange, newExchange({ seq, upstream }, true));
    return this.#channels.get(exchange);
  }

  #checkTag(record: RecordOf<'response' | 'message'>, open: OpenExchange): string | undefined {
    if (record.injected && !open.rules.has(record.rule)) {
      return `it is tagged with the rule ${record.rule}, which has no fault line on this exchange`;
    }
    if (record.type === 'message') {
      if (record.injected && open.untaggedFaults > 0) open.untaggedFaults--;
      return undefined;
    }
    if (!record.injected && open.mustBeTagged)
      return 'a fault fired on this exchange, but it is not tagged';
    return open.untaggedFaults > 0
      ? 'a fault fired on a message, but no message is tagged'
      : undefined;
  }
}
