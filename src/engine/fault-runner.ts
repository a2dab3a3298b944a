import { setTimeout as sleep } from 'node:timers/promises';
import type { Claim } from './attempts/arming.js';
import {
  BreakConnection,
  CannotApply,
  type ErrorWanted,
  type ExchangeContext,
  type Reply,
} from '../faults/action.js';
import type { Edited } from '../faults/json-edits.js';
import { errorFacts, type ErrorFacts } from '../model/errors.js';
import type { RecordOf, Releaser } from '../model/records.js';
import type { RawHeaders } from '../wire/headers.js';
import type { Flow, ReplayNote, ReplyHead, ReplySink } from '../wire/http.js';
import type { Cause } from './backlog.js';
import type { BodyNeeds, Inspection } from './bodies/inspect.js';
import type { Ending, Call } from './call.js';
import type { RunContext } from './context.js';
import type { Pace } from './message-relay.js';
import { BufferedReply, UpstreamFailure } from './real-reply.js';
import { atLeast, startWait, type WaitContext } from './waits.js';

export type FaultContext = WaitContext & RunContext<'bodies' | 'gaps'>;

/** What the runner needs of its exchange. */
export interface FaultedExchange extends ReplySink {
  readonly call: Call;
  /** Sends the request to the upstream. */
  forward(sink: ReplySink): Flow;
  errorBody(wanted: ErrorWanted): unknown;
  /** These exist only over HTTP. `changeUpload` returns false if the request has no body. */
  rpcErrorBody?: ExchangeContext['rpcErrorBody'];
  changeUpload?(change: Parameters<ExchangeContext['changeUpload']>[0]): boolean;
  /** Finishes once the bytes that were given to `data` are on their way to the client. */
  breakOff?(ending: Ending): void;
  /** Says whether the rule replaced the upstream's head in the reply that follows. */
  differs(how: { head: boolean }): void;
  /** Says whether the fault is making the stream's next messages late. */
  pace(pace: Pace): void;
  finish(ending: Ending): void;
}

/** Reading a reply ahead for no longer than this does not count as delaying it. */
const HARMLESS_READ_AHEAD_MS = 100;

/** A `hold-until-timeout` was ended from outside, before the client gave up. */
class HoldEnded extends BreakConnection {
  constructor(readonly by: Releaser) {
    super();
  }
}

/**
 * Runs one rule's action on one exchange. The exchange treats it as the upstream (a `Flow`), and the
 * upstream treats it as the exchange (a `ReplySink`). The action gets an `ExchangeContext` and returns a
 * reply, which this class delivers. If the action cannot apply, the real reply is delivered instead.
 */
export class FaultRunner implements Flow, ReplySink {
  #aborter = new AbortController();
  #upstream: Flow | undefined;
  #real: Promise<BufferedReply> | undefined;
  #reply: BufferedReply | undefined;
  #realResolvers: { resolve(reply: BufferedReply): void; reject(error: Error): void } | undefined;
  #drained: (() => void) | undefined;
  #fault: RecordOf<'fault'> | undefined;
  #isWaiting = false;
  #hasSentHead = false;
  #cleanUps: (() => void)[] = [];
  /** Set once the fault has made a stream wait. `lasts` is true for a fault that keeps slowing it. */
  #lateness: (Cause & { lasts: boolean }) | undefined;

  constructor(
    private readonly run: FaultContext,
    private readonly exchange: FaultedExchange,
    /** Where the reply goes, if it cannot go straight to its exchange. */
    private readonly sink: ReplySink = exchange,
  ) {}

