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
} from '../model/records.js';
import { learnBody } from '../redaction/bodies.js';
import { learnHeaders, redactHeaders } from '../redaction/headers.js';
import type { SecretScope } from '../redaction/policy.js';
import type { Subject } from '../rules/matcher.js';
import type { Content } from '../wire/content.js';
import type { RawHeaders } from '../wire/headers.js';
import { isSuccess, type FaultTag, type ReplayNote, type ReplyHead } from '../wire/http.js';
import { NO_CLOSE_FRAME } from '../wire/websocket.js';
import { idempotencyKeyOf } from './bodies/idempotency.js';
import type { Body, BodyNeeds, Inspection } from './bodies/inspect.js';
import { BodyTap } from './bodies/tap.js';
import type { RunContext } from './context.js';
import type { ObservedEndpoint } from './endpoint.js';
import type { Route } from './profile.js';

export type CallContext = RunContext<
  'journal' | 'secrets' | 'storesBodies' | 'bodies' | 'arming' | 'pauses' | 'gaps'
>;

/** The client of a call that is ending. It gets its last bytes only after the `response` line. */
export interface WaitingClient {
  /** It got the upstream's own head, and not one that a rule made. */
  hasNativeHead: boolean;
  /** For a transport that needs the line before `respond` returns. */
  cannotWait?: boolean;
  /** Called first if the line has to wait for a body to be inspected. */
  onWait?(): void;
  /** Asked only if the line had to wait for a body to be inspected. */
  isGone?(): boolean;
  /** Called as the line is appended, with the ending that the line records. */
  onRecorded(ending: Ending): void;
}

/** When an exchange ended. Its line may be appended later. */
interface EndTime {
  endedAt: number;
  lateMs: number | undefined;
}

/** How an exchange ended. */
export interface Ending {
  outcome: ExchangeOutcome;
  error?: ErrorFacts;
  /** What ended a `hold-until-timeout` before the client gave up. */
  cutBy?: Releaser;
  /** A rule asks for a TCP reset, once the client has the bytes so far. */
  resets?: boolean;
  /** The client cancelled the call by another request, so its connection is left open. */
  isCancelled?: boolean;
  /** The reply was complete, and was a JSON-RPC error. */
  rpcError?: EntryOf<'response'>['rpcError'];
}

/** What `begin` knows about a request once it has appended its line. */
export interface Beginning {
  endpoint: ObservedEndpoint;
  subject: Subject;
  route: Route;
  scope: SecretScope;
  request: Pick<RecordOf<'request'>, 'seq' | 't' | 'method' | 'url' | 'attribution'>;
  ids: Pick<
    EntryOf<'response'>,
    'transport' | 'upstream' | 'attempt' | 'cleanUp' | 'exchange' | 'label' | 'session' | 'path'
  >;
  claim: Claim | undefined;
}

/**
 * The record of one request on any transport, from `begin` until `respond`. The transport tells it what
 * happens, and it writes the exchange's remaining lines. Only this class tags an exchange as injected.
 */
export class Call implements Beginning {
  readonly endpoint: ObservedEndpoint;
  readonly subject: Subject;
  readonly route: Route;
  readonly scope: SecretScope;
  readonly request: Beginning['request'];
  readonly ids: Beginning['ids'];
  /** The rule that was picked, until it fires or is skipped. */
  claim: Claim | undefined;
  /** The first fault on the exchange, or on any of its messages. */
  tag: FaultTag | undefined;
  /** The latest fault on one of its messages, even if the rule belongs to another attempt. */
  lastMessageFault: FaultTag | undefined;
  /** Set if the request's body streams to the upstream after the `request` line. */
  requestTap: BodyTap | undefined;
  replyTap: BodyTap | undefined;
  /** Why a stream's messages are not being read. */
  uninspected: string | undefined;
  /** What the transport had to change although no rule fired, such as the `Host` header. */
  adapted: string[] | undefined;
  /** How a rule ended the reply early, unless it simply closed the connection. */
  earlyEnding: EntryOf<'response'>['ending'];
  /** How a WebSocket was closed, once either side has sent a Close frame. */
  close: EntryOf<'response'>['close'];
  /** How long it took to inspect the upstream's own body before a rule acted on it. */
  nativeReadMs = 0;
  /** The JSON-RPC error that the called side sent, before any rule changed its reply. */
  nativeRpcError: Ending['rpcError'];

  /** In a replay, the faults that were recorded on the stream's messages, by message number. */
  readonly recordedFaults = new Map<number, FaultTag>();

  #mismatch: string | undefined;
  #head: ReplyHead | undefined;
  #trailers: RawHeaders = [];
  #isStream = false;
  #wasForwarded = false;
  #native: EntryOf<'response'>['native'];

