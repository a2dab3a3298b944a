import { begin, type BeginContext, type Incoming } from '../../engine/begin.js';
import type { Call, Ending } from '../../engine/call.js';
import type { RunContext } from '../../engine/context.js';
import { FaultRunner, type FaultContext, type FaultedExchange } from '../../engine/fault-runner.js';
import type { Diverted, KeptCall } from '../../engine/message-relay.js';
import type { ErrorWanted } from '../../faults/action.js';
import type { OpenExchange } from '../../model/control.js';
import type { ErrorFacts } from '../../model/errors.js';
import { joinChunks, readContent } from '../../wire/content.js';
import type { Flow, ReplyHead, ReplySink } from '../../wire/http.js';
import { errorReply } from '../../wire/json-rpc.js';
import type { Cancellation } from './cancellation.js';
import { errorOf, INTERNAL_ERROR } from './json-rpc.js';

export type RpcContext = BeginContext & FaultContext & RunContext<'exchanges'>;

const LF = 0x0a;

export const GAVE_UP: Ending = { outcome: 'client-abort' };

/** What an exchange needs of the agent's connection. */
export interface ExchangeHost {
  /** Reserves a position in the stream that goes back to the caller. */
  answerer(): Diverted['deliver'];
  finished(exchange: RpcExchange, ending: Ending): void;
}

/** One JSON-RPC call and its reply. To a fault, a result looks like a 200 and an error like a 500. */
export class RpcExchange implements FaultedExchange {
  readonly call: Call;
  slot = 0;
  /** A rule is holding the call, or the called side has it, or its reply has arrived. */
  phase: 'withheld' | 'forwarded' | 'answered' = 'withheld';

  #runner: FaultRunner | undefined;
  #sink: ReplySink = this;
  /** The called side's reply, once it has arrived. */
  #answer: Diverted | undefined;
  #reply: Buffer[] = [];
  #nativeHead = true;
  #finished = false;
  #isCancelled = false;
  /** Sends a cancellation that is waiting behind the call. */
  #sendCancellation: (() => void) | undefined;

  constructor(
    private readonly run: RpcContext,
    readonly id: string,
    incoming: Incoming,
    private readonly request: Diverted,
    private readonly host: ExchangeHost,
  ) {
    this.call = begin(run, incoming);
  }

  /** True while a rule waits for the caller to give up. */
  get isHung(): boolean {
    return this.call.tag?.action === 'hold-until-timeout';
  }

  get #isHeld(): boolean {
    return this.isHung || this.call.tag?.action === 'hold-until-released';
  }

  start(): void {
    const { run, call, request } = this;
    run.exchanges.add(this);
    call.shareFault(request.lateBy);
    // A rule that acts on the reply must not let later lines overtake the call.
    if (!call.claim || call.claim.armed.fault.stage === 'response') {
      call.forwarded();
      this.#send();
    }
    if (!call.claim) return;
    this.#runner = new FaultRunner(run, this);
    this.#runner.start(call.claim);
  }

  forward(sink: ReplySink): Flow {
    this.#sink = sink;
    if (this.phase === 'withheld') this.#send();
    return { resume: () => undefined, abort: () => undefined };
  }

  #send(): void {
    this.phase = 'forwarded';
    this.request.deliver(this.request.bytes);
    this.#sendCancellation?.();
  }

  /**
   * The caller has cancelled the call. That ends it, as hanging up would over HTTP, unless the caller
   * expects a reply that is still on its way. Returns what the cancellation must not overtake.
   */
  cancel({ expectsReply, namesOneCall }: Cancellation): KeptCall | undefined {
    const { tag } = this.call;
    const isKept = tag !== undefined && this.phase === 'withheld' && !this.isHung;
    const kept = isKept ? { tag: { rule: tag.rule, action: 'queued' } } : undefined;
    this.#isCancelled = true;
    if (expectsReply && !this.#isHeld)
      return kept && { ...kept, whenGone: (then) => (this.#sendCancellation = then) };
    this.finish(GAVE_UP);
    return namesOneCall ? kept : undefined;
  }

  answeredBy(answer: Diverted): void {
    const { bytes, message, lateBy } = answer;
    this.phase = 'answered';
    this.#answer = answer;
    this.call.shareFault(lateBy);
    this.call.nativeRpcError = errorOf(message.content);
    const status = this.call.nativeRpcError ? 500 : 200;
    const headers = ['content-type', 'application/json', 'content-length', String(bytes.length)];
    this.#sink.head({ status, headers });
    this.#sink.data(bytes);
    this.#sink.end();
    // A rule may go on to hold this reply until the caller gives up, which it has already done.
    if (this.#isCancelled) setImmediate(() => this.isHung && this.finish(GAVE_UP));
  }

  errorBody({ code = INTERNAL_ERROR, message }: ErrorWanted): string {
    return errorReply(this.id, code, message);
  }

  describe(): OpenExchange {
    return this.call.describe();
  }

  differs({ head }: { head: boolean }): void {
    this.#nativeHead = !head;
  }

  head(head: ReplyHead): void {
    if (!this.#finished)
      this.call.sawHead({ ...head, headers: ['content-type', 'application/json'] }, false);
  }

  data(chunk: Buffer): boolean {
    this.#reply.push(chunk);
    this.call.replyTap?.add(chunk);
    return true;
  }

  end(): void {
    if (!this.#runner)
      return this.finish({ outcome: 'complete', rpcError: this.call.nativeRpcError });
    const reply = joinChunks(this.#reply);
    if (!this.#nativeHead && reply.at(-1) !== LF)
      this.#reply.push(Buffer.from(this.request.message.crlf ? '\r\n' : '\n'));
    this.finish({ outcome: 'complete', rpcError: errorOf(readContent(reply)) });
  }

  fail(error: ErrorFacts): void {
    this.finish({ outcome: 'upstream-error', error });
  }

  reset(): void {
    this.finish({ outcome: 'reset' });
  }

  shutDown(): void {
    this.finish({ outcome: 'shutdown' });
  }

  finish(ending: Ending): void {
    if (this.#finished) return;
    this.#finished = true;
    this.run.exchanges.delete(this);
    this.#runner?.abort();
    let resume: (() => void) | undefined;
    this.call.respond(ending, {
      hasNativeHead: this.#nativeHead,
      // A rule may have broken the connection, which must then close before anything else passes.
      cannotWait: this.#runner !== undefined,
      onWait: () => (resume = this.#answer?.pause()),
      onRecorded: () => {
        this.#answerCaller(ending);
        resume?.();
      },
    });
  }

  #answerCaller(ending: Ending): void {
    if (ending.outcome === 'complete' || ending.outcome === 'reset')
      (this.#answer?.deliver ?? this.host.answerer())(joinChunks(this.#reply));
    this.host.finished(this, ending);
    if (this.phase === 'withheld' && ending.outcome === 'complete') this.#sendCancellation?.();
  }

  // These do not apply to stdio, which has no interim replies, replay or streamed replies.
  interim(): void {}
  asRecorded(): void {}
  pace(): void {}
}
