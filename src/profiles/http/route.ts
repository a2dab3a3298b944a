import type { ExtractedFacts, Meaning, ReplyFacts, Route } from '../../engine/profile.js';
import { isUnsafeMethod } from '../../model/apis.js';
import { dig, digText } from '../../model/json.js';
import { UNREAD_LABEL } from '../../model/labels.js';
import { limits } from '../../model/limits.js';
import type { Direction } from '../../model/match.js';
import type { Facts } from '../../model/summary.js';
import type { Subject } from '../../rules/matcher.js';
import { errorOf } from '../../transports/stdio/json-rpc.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import { headerValue, isJsonType } from '../../wire/headers.js';
import { isBodyless, isSuccess, type ReplyHead } from '../../wire/http.js';
import type { Recognised, Recogniser } from './api.js';
import { OVERFLOW_NAME, type StepNames } from './step-names.js';

/** What the profile keeps for the length of a run. */
export interface RunState {
  names: StepNames;
  recognisers: Recogniser[];
}

/** Many services end a stream with this text, and others with a message that says `done: true`. */
const DONE = '[DONE]';

const RPC_ERROR_KEYS = ['error', 'code', 'message'];

/** The body is not needed if an earlier API recognises the request by its head alone. */
function needsBody(recognisers: Recogniser[], request: Subject): boolean {
  const first = recognisers.findIndex((each) => each.needsBody?.(request));
  if (first < 0) return false;
  return !recognisers.slice(0, first).some((each) => each.recognise(request, undefined));
}

/** One request, read by the first API that recognises it, or else as plain HTTP. */
export class HttpRoute implements Route {
  readonly readsRequest: boolean;
  readonly attributionHints = {};
  #recognised: Recognised | undefined;
  #name: string | undefined;

  constructor(
    private readonly subject: Subject,
    private readonly body: Content | undefined,
    private readonly state: RunState,
  ) {
    this.readsRequest = needsBody(state.recognisers, subject);
  }

  get readsReply(): boolean {
    return this.#request.isRpcCall === true || this.#request.learn !== undefined;
  }

  get replyKeys(): string[] | undefined {
    return this.#request.learn ? undefined : RPC_ERROR_KEYS;
  }

  get callId(): string | undefined {
    return this.#request.callId;
  }

  get cancels(): string | undefined {
    return this.#request.cancels;
  }

  label(): string {
    return (this.#name = this.state.names.nameOf(this.subject, this.#request.name));
  }

  requestFacts(): ExtractedFacts {
    const { api, isWrite, isOneWay } = this.#request;
    const facts: Facts = api === undefined ? { write: isWrite } : { api, write: isWrite };
    if (isOneWay) facts['oneWay'] = true;
    const why = this.#whyNameIsUnknown();
    return why === undefined ? { facts } : { facts, factProblems: { [UNREAD_LABEL]: why } };
  }

  forwarded(): void {
    this.#request.forwarded?.();
  }

  replyFacts({ status, headers }: ReplyHead, body: Content, injected: boolean): ReplyFacts {
    if (!isSuccess(status)) return {};
    const rpcError = this.#request.isRpcCall && errorOf(body);
    if (rpcError) return { rpcError };
    // A rule can leave a successful reply with JSON that no client could parse.
    const isUnreadable =
      injected &&
      body.bytes !== undefined &&
      body.json === undefined &&
      !isBodyless(this.subject.method, status) &&
      isJsonType(headerValue(headers, 'content-type'));
    return isUnreadable ? { facts: { unreadable: true } } : {};
  }

  learn(_head: ReplyHead, body: Content): void {
    this.#request.learn?.(body.json);
  }

  message({ content: { json, text } }: WireMessage, _: Direction, native: boolean): Meaning {
    if (json === undefined) return text === DONE ? { kind: 'done' } : {};
    const known = this.#request.readMessage?.(json, native);
    const kind = known?.kind ?? (dig(json, 'done') === true ? 'done' : undefined);
    return { event: known?.event ?? digText(json, 'type'), kind, facts: known?.facts };
  }

  errorBody(status: number, message: string): unknown {
    return this.#request.errorBody?.(status, message) ?? { error: { status, message } };
  }

  /** Computed on first use, because the engine also makes routes only to ask for `readsRequest`. */
  get #request(): Recognised {
    return (this.#recognised ??= this.#recognise());
  }

  #recognise(): Recognised {
    const { subject } = this;
    // A body that was read only for a rule is ignored, so that arming a rule never renames a step.
    const body = this.readsRequest ? this.body : undefined;
    for (const recogniser of this.state.recognisers) {
      const recognised = recogniser.recognise(subject, body);
      if (recognised) return recognised;
    }
    return { isWrite: isUnsafeMethod(subject.method) };
  }

  #whyNameIsUnknown(): string | undefined {
    if (this.#name === OVERFLOW_NAME)
      return `the run has more than the limit of ${limits.stepNames} step names`;
    const { uninspected, corrupt } = this.body ?? {};
    return this.readsRequest && uninspected && !corrupt ? `the body is ${uninspected}` : undefined;
  }
}