  constructor(
    private readonly run: CallContext,
    beginning: Beginning,
  ) {
    this.endpoint = beginning.endpoint;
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

  /** Whether the upstream's own body must be read for facts or secrets, even if a rule replaces it. */
  get readsNativeBody(): boolean {
    return this.route.readsReply || this.scope.carriesSecrets;
  }

  /** The status and headers that the client got. */
  get head(): ReplyHead | undefined {
    return this.#head;
  }

  /** What the profile will read of the reply's body. */
  get replyNeeds(): BodyNeeds {
    const { readsView, readsReply, replyKeys } = this.route;
    if (readsView) return { view: readsReply };
    return { json: readsReply || this.ids.label !== undefined, keys: replyKeys };
  }

  /** Whether a verdict could depend on this call. */
  get isJudged(): boolean {
    return this.ids.label !== undefined || this.tag !== undefined;
  }

  /** Reports that the proxy itself disturbed this step, which makes a verdict on steps INSUFFICIENT. */
  raiseGap(reason: string): void {
    if (this.isJudged)
      this.run.gaps.raise(this.ids.attempt, { about: 'steps', line: this.request.seq, reason });
  }

  describe(): OpenExchange {
    const { upstream, exchange, attempt, label } = this.ids;
    const { method, url, seq } = this.request;
    return { upstream, exchange, attempt, label, method, url, line: seq };
  }

  tapRequest(): BodyTap {
    return (this.requestTap = new BodyTap(this.subject.headers, this.#readsAllBodies));
  }

  /** Call as the request goes to the upstream. */
  forwarded(): void {
    this.#wasForwarded = true;
    this.route.forwarded?.();
  }

  /** Records that the picked rule fires. */
  fire(): RecordOf<'fault'> {
    const { armed } = this.claim as Claim;
    this.claim = undefined;
    armed.fired++;
    this.tag = armed.tag;
    return this.#writeFault(armed.tag);
  }

  /** Records that the picked rule will not fire after all, and gives the firing back to the rule. */
  skip(reason: string): void {
    if (!this.claim) return;
    const { armed } = this.claim;
    this.claim = undefined;
    armed.unclaim(reason, this.subject, this.request.seq);
    this.run.journal.append({ type: 'fault.skipped', ...this.ids, ...armed.tag, reason });
  }

  /**
   * Notes a fault on one of this stream's messages. Several attempts can share a stream, so a rule of
   * another attempt tags the exchange only if it goes on to break the connection.
   */
  messageWasInjected(tag: FaultTag, attempt: string | undefined): void {
    const isOwn = attempt === this.ids.attempt || this.ids.attempt === undefined;
    if (isOwn || this.run.arming.of(undefined).some((armed) => armed.tag === tag)) this.tag ??= tag;
    this.lastMessageFault = tag;
  }

  /** In a replay, carries over what the original capture said about this reply. */
  asRecorded({ fault, message, mismatch }: ReplayNote): void {
    if (mismatch) this.#mismatch = this.#mismatch ? `${this.#mismatch}; ${mismatch}` : mismatch;
    if (!fault) return;
    if (message !== undefined) return void this.recordedFaults.set(message, fault);
    this.tag ??= fault;
    this.#writeFault(fault, true);
  }

  /**
   * Tags this exchange with a fault that affected it indirectly, as when it queued behind a held
   * request.
   */
  shareFault(tag: FaultTag | undefined): void {
    if (!tag || this.tag) return;
    this.tag = tag;
    this.#writeFault(tag);
  }

  /** Notes the upstream's own reply, before a rule changes it. */
  sawNative(head: ReplyHead, content: Content = {}): void {
    learnHeaders(head.headers, this.run.secrets);
    learnBody(content, this.scope, this.run.secrets);
    if (isSuccess(head.status)) this.route.learn(head, content);
    const { facts = {}, rpcError = this.nativeRpcError } = this.route.replyFacts(
      head,
      content,
      false,
    );
    this.#native = { status: this.ids.transport ? undefined : head.status, facts };
    if (rpcError) this.#native.rpcError = rpcError;
  }

  /** Notes the head that the client is about to get. A stream gets its `response.start` line here. */
  sawHead(head: ReplyHead, isStream: boolean): void {
    const { run, ids } = this;
    this.#head = head;
    this.#isStream = isStream;
    learnHeaders(head.headers, run.secrets);
    // A reply that a rule made for a step is read too, to tell whether a client could use it.
    const isNeeded = this.#readsAllBodies || this.route.readsReply || (!!this.tag && !!ids.label);
    this.replyTap = new BodyTap(head.headers, isNeeded && !isStream);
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

  /** Ends the call: inspects its bodies, and then appends the `response` line. */
  respond(ending: Ending, client: WaitingClient): void {
    const { run } = this;
    const isWhole = ending.outcome === 'complete';
    this.skip(`the exchange ended first (${ending.outcome})`);
    let waited: (EndTime & { stopWatching: () => void }) | undefined;
    run.bodies.inspectBody(this.#bodies(isWhole), {
      cannotWait: client.cannotWait,
      onWait: () => {
        const reason = "the proxy was still reading this exchange's large body";
        const stopWatching = run.gaps.watch((attempt) =>
          attempt === this.ids.attempt && this.isJudged
            ? { about: 'steps', line: this.request.seq, reason }
            : undefined,
        );
        waited = { endedAt: run.journal.now(), lateMs: run.pauses.lateness(), stopWatching };
        client.onWait?.();
      },
      onDone: (inspection) => {
        waited?.stopWatching();
        let final = ending;
        // A client that left during the wait never got its last bytes, so its reply has no facts.
        if (waited && isWhole && client.isGone?.()) {
          this.raiseGap('the client hung up while the proxy was reading its large reply');
          final = { outcome: 'client-abort' };
          inspection.largeFields = inspection.largeFields?.filter(({ field }) => field !== 'facts');
        }
        this.#appendResponse(final, client.hasNativeHead, inspection, waited);
        client.onRecorded(final);
      },
    });
  }

  /** The bodies that streamed past and that the `response` line tells of. */
  #bodies(isWhole: boolean): { requestBody?: Body; body?: Body } {
    const { scope, head, route } = this;
    const { headers, query } = this.subject;
    const sent = this.requestTap?.stop(this.run.secrets);
    const reply = this.#isStream ? undefined : this.replyTap?.stop(this.run.secrets);
    const keyOf = this.#recordsIdempotencyKey ? { headers, query } : undefined;
    const requestBody = sent && { source: sent, headers, scope, needs: { keyOf } };
    if (!head || !reply) return { requestBody };
    const body: Body = { source: reply, headers: head.headers, scope };
    if (isWhole) {
      body.needs = this.replyNeeds;
      body.facts = (content) => route.replyFacts(head, content, this.tag !== undefined);
    }
    return { requestBody, body };
  }

  get #recordsIdempotencyKey(): boolean {
    return this.ids.attempt !== undefined && this.subject.method !== 'GET';
  }

  #appendResponse(
    { outcome, error, cutBy, rpcError }: Ending,
    nativeHead: boolean,
    { requestBody: sent, body: reply, largeFields, readMs: waitedMs = 0 }: Inspection,
    endTime: EndTime | undefined,
  ): void {
    const { run, ids, replyTap, requestTap } = this;
    const wasCut = outcome === 'reset' || this.earlyEnding !== undefined;
    const tag = this.tag ?? (wasCut ? this.lastMessageFault : undefined);
    const head = this.#head;
    // Other transports make up a head so that the faults work on them. It is not recorded.
    const httpHead = ids.transport ? undefined : head;
    const sentFields = sent?.fields();
    const replyFields = reply?.fields();
    const content = reply?.content;
    // The duration leaves out our own reading time, unless the client gave up: it did wait that long.
    const ownMs = outcome === 'client-abort' ? 0 : this.nativeReadMs;
    const readMs = this.nativeReadMs + waitedMs;
    const whole = outcome === 'complete' ? head : undefined;
    if (whole && nativeHead && !this.#native && isSuccess(whole.status))
      this.route.learn(whole, content ?? {});
    const extracted =
      whole && (reply?.facts() ?? this.route.replyFacts(whole, {}, tag !== undefined));
    const entry: EntryOf<'response'> = {
      type: 'response',
      transport: ids.transport,
      upstream: ids.upstream,
      attempt: ids.attempt,
      cleanUp: ids.cleanUp,
      exchange: ids.exchange,
      label: ids.label,
      session: ids.session,
      path: ids.path,
      origin: tag ? INJECTED : this.endpoint.origin,
      injected: tag !== undefined,
      outcome,
      status: httpHead?.status,
      durationMs: roundMs((endTime?.endedAt ?? run.journal.now()) - this.request.t - ownMs),
      bytes: replyTap?.bytes ?? 0,
      contentType: httpHead && replyTap?.contentType,
      facts: extracted?.facts ?? {},
      factProblems: extracted?.factProblems,
    };
    if (tag) {
      Object.assign(entry, tag, { cutBy, native: whole && nativeHead ? undefined : this.#native });
    }
    if (!this.#wasForwarded) entry.forwarded = false;
    if (this.#recordsIdempotencyKey)
      entry.idempotencyKey = sent
        ? sent.idempotencyKey
        : idempotencyKeyOf(this.subject, this.subject.body ?? requestTap?.json());
    if (outcome === 'client-abort') entry.lateMs = endTime ? endTime.lateMs : run.pauses.lateness();
    if (readMs > 0) entry.readMs = roundMs(readMs);
    if (this.earlyEnding) entry.ending = this.earlyEnding;
    if (error) entry.error = error;
    const replyError = rpcError ?? extracted?.rpcError;
    if (replyError) entry.rpcError = replyError;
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
    Object.assign(entry, replyFields);
    if (sentFields) {
      entry.requestBody = sentFields.body;
      entry.requestBodyEncoding = sentFields.bodyEncoding;
      entry.requestUninspected = sentFields.uninspected;
    }
    run.journal.append(entry, largeFields);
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
