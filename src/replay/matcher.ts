import { traitsOf } from '../model/labels.js';
import type { UnusedExchange } from '../model/records.js';
import {
  anyBody,
  anyIds,
  equalBodies,
  similarBodies,
  mayIntroduceId,
  substitutes,
  withVariant,
  type ExchangeIndex,
} from './exchange-index.js';
import { chooseSubstitute, unmetCondition, type LiveHeader } from './conditional.js';
import { sourceOf, type Fields } from './fields.js';
import { IdMap, type Comparison } from './ids.js';
import type { RecordedExchange } from './one-attempt.js';
import { Progress } from './progress.js';
import { CandidateQueue, type Availability } from './candidate-queue.js';
import type { Recording } from './recording.js';
import type { KeyedRequest } from './request-key.js';
import { Timestamps } from './timestamps.js';
import type { RedactedRequest, Discriminator } from './variants.js';

/**
 * The most candidates that are compared with a request when their bodies differ from it only in
 * IDs.
 */
const MAX_CANDIDATES = 16;

export interface Match {
  recorded: RecordedExchange;
  comparison: Comparison;
  /** This exchange has already answered an earlier request. */
  isRepeat?: boolean;
  /** The recorded reply, such as a 304, depends on this header, which the live request does not share. */
  unmetCondition?: string;
  /** The exchange whose reply is sent instead, if there is one. */
  substitute?: RecordedExchange;
}

/**
 * Tracks one client's progress through a recording. It chooses the reply to each request, and says
 * which events are due.
 */
export class Matcher {
  /** Called whenever the client's progress makes more of the recording due. */
  readonly watchers = new Set<() => void>();
  readonly ids: IdMap;
  readonly timestamps = new Timestamps();
  #queues = new Map<string, CandidateQueue>();
  #unused: Set<RecordedExchange>;
  #requests: Progress;
  /**
   * Prompts, and writes that bring a new ID. Later events depend on these, so only a later write
   * can skip one: a client's reads may simply have overtaken it.
   */
  #requiredWrites: Progress;
  /** For each directory, the line of the last prompt made. */
  #lastSubmission = new Map<string | undefined, number>();

  constructor(
    readonly recording: Recording,
    private readonly index: ExchangeIndex,
  ) {
    const { exchanges, clientIds, serverIds, vocabulary } = recording;
    this.ids = new IdMap(clientIds, serverIds);
    this.#unused = new Set(exchanges);
    const requests = exchanges.filter(({ isSetUp }) => !isSetUp).map(({ request }) => request);
    const linesWithNewIds = new Set(clientIds.values());
    const requiredWrites = requests.filter(
      ({ seq, label, method }) =>
        traitsOf(vocabulary, label).submits || (method !== 'GET' && linesWithNewIds.has(seq)),
    );
    this.#requests = new Progress(requests.map(({ seq }) => seq));
    this.#requiredWrites = new Progress(requiredWrites.map(({ seq }) => seq));
  }

  /**
   * Picks the recorded exchange that answers a request, and marks it as used. `liveKey` has the
   * client's own IDs.
   */
  take(
    liveKey: string,
    request: KeyedRequest & RedactedRequest,
    fields: Fields,
  ): Match | undefined {
    const { index, ids } = this;
    const translated = ids.toRecorded(liveKey);
    const key = index.recordedKey(translated) ?? index.recordedKey(liveKey);
    const from = (bucket: string, most = 1): Match | undefined =>
      this.#best(this.#peek(bucket, most, request.label), fields);
    let match: Match | undefined;
    if (key !== undefined) {
      const exact = withVariant(key, this.variantOf(key, request));
      const candidates = [
        ...[...new Set([exact, key])].flatMap((each) => [
          from(equalBodies(each, fields, (field) => ids.toRecorded(sourceOf(field)))),
          from(similarBodies(each, fields), MAX_CANDIDATES),
        ]),
        from(anyBody(key)),
      ];
      // Prefer an exchange that is still ahead of the client to a closer match in a turn that it
      // has left.
      match =
        candidates.find((each) => each && this.#availability(each.recorded) === 'ahead') ??
        candidates.find(Boolean) ??
        this.#repeat(key, fields);
    } else if (mayIntroduceId(request)) {
      const shape = anyIds(translated);
      match = [from(similarBodies(shape, fields), MAX_CANDIDATES), from(anyBody(shape))].find(
        (each) => each && this.#hasSamePath(each, fields),
      );
    }
    if (!match) return undefined;
    this.#unused.delete(match.recorded);
    ids.adopt(match.comparison);
    // Use the live request's label, because an older capture may have none for this route.
    const { submits } = traitsOf(this.recording.vocabulary, request.label);
    if (match.comparison.pairs.size > 0 && submits)
      this.timestamps.renewFrom(match.recorded.request.time);
    return key === undefined ? match : this.#checkCondition(match, key, request);
  }

  /** A live request's variant, with its IDs translated to the recorded ones. */
  variantOf(key: string, asked: RedactedRequest): Map<Discriminator, string> {
    const variant = [...this.index.variantOf(key, asked)];
    return new Map(variant.map(([name, value]) => [name, this.ids.toRecorded(value)]));
  }

  /**
   * Notes that the client has made this request. Events stop waiting for any earlier requests that
   * it skipped.
   */
  reach({ request: { seq, label, directory, method }, isSetUp }: RecordedExchange): void {
    if (isSetUp) return;
    if (traitsOf(this.recording.vocabulary, label).submits)
      this.#lastSubmission.set(directory, Math.max(seq, this.#lastSubmission.get(directory) ?? 0));
    const before = this.#nextLine;
    this.#requests.reach(seq);
    if (method !== 'GET') this.#requiredWrites.reach(seq);
    if (this.#nextLine > before) for (const watcher of this.watchers) watcher();
  }

  /** Whether the client has made or skipped every request before this line. */
  isDue(line: number): boolean {
    return line < this.#nextLine;
  }

  unused(): UnusedExchange[] {
    return [...this.#unused].map(({ request: { seq, label, method, url } }) => ({
      line: seq,
      label,
      method,
      url,
    }));
  }

