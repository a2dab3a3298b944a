import { PassThrough, Readable } from 'node:stream';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { begin, type BeginContext, type Incoming } from '../../engine/begin.js';
import type { Call, Ending } from '../../engine/call.js';
import type { RunContext } from '../../engine/context.js';
import { FaultRunner, type FaultContext, type FaultedExchange } from '../../engine/fault-runner.js';
import { MessageRelay, type Pace } from '../../engine/message-relay.js';
import type { ErrorWanted, Reply } from '../../faults/action.js';
import type { EarlyEnding } from '../../faults/endings.js';
import type { OpenExchange } from '../../model/control.js';
import { errorFacts, type ErrorFacts } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { contentLength, headerValue, withoutHeaders, type RawHeaders } from '../../wire/headers.js';
import {
  isBodyless,
  isStream,
  UPSTREAM_CLOSED,
  type Flow,
  type ReplayNote,
  type ReplyHead,
  type ReplySink,
  type WireRequest,
} from '../../wire/http.js';
import { errorReplyTo } from '../../wire/json-rpc.js';
import { CLIENT_ABORT, type ClientSide } from './client-side.js';
import { tellThoseBehind, WaitingReply } from './pipeline.js';
import { hasBody } from './request-head.js';
import {
  relayToClient,
  unframed,
  type ReplyStream,
  type StreamContext,
  type StreamHost,
} from './streams.js';
import { Tunnel } from './tunnel.js';

export type ExchangeContext = BeginContext &
  FaultContext &
  StreamContext &
  RunContext<'exchanges' | 'isFinishing'>;

const HARNESS = 'x-harness';
const HARNESS_ONLY = new Set([HARNESS]);
/** After this many event loop iterations, a half-close that was sent with the request has been read. */
const TICKS_TO_HALF_CLOSE = 2;

/**
 * One request and its reply, from first byte to last.
 *
 * The request is forwarded only once its line is in the file, and the reply's last bytes wait in
 * `#last` until the `response` line is. Every ending, good or bad, goes through `finish`.
 */
export class Exchange implements FaultedExchange, StreamHost {
  readonly call: Call;
  slot = 0;

  readonly #hasBody: boolean;
  #request: WireRequest | undefined;
  #flow: Flow | undefined;
  #toClient: ReplyStream | undefined;
  #tunnel: Tunnel | undefined;
  #nativeHead = true;
  /** How many body bytes are still to come, if the head gives a length. */
  #remaining = Infinity;
  #last: Buffer | undefined;
  #trailers: RawHeaders | undefined;
  #rpcError: Ending['rpcError'];
  #hasHead = false;
  #listensForDrain = false;
  #stopWatching: (() => void) | undefined;
  #finished = false;

  constructor(
    readonly run: ExchangeContext,
    private readonly client: ClientSide,
    private readonly incoming: Incoming,
    /** The request's body, if it was read before its line. Otherwise the body streams. */
    private readonly bodyBytes: Buffer | undefined,
  ) {
    this.call = begin(run, incoming);
    this.#hasBody = hasBody(incoming.subject.headers);
  }