  start(claim: Claim): void {
    this.#apply(claim)
      .then((reply) => this.#deliver(reply))
      .catch((error: unknown) => {
        if (error instanceof BreakConnection) {
          const cutBy = error instanceof HoldEnded ? error.by : undefined;
          const ending: Ending = { outcome: 'reset', cutBy, resets: error.how === 'reset' };
          if (this.exchange.breakOff) this.exchange.breakOff(ending);
          else this.exchange.finish(ending);
        } else {
          this.sink.fail(error instanceof UpstreamFailure ? error.facts : errorFacts(error));
        }
      });
  }

  resume(): void {
    this.#drained?.();
  }

  abort(): void {
    this.#recordReadAheadDelay();
    this.#aborter.abort();
    for (const cleanUp of this.#cleanUps) cleanUp();
    this.#upstream?.abort();
    this.fail({ code: 'ABORTED', message: 'the exchange is over' });
    this.#drained?.();
  }

  interim(head: ReplyHead): void {
    this.sink.interim(head);
  }

  asRecorded(note: ReplayNote): void {
    this.sink.asRecorded(note);
  }

  reset(ending: 'close' | 'reset'): void {
    if (this.#reply) this.#reply.close(new BreakConnection(ending));
    else this.#realResolvers?.reject(new BreakConnection(ending));
  }

  head(head: ReplyHead): void {
    this.#reply = new BufferedReply(head, this.exchange.call.subject.method, {
      resume: () => this.#upstream?.resume(),
    });
    this.#realResolvers?.resolve(this.#reply);
  }

  data(chunk: Buffer): boolean {
    return this.#reply?.push(chunk) ?? true;
  }

  end(trailers?: RawHeaders): void {
    if (this.#reply) this.#reply.trailers = trailers;
    this.#reply?.close('complete');
  }

  fail(error: ErrorFacts): void {
    if (this.#reply) this.#reply.close(new UpstreamFailure(error));
    else this.#realResolvers?.reject(new UpstreamFailure(error));
  }

  async #apply(claim: Claim): Promise<Reply> {
    const { call } = this.exchange;
    const { stage, onExchange } = claim.armed.fault;
    try {
      if (stage === 'response') {
        const real = await this.#forward();
        const isRead = call.readsNativeBody && !real.isStream;
        const native = isRead ? await this.#inspectNative(real, call.replyNeeds) : {};
        call.nativeReadMs = native.readMs ?? 0;
        call.sawNative(real.head, native.body?.content);
      }
      if (!onExchange) throw new CannotApply('it acts only on messages');
      return await onExchange(this.#context(claim));
    } catch (error) {
      if (!(error instanceof CannotApply)) throw error;
      this.#recordReadAheadDelay();
      call.skip(error.message);
      return this.#forward();
    }
  }

  /** Inspects the upstream's own reply, before the rule changes it. */
  async #inspectNative(real: BufferedReply, needs: BodyNeeds): Promise<Inspection> {
    const { call } = this.exchange;
    const source = await real.source();
    const body = {
      source,
      headers: real.head.headers,
      scope: call.scope,
      needs,
      isUnrecorded: true,
    };
    const inspection = await new Promise<Inspection>((onDone) =>
      this.run.bodies.inspectBody({ body }, { onDone }),
    );
    const reason = inspection.body?.content.uninspected;
    // Otherwise the rule would repeat the slow work, only to find the same.
    if (reason) real.markUnreadable(reason);
    return inspection;
  }

  /**
   * A rule that buffered a reply and then did not fire has still delayed it, so the exchange is tagged.
   * The time spent inspecting a large body does not count: that is `readMs`, as it is with no rule.
   */
  #recordReadAheadDelay(): void {
    const { call } = this.exchange;
    const rule = call.claim?.armed.rule.id;
    if (!rule || !this.#reply || this.#reply.waitedMs - call.nativeReadMs <= HARMLESS_READ_AHEAD_MS)
      return;
    call.shareFault({ rule, action: 'read-ahead' });
    const reason = `the rule ${rule} kept this request's reply waiting, and then did not fire`;
    this.run.gaps.raise(call.ids.attempt, { about: 'all', line: call.request.seq, reason });
  }

  #context({ armed, chance }: Claim): ExchangeContext {
    const { signal } = this.#aborter;
    const fire = (): ReturnType<Call['fire']> => {
      signal.throwIfAborted();
      if (this.#fault) return this.#fault;
      if (armed.disarmed) throw new CannotApply('it was disarmed before the reply came');
      return (this.#fault = this.exchange.call.fire());
    };
    const wait = (ms?: number): Promise<void> => {
      const fault = fire();
      this.#markStreamLate(fault, false);
      this.#isWaiting = true;
      return new Promise((resolve) => {
        const onEnd = (): void => {
          this.#isWaiting = false;
          if (this.#hasSentHead && this.#lateness) this.#catchUp();
          resolve();
        };
        this.#cleanUps.push(startWait(this.run, { fault, armed }, ms, onEnd));
      });
    };
    return {
      chance,
      fire: (ending) => {
        fire();
        this.exchange.call.earlyEnding = ending;
      },
      requireHttp: (setting) => {
        if (this.exchange.call.ids.transport)
          throw new CannotApply(`${setting} works only over HTTP`);
      },
      changeUpload: (change) => {
        if (!this.exchange.changeUpload?.(change))
          throw new CannotApply('the request has no HTTP body');
      },
      rpcErrorBody: (code, message) => this.exchange.rpcErrorBody?.(code, message),
      isDisarmed: () => armed.disarmed,
      requestHeaders: this.exchange.call.subject.headers,
      errorBody: (wanted) => this.exchange.errorBody(wanted),
      real: () => this.#forward(),
      editedReply: async (edit) =>
        (await this.#inspectNative(await this.#forward(), { edit })).body?.edited as Edited,
      gate: () => wait(),
      delay: wait,
      slow: () => this.#slow(fire(), armed),
      hang: () => {
        const fault = fire();
        return new Promise((_resolve, reject) => {
          const onEnd = (by: Releaser): void => reject(new HoldEnded(by));
          this.#cleanUps.push(this.run.holds.add({ fault, armed, isReleasable: false, onEnd }));
        });
      },
    };
  }

  /**
   * Returns a sleep function for a throttle. Its promise gives false once the throttle has been ended.
   */
  #slow(fault: RecordOf<'fault'>, armed: Claim['armed']): (ms: number) => Promise<boolean> {
    const ended = new AbortController();
    const onEnd = (by: Releaser): void => {
      if (this.#reply?.isBehind ?? true) this.run.holds.recordRelease(fault, by);
      ended.abort();
      this.#catchUp();
    };
    this.#markStreamLate(fault, true);
    this.#cleanUps.push(this.run.holds.add({ fault, armed, isReleasable: false, onEnd }), () =>
      ended.abort(),
    );
    return (ms) => sleep(atLeast(ms), true, { signal: ended.signal }).catch(() => false);
  }

  /** An open stream keeps sending while the fault waits, so those messages reach the client late. */
  #markStreamLate({ rule, action, seq: line }: RecordOf<'fault'>, lasts: boolean): void {
    const reply = this.#reply;
    if (!reply?.isStream) return;
    this.#lateness = { tag: { rule, action }, line, lasts };
    const reason = 'a message that may be its own was still unread behind a fault on its stream';
    const gap = { about: 'messages', line, reason } as const;
    this.#cleanUps.push(
      this.run.gaps.watch(() => (this.#lateness && reply.isBehind ? gap : undefined)),
    );
  }

  /** Stops tagging messages as late once those that were buffered have been delivered. */
  #catchUp(): void {
    const reply = this.#reply;
    reply?.whenTaken(() => {
      this.#lateness = undefined;
      this.exchange.pace(reply.hasOverflowed ? 'catching-up' : 'on-time');
    });
  }

  /** Sends the request, at most once, and resolves when the head of the reply arrives. */
  #forward(): Promise<BufferedReply> {
    this.#real ??= new Promise((resolve, reject) => {
      this.#realResolvers = { resolve, reject };
      this.run.journal.whenWritten(() => {
        if (this.#aborter.signal.aborted) return;
        this.exchange.call.forwarded();
        this.#upstream = this.exchange.forward(this);
      });
    });
    return this.#real;
  }

  async #deliver({ head, body }: Reply): Promise<void> {
    const { exchange, sink } = this;
    const real = this.#reply?.head === head ? this.#reply : undefined;
    if (!this.run.journal.write()) return;
    exchange.differs({ head: !real });
    sink.head(head);
    if (this.#lateness) exchange.pace(this.#lateness);
    this.#hasSentHead = true;
    if (this.#lateness?.lasts === false && !this.#isWaiting) this.#catchUp();
    for await (const chunk of body) {
      if (this.#aborter.signal.aborted) return;
      if (chunk.length === 0 || sink.data(chunk)) continue;
      await new Promise<void>((resolve) => (this.#drained = resolve));
    }
    sink.end(real?.trailers);
  }
}
