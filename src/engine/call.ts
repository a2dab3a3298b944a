import type { Claim } from './attempts/arming.js';
import type { OpenExchange } from '../model/control.js';
import { roundMs } from '../model/duration.js';
import type { ErrorFacts } from '../model/errors.js';
import {
  INJECTED,
  type EntryOf,
  type ExchangeOutcome,
  type RecordOf,
  type Releaser,
  type StoredBody,
} from '../model/records.js';
import { learnBody } from '../redaction/bodies.js';
import { learnHeaders, redactHeaders } from '../redaction/headers.js';
import type { SecretScope } from '../redaction/policy.js';
import type { Subject } from '../rules/matcher.js';
import { readContent, readSmall, skimContent, type Content } from '../wire/content.js';
import type { RawHeaders } from '../wire/headers.js';
import { isSuccess, type FaultTag, type ReplayNote, type ReplyHead } from '../wire/http.js';
import { NO_CLOSE_FRAME } from '../wire/websocket.js';
import { bodyFields, BodyTap } from './body-tap.js';
import { idempotencyKeyOf } from './idempotency.js';
import type { ReadAhead } from './large/reply.js';
import type { Route } from './profile.js';
import type { Run } from './run.js';

export interface Ending {
  outcome: ExchangeOutcome;
  error?: ErrorFacts;
  cutBy?: Releaser;
  /** The reply was whole, and said that the call had failed. */
  rpcError?: EntryOf<'response'>['rpcError'];
}

/** What is settled about a call once its `request` line is appended. */
export interface Beginning {
  subject: Subject;
  route: Route;
  scope: SecretScope;
  request: Pick<RecordOf<'request'>, 'seq' | 't' | 'method' | 'url' | 'attribution'>;
  ids: Pick<
    EntryOf<'response'>,
    'transport' | 'attempt' | 'exchange' | 'label' | 'session' | 'path'
  >;
  claim: Claim | undefined;
}

/**
 * A request that has begun, on any transport, until that transport ends it with `respond`. It writes
 * the exchange's remaining lines, and is the one place that tags an exchange as injected.
 */
export class Call implements Beginning {
  readonly subject: Subject;
  readonly route: Route;
  readonly scope: SecretScope;
  readonly request: Beginning['request'];
  readonly ids: Beginning['ids'];
  /** The rule that was picked, until it fires or is skipped. */
  claim: Claim | undefined;
  /** The first fault on the exchange, or on any of its messages. */
  tag: FaultTag | undefined;
  /** The latest fault on one of its messages, whichever attempt's that was. */
  lastMessageFault: FaultTag | undefined;
  /** For a request whose body streams past after its line. */
  requestTap: BodyTap | undefined;
  replyTap: BodyTap | undefined;
  /** Why a stream's messages are not being read. */
  uninspected: string | undefined;
  /** What its transport could not leave as it was, with no rule at work. */
  adapted: string[] | undefined;
  /** How a WebSocket was closed, once either side has sent a Close frame. */
  close: EntryOf<'response'>['close'];
  /** How long the upstream's own large body was read for, before a rule acted. */
  nativeReadMs = 0;
  /** The error that the callee itself answered with. */
  nativeRpcError: Ending['rpcError'];

  /** Under replay: the rules that had changed the stream's messages, by their number. */
  readonly recordedFaults = new Map<number, FaultTag>();

  #mismatch: string | undefined;
  #head: ReplyHead | undefined;
  #trailers: RawHeaders = [];
  #isStream = false;
  #wasForwarded = false;
  #native: EntryOf<'response'>['native'];

  constructor(
    private readonly run: Run,
    beginning: Beginning,
  ) {
    this.subject = beginning.subject;
    this.route = beginning.route;
    this.scope = beginning.scope;
    this.request = beginning.request;
    this.ids = beginning.ids;
    this.claim = beginning.claim;
  }