  start(): void {
    const { run, client, call } = this;
    run.exchanges.add(this);
    if (client.isGone || (client.isFirst && client.connection.ending)) return this.#lostClient();
    if (run.isFinishing) return this.shutDown();
    if (call.route.cancels !== undefined) {
      for (const other of run.exchanges.list())
        if (other instanceof Exchange) other.#cancelBy(call);
    }
    client.onGone = () => this.#lostClient();
    client.onCannotProbe = () => {
      // A fault or a stream may never write again, so we might never find out. Assume that the client
      // has left.
      if (call.tag || this.#toClient) this.finish(CLIENT_ABORT);
    };
    if (call.claim) client.isIndependent = false;
    if (call.claim?.armed.rule.action.startsWith('hold-')) void this.#watchForGivingUp();
    this.#request = this.#wireRequest();
    if (client.isFirst) this.#proceed(this);
    else this.#awaitEarlierReplies();
  }

  /**
   * A client that half-closes does so right after its request. If it stops sending later, while held, it
   * has given up.
   */
  async #watchForGivingUp(): Promise<void> {
    const { socket } = this.client;
    for (let ticks = 0; ticks < TICKS_TO_HALF_CLOSE; ticks++) await yieldToEventLoop();
    if (this.#finished || socket.readableEnded) return;
    const giveUp = (): void => {
      if (!this.#hasHead) this.finish(CLIENT_ABORT);
    };
    socket.prependOnceListener('end', giveUp);
    this.#stopWatching = () => socket.off('end', giveUp);
  }

  /** A client that cancels a call which a rule will never answer has given up on it. */
  #cancelBy({ route, endpoint, ids }: Call): void {
    const { call } = this;
    const isMeant =
      call.route.callId === route.cancels &&
      call.endpoint === endpoint &&
      call.ids.attempt === ids.attempt;
    const isHung = call.tag?.action === 'hold-until-timeout' || call.earlyEnding === 'stall';
    if (isMeant && isHung) this.finish({ ...CLIENT_ABORT, isCancelled: true });
  }

  #awaitEarlierReplies(): void {
    const { client, call } = this;
    const reply = new WaitingReply(this);
    client.onFirst = () => {
      if (!this.#finished) call.shareFault(client.heldUpBy);
      if (reply.release() && !this.#finished) this.resumeUpstream();
    };
    if (client.mayOvertake && !client.connection.ending) return this.#proceed(reply);
    // Requests must reach the upstream in order, so none may pass one that waits.
    client.isIndependent = false;
    reply.whenFirst(() => {
      if (client.connection.ending) this.#lostClient();
      else if (!this.#finished) this.#proceed(this);
    });
  }

  #lostClient(): void {
    this.finish(this.client.connection.ending ?? CLIENT_ABORT);
  }

  forward(sink: ReplySink): Flow {
    return this.call.endpoint.upstream.send(this.#request as WireRequest, sink);
  }

  errorBody({ status, message }: ErrorWanted): unknown {
    return this.call.route.errorBody(status, message);
  }

  rpcErrorBody(code: number, message: string): string | undefined {
    const body = errorReplyTo(this.incoming.inspection?.body?.content ?? {}, code, message);
    if (body) this.#rpcError = { code, message };
    return body;
  }

  changeUpload(change: (body: Reply['body']) => AsyncIterable<Buffer>): boolean {
    const request = this.#request as WireRequest;
    const { body } = request;
    if (body) request.body = Readable.from(change(Buffer.isBuffer(body) ? [body] : body));
    return body !== undefined;
  }

  #proceed(sink: ReplySink): void {
    const { run, call } = this;
    if (call.claim) {
      const runner = new FaultRunner(run, this, sink);
      this.#flow = runner;
      return runner.start(call.claim);
    }
    run.journal.whenWritten(() => {
      if (this.#finished) return;
      call.forwarded();
      this.#flow = this.forward(sink);
    });
    // With no other exchange to share the write with, there is no reason to wait for it.
    if (run.exchanges.size === 1) run.journal.flush();
  }

  describe(): OpenExchange {
    return this.call.describe();
  }

  differs({ head }: { head: boolean }): void {
    this.#nativeHead = !head;
  }

  pace(pace: Pace): void {
    this.#toClient?.pace(pace);
  }

  asRecorded(note: ReplayNote): void {
    if (!this.#finished) this.call.asRecorded(note);
  }

  interim(head: ReplyHead): void {
    if (!this.#finished) this.client.interim(head);
  }

  head(untagged: ReplyHead): void {
    if (this.#finished) return;
    const { client, call } = this;
    const { subject } = call;
    const head = this.#tagged(untagged);
    const bodyless = isBodyless(subject.method, head.status);
    const staysOpen = isStream(subject.method, head);
    if (!head.tunnel) this.#remaining = bodyless ? 0 : (contentLength(head.headers) ?? Infinity);
    if (staysOpen) call.uninspected = unframed(head);
    call.sawHead(head, staysOpen);
    if (staysOpen && !this.run.journal.write()) return;
    try {
      client.head(head, bodyless);
    } catch (error) {
      // A head from a replayed capture may be invalid.
      return this.fail(errorFacts(error));
    }
    this.#hasHead = true;
    if (staysOpen) this.#openStream(head);
    // Put off sending the head, because the body usually follows at once and can share its packet.
    if (this.#remaining > 0)
      this.run.journal.whenWritten(() => this.#finished || client.flushHead());
  }

  data(chunk: Buffer): boolean {
    if (this.#finished) return true;
    return this.#toClient ? this.#toClient.push(chunk) : this.send(chunk);
  }

  end(trailers?: RawHeaders): void {
    this.#trailers = trailers;
    if (trailers) this.call.sawTrailers(trailers);
    if (this.#tunnel?.outlivesReply()) return;
    if (this.#toClient) this.#toClient.end(() => this.finish({ outcome: 'complete' }));
    else this.finish({ outcome: 'complete', rpcError: this.#rpcError });
  }

  fail(error: ErrorFacts): void {
    // The upstream closed because we passed on the client's half-close, so the client ended this
    // exchange.
    if (error.code === UPSTREAM_CLOSED.code && this.client.connection.isHalfClosed)
      return this.finish({ ...CLIENT_ABORT, error });
    this.breakOff({ outcome: 'upstream-error', error });
  }

  breakOff(ending: Ending): void {
    if (this.#toClient && !this.#finished) this.#toClient.breakOff(() => this.finish(ending));
    else this.finish(ending);
  }

  cut(ending: EarlyEnding): void {
    if (this.#finished) return;
    if (ending !== 'close') this.call.earlyEnding = ending;
    if (ending !== 'clean') return this.finish({ outcome: 'reset', resets: ending === 'reset' });
    if (this.#toClient instanceof MessageRelay) this.#tunnel?.sendCloseFrames(this.#toClient);
    this.finish({ outcome: 'complete' });
  }

  reset(ending: 'close' | 'reset' = 'close'): void {
    this.cut(ending);
  }

  /** Sends body bytes to the client, but keeps back those that complete the reply. */
  send(bytes: Buffer): boolean {
    if (this.#remaining <= 0) return true;
    this.call.replyTap?.add(bytes);
    this.#remaining -= bytes.length;
    if (this.#remaining <= 0) this.#last = bytes;
    if (this.#remaining <= 0 || this.client.write(bytes)) return true;
    if (!this.#listensForDrain) this.client.onDrain(() => this.resumeUpstream());
    this.#listensForDrain = true;
    return false;
  }

  resumeUpstream(): void {
    this.#toClient?.drained?.();
    if (this.#toClient?.hasRoom !== false) this.#flow?.resume();
  }

  shutDown(): void {
    this.finish({ outcome: 'shutdown' });
  }

  finish(cause: Ending): void {
    if (this.#finished) return;
    this.#finished = true;
    const { client, call } = this;
    this.#stopWatching?.();
    this.#flow?.abort();
    this.#toClient?.close();
    const ending = this.#tunnel?.close(cause) ?? cause;
    // What is left of an upload is read and dropped, so the connection can serve the next request.
    if (this.#hasBody) client.request.unpipe().resume();
    call.shareFault(client.heldUpBy);
    tellThoseBehind(client, ending, call.tag);
    client.isFaulted = (call.tag ?? call.lastMessageFault) !== undefined;
    if (client.connection.hasStrayBytes) {
      client.adapted('stray-bytes');
      call.raiseGap('the upstream had sent bytes outside any reply on this connection');
    }
    call.adapted = client.adaptations;
    const wasSending = !client.socket.readableEnded;
    call.respond(ending, {
      hasNativeHead: this.#nativeHead,
      // A client that only half-closes does so long before its reply is whole, so a later end means it left.
      isGone: () => client.isGone || (wasSending && client.socket.readableEnded),
      onRecorded: (final) => this.#endReply(final),
    });
  }

  /** Sends the last bytes, or breaks the connection, once the `response` line is in the file. */
  #endReply(ending: Ending): void {
    const { run, client } = this;
    run.exchanges.delete(this);
    run.journal.whenWritten(() => {
      if (ending.isCancelled) return;
      if (ending.outcome === 'complete') return client.end(this.#last, this.#trailers);
      if (this.#hasHead && this.#remaining > 0) client.flushHead();
      client.break(ending);
    });
    if (run.exchanges.size === 0 && ending.outcome === 'complete') run.journal.flush();
  }

  #wireRequest(): WireRequest {
    const { client, call, incoming } = this;
    const { request } = client;
    let body: WireRequest['body'] = this.bodyBytes;
    if (this.#hasBody && !body) {
      // Keep reading a held upload, because we cannot see a disconnect on a socket that is not being
      // read. But a client must feel a throttle.
      const isHeld = call.claim && call.claim.armed.rule.action !== 'throttle';
      const spool = new PassThrough(!isHeld ? {} : { writableHighWaterMark: limits.bodyBytes });
      body = request.pipe(spool.on('error', () => request.resume()));
      const tap = incoming.inspection ? undefined : call.tapRequest();
      if (tap) request.on('data', (chunk: Buffer) => tap.add(chunk));
    }
    const { method, headers, label, session, directory } = call.subject;
    const { attribution } = call.request;
    const upgrade = client.incoming !== undefined;
    if (!upgrade && this.#hasBody && headerValue(headers, 'upgrade')) client.adapted('upgrade');
    return {
      method,
      version: request.httpVersion,
      sender: client,
      target: incoming.target,
      headers,
      body,
      upgrade,
      place: { label, session, directory, attribution },
      trailers: () => request.rawTrailers,
    };
  }

  /** Adds the header that tells the client that a reply was injected or replayed. */
  #tagged(head: ReplyHead): ReplyHead {
    const { tag } = this.call;
    if (!tag && !this.call.endpoint.upstream.isReplay) return head;
    const value = tag ? `injected; rule=${tag.rule}` : 'replay';
    return { ...head, headers: [...withoutHeaders(head.headers, HARNESS_ONLY), HARNESS, value] };
  }

  #openStream(head: ReplyHead): void {
    const { client, call } = this;
    if (call.uninspected === undefined) this.#toClient = relayToClient(this, head);
    if (head.tunnel && client.incoming)
      this.#tunnel = new Tunnel(this, client, client.incoming, head.tunnel);
  }
}