  get #nextLine(): number {
    return Math.min(this.#requests.nextLine, this.#requiredWrites.nextLine);
  }

  /**
   * A read that the client skipped before a prompt is 'passed', so that it does not answer the next
   * turn's read.
   */
  #availability(exchange: RecordedExchange): Availability {
    if (!this.#unused.has(exchange)) return 'used';
    const { label, seq, directory, method } = exchange.request;
    const isSkipped =
      !exchange.isSetUp &&
      label &&
      method === 'GET' &&
      seq < (this.#lastSubmission.get(directory) ?? 0);
    return isSkipped ? 'passed' : 'ahead';
  }

  /** Finds a substitute for a reply, such as a 304, that does not apply to the live request. */
  #checkCondition(match: Match, key: string, request: RedactedRequest): Match {
    const live: LiveHeader = (name) => {
      const values = request.headers?.[name];
      return values && this.ids.toRecorded([values].flat().join(', '));
    };
    const unmet = (exchange: RecordedExchange): string | undefined =>
      unmetCondition(exchange, live, this.recording.ignored);
    const condition = unmet(match.recorded);
    if (!condition) return match;
    const from = (name: string): RecordedExchange | undefined => {
      const candidates = this.index.bucket(substitutes(name)) ?? [];
      return chooseSubstitute(
        match.recorded,
        candidates.filter((each) => !unmet(each)),
      );
    };
    const substitute = from(withVariant(key, this.variantOf(key, request))) ?? from(key);
    return { ...match, unmetCondition: condition, substitute };
  }

  #peek(bucket: string, most: number, label: string | undefined): RecordedExchange[] {
    const exchanges = this.index.bucket(bucket);
    if (!exchanges) return [];
    const queue = this.#queues.get(bucket) ?? new CandidateQueue(exchanges);
    this.#queues.set(bucket, queue);
    const next = queue.peek(MAX_CANDIDATES, (exchange) => this.#availability(exchange));
    // Avoid answering one of the attempt's steps with a set-up read of the same URL.
    const fitting = next.filter(({ isSetUp, request }) => !isSetUp || request.label === label);
    return (fitting.length > 0 ? fitting : next).slice(0, most);
  }

  /** The candidate that differs least from the request. The earliest wins a tie. */
  #best(candidates: RecordedExchange[], fields: Fields): Match | undefined {
    return candidates
      .map((recorded) => ({
        recorded,
        comparison: this.ids.compare(this.recording.fieldsOf(recorded), fields),
      }))
      .sort(
        ({ comparison: left }, { comparison: right }) =>
          left.differences - right.differences || left.pairs.size - right.pairs.size,
      )[0];
  }

  /**
   * Repeats the last answer to a set-up read, such as a health check, since the number of those
   * depends on timing.
   */
  #repeat(key: string, fields: Fields): Match | undefined {
    const last = this.index.bucket(anyBody(key))?.at(-1);
    const isRepeatable =
      last?.request.method === 'GET' &&
      last.response?.outcome === 'complete' &&
      !last.fault &&
      traitsOf(this.recording.vocabulary, last.request.label).setUp === 'always';
    const match = isRepeatable ? this.#best([last], fields) : undefined;
    return match && { ...match, isRepeat: true };
  }

  /** Whether the two URLs differ only in IDs that the client made up. */
  #hasSamePath({ recorded }: Match, live: Fields): boolean {
    const ofUrl = (fields: Fields): Fields =>
      new Map(
        [...fields]
          .filter(([place]) => place === 'path')
          .map(([place, field]) => [place, { ...field, isIgnored: false }]),
      );
    return (
      this.ids.compare(ofUrl(this.recording.fieldsOf(recorded)), ofUrl(live)).differences === 0
    );
  }
}