  get #readsAllBodies(): boolean {
    return this.run.storesBodies || this.scope.carriesSecrets;
  }

  /** Whether the upstream's own body has something to tell, even if the client never gets it. */
  get readsNativeBody(): boolean {
    return this.route.readsReply || this.scope.carriesSecrets;
  }

  /** The head that the client got. */
  get head(): ReplyHead | undefined {
    return this.#head;
  }

  /** Ask as it ends. */
  get hasLargeBody(): boolean {
    return !!(this.requestTap?.isLarge || this.replyTap?.isLarge);
  }

  /** Whether a verdict could rest on it. */
  get isJudged(): boolean {
    return this.ids.label !== undefined || this.tag !== undefined;
  }

  /** Says that the proxy itself disturbed this step. */
  doubt(reason: string): void {
    if (this.isJudged)
      this.run.gaps.raise(this.ids.attempt, { about: 'steps', line: this.request.seq, reason });
  }

  describe(): OpenExchange {
    const { exchange, attempt, label } = this.ids;
    const { method, url, seq } = this.request;
    return { exchange, attempt, label, method, url, line: seq };
  }

  tapRequest(): BodyTap {
    return (this.requestTap = new BodyTap(this.subject.headers, this.#readsAllBodies));
  }

  /** Call as the request goes to the upstream. */
  forwarded(): void {
    this.#wasForwarded = true;
    this.route.forwarded?.();
  }

  fire(): RecordOf<'fault'> {
    const { armed } = this.claim as Claim;
    this.claim = undefined;
    armed.fired++;
    this.tag = armed.tag;
    return this.#writeFault(armed.tag);
  }

  skip(reason: string): void {
    if (!this.claim) return;
    const { armed } = this.claim;
    this.claim = undefined;
    armed.unclaim(reason, this.subject, this.request.seq);
    this.run.journal.append({ type: 'fault.skipped', ...this.ids, ...armed.tag, reason });
  }

  /** Another attempt's own rule marks the stream only if it ends up breaking it. */
  messageWasInjected(tag: FaultTag, attempt: string | undefined): void {
    const isOwn = attempt === this.ids.attempt || this.ids.attempt === undefined;
    if (isOwn || this.run.arming.of(undefined).some((armed) => armed.tag === tag)) this.tag ??= tag;
    this.lastMessageFault = tag;
  }

  asRecorded({ fault, message, mismatch }: ReplayNote): void {
    if (mismatch) this.#mismatch = this.#mismatch ? `${this.#mismatch}; ${mismatch}` : mismatch;
    if (!fault) return;
    if (message !== undefined) return void this.recordedFaults.set(message, fault);
    this.tag ??= fault;
    this.#writeFault(fault, true);
  }

  /** A fault on an exchange that is ahead on the same connection has reached this one too. */
  shareFault(tag: FaultTag | undefined): void {
    if (!tag || this.tag) return;
    this.tag = tag;
    this.#writeFault(tag);
  }

  /** The upstream's reply, seen by a rule before the client gets anything. */
  sawNative(head: ReplyHead, content: Content = {}): void {
    learnHeaders(head.headers, this.run.secrets);
    learnBody(content, this.scope, this.run.secrets);
    if (isSuccess(head.status)) this.route.learn(head, content);
    const { facts = {} } = this.route.replyFacts(head, content, false);
    this.#native = { status: this.ids.transport ? undefined : head.status, facts };
    if (this.nativeRpcError) this.#native.rpcError = this.nativeRpcError;
  }

  /** The head that the client gets. */
  sawHead(head: ReplyHead, isStream: boolean): void {
    const { run, ids } = this;
    this.#head = head;
    this.#isStream = isStream;
    learnHeaders(head.headers, run.secrets);
    // A rule's own reply to a step is read too, to tell whether a client could use it.
    const isNeeded = this.#readsAllBodies || this.route.readsReply || (!!this.tag && !!ids.label);
    const read = this.readsNativeBody ? readContent : skimContent;
    this.replyTap = new BodyTap(head.headers, isNeeded && !isStream, (chunks, coding) =>
      readSmall(chunks, coding, read),
    );
    if (!isStream) return;
    run.journal.append({
      type: 'response.start',
      ...ids,
      status: head.status,
      contentType: this.replyTap.contentType,
      headers: run.storesBodies ? redactHeaders(head.headers, run.secrets) : undefined,
      uninspected: this.uninspected,
      mismatch: this.#mismatch,
    });
  }

  sawTrailers(trailers: RawHeaders): void {
    learnHeaders(trailers, this.run.secrets);
    this.#trailers = trailers;
  }

  /** `nativeHead` is true when the client got the upstream's own head. */
  respond(
    { outcome, error, cutBy, rpcError }: Ending,
    nativeHead: boolean,
    read?: ReadAhead,
  ): void {
    this.skip(`the exchange ended first (${outcome})`);
    const { run, ids, replyTap, requestTap } = this;
    const tag = this.tag ?? (outcome === 'reset' ? this.lastMessageFault : undefined);
    const head = this.#head;
    // Any other transport's heads are made up, for the faults' sake.
    const httpHead = ids.transport ? undefined : head;
    const sentFields = (read?.sent ?? this.#readHere(requestTap))?.stored;
    const reply = read?.reply ?? this.#readHere(this.#isStream ? undefined : replyTap);
    const content = reply?.content;
    // A client that gave up had waited through any reading that came before.
    const ownMs = outcome === 'client-abort' ? 0 : this.nativeReadMs;
    const readMs = this.nativeReadMs + (read?.readMs ?? 0);
    const whole = outcome === 'complete' ? head : undefined;
    if (whole && nativeHead && !this.#native && isSuccess(whole.status))
      this.route.learn(whole, content ?? {});
    const extracted =
      whole && (read?.extracted ?? this.route.replyFacts(whole, content ?? {}, tag !== undefined));
    const entry: EntryOf<'response'> = {
      type: 'response',
      transport: ids.transport,
      attempt: ids.attempt,
      exchange: ids.exchange,
      label: ids.label,
      session: ids.session,
      path: ids.path,
      origin: tag ? INJECTED : run.origin,
      injected: tag !== undefined,
      outcome,
      status: httpHead?.status,
      durationMs: roundMs((read?.endedAt ?? run.journal.now()) - this.request.t - ownMs),
      bytes: replyTap?.bytes ?? 0,
      contentType: httpHead && replyTap?.contentType,
      facts: extracted?.facts ?? {},
      factProblems: extracted?.factProblems,
    };
    if (tag) {
      Object.assign(entry, tag, { cutBy, native: whole && nativeHead ? undefined : this.#native });
    }
    if (!this.#wasForwarded) entry.forwarded = false;
    if (ids.attempt !== undefined && this.subject.method !== 'GET')
      entry.idempotencyKey = read?.sent
        ? read.sent.idempotencyKey
        : idempotencyKeyOf(this.subject, this.subject.body ?? requestTap?.json());
    if (outcome === 'client-abort') entry.lateMs = read ? read.lateMs : run.pauses.lateness();
    if (readMs > 0) entry.readMs = roundMs(readMs);
    if (error) entry.error = error;
    if (rpcError) entry.rpcError = rpcError;
    if (this.#mismatch) entry.mismatch = this.#mismatch;
    if (this.adapted) entry.adapted = this.adapted;
    if (this.uninspected) entry.uninspected = this.uninspected;
    if (run.storesBodies && httpHead) entry.headers = redactHeaders(httpHead.headers, run.secrets);
    if (run.storesBodies && whole && this.#trailers.length > 0)
      entry.trailers = redactHeaders(this.#trailers, run.secrets);
    if (head?.tunnel && !this.uninspected && (whole || outcome === 'upstream-error'))
      this.close ??= { code: NO_CLOSE_FRAME, first: 'upstream' };
    if (this.close)
      entry.close = { ...this.close, reason: run.storesBodies ? this.close.reason : undefined };
    if (reply) Object.assign(entry, reply.stored);
    if (sentFields) {
      entry.requestBody = sentFields.body;
      entry.requestBodyEncoding = sentFields.bodyEncoding;
      entry.requestUninspected = sentFields.uninspected;
    }
    run.journal.append(entry, read?.bulk);
  }

  #readHere(tap: BodyTap | undefined): { content: Content; stored: StoredBody } | undefined {
    const content = tap?.content(this.run.secrets);
    const stored = content && bodyFields(content, tap?.contentType, this.scope, this.run);
    return stored && { content, stored };
  }

  #writeFault(tag: FaultTag, replayed?: true): RecordOf<'fault'> {
    const { ids, request } = this;
    return this.run.journal.append({
      type: 'fault',
      ...ids,
      method: request.method,
      ...tag,
      origin: INJECTED,
      replayed,
    });
  }
}
