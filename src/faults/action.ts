/**
 * The interface between a fault and the engine that runs it. index.ts shows how to write a fault.
 */
import { z } from 'zod';
import type { Problem } from '../model/issues.js';
import { ruleFields } from '../model/match.js';
import type { RecordOf } from '../model/records.js';
import type { Content } from '../wire/content.js';
import type { RawHeaders } from '../wire/headers.js';
import type { ReplyHead } from '../wire/http.js';
import type { EarlyEnding } from './endings.js';
import type { Edited, JsonEdit } from './json-edits.js';

/** When a fault acts: before the upstream sees the request, once it has replied, or after the head. */
export type Stage = 'request' | 'response' | 'body';

export interface Reply {
  head: ReplyHead;
  body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

/** The upstream's own reply. */
export interface RealReply extends Reply {
  /** The reply is a stream of messages or an upgraded connection, so it may never end. */
  isStream: boolean;
  isBodyless: boolean;
  /**
   * Returns the whole body if it has at most this many bytes. What it reads can still be read from
   * `body`.
   */
  wholeWithin(bytes: number): Promise<Buffer | undefined>;
  /**
   * Reads ahead, and says whether the body ended. It gives up after the timeout, or when
   * `keepsReading` rejects the chunks so far. What it reads can still be read from `body`.
   */
  endsWithin(timeoutMs: number, keepsReading: (chunks: Buffer[]) => boolean): Promise<boolean>;
  /** Waits for the whole body, and returns it decompressed and parsed. */
  content(): Promise<Content>;
}

/** The error that a rule asks for. `status` is used over HTTP, and `code` in JSON-RPC. */
export interface ErrorWanted {
  status: number;
  code: number | undefined;
  message: string;
}

/**
 * Everything that a fault can do to an exchange. A fault never touches a socket or a file itself.
 */
export interface ExchangeContext {
  /** Forwards the request and returns the upstream's reply. Later calls return the same reply. */
  real(): Promise<RealReply>;
  /** Waits for the whole of the upstream's reply, and returns an edited copy of its JSON. */
  editedReply(edit: JsonEdit): Promise<Edited>;
  /**
   * Records the fault and tags the exchange. Call it before changing anything. `ending` goes on the
   * `response` line.
   */
  fire(ending?: RecordOf<'response'>['ending']): void;
  /** Fires, then waits until the hold is released. */
  gate(): Promise<unknown>;
  /** Fires, then waits until the client leaves or the rule is disarmed. */
  hang(): Promise<never>;
  /** Fires, then waits this long, or until the rule is disarmed. */
  delay(ms: number): Promise<void>;
  /**
   * Fires, and returns a sleep function for pacing the body. A sleep returns false once the rule is
   * disarmed.
   */
  slow(): (ms: number) => Promise<boolean>;
  /** Passes the request's body through `change` as it is forwarded. Skips the fault if there is none. */
  changeUpload(change: (body: Reply['body']) => AsyncIterable<Buffer>): void;
  /** Skips the fault on stdio, giving this setting as the reason. */
  requireHttp(setting: string): void;
  isDisarmed(): boolean;
  requestHeaders: RawHeaders;
  /** Builds an error body in the format of the upstream's profile. */
  errorBody(wanted: ErrorWanted): unknown;
  /** Over HTTP, the body that gives a JSON-RPC request this error. Undefined for any other request. */
  rpcErrorBody(code: number, message: string): string | undefined;
  /** A random number from 0 up to 1. The same seed gives the same number for this firing. */
  chance: number;
}

/** A message to send: the original, a duplicate of it, an edited version, or an extra one. */
export type Outgoing =
  | { kind: 'original' }
  | { kind: 'copy' }
  | { kind: 'changed'; payload: Buffer }
  | { kind: 'new'; payload: Buffer };

/** What the engine does instead of simply forwarding a message. */
export interface MessagePlan {
  /**
   * Wait before sending: a number of milliseconds, or until released. 'stall' also holds back
   * heartbeats.
   */
  wait?: number | 'gate' | 'stall';
  send: Outgoing[];
  /** The SSE event name of the message that is changed or new. */
  event?: string;
  /** Send a heartbeat this often during the wait. */
  heartbeatMs?: number;
  /** A message to send as that heartbeat, in place of the stream's own kind. */
  heartbeatMessage?: Buffer;
  /** End the stream in this way after sending. */
  cut?: EarlyEnding;
}

/**
 * Throw this before firing to let the traffic pass untouched. A `fault.skipped` line records the
 * reason.
 */
export class CannotApply extends Error {}

/** Thrown by a fault, or by the body of its reply, to break the client's connection. */
export class BreakConnection extends Error {
  constructor(readonly how: 'close' | 'reset' = 'close') {
    super();
  }
}

interface Behaviour<Rule> {
  /** The stages that it can act at; the first is the default. */
  stages?: Stage[];
  /** The fault holds a message back, so a rule may set `overtake` to let later messages pass it. */
  canBeOvertaken?: boolean;
  /** Finds settings that cannot go together, or with the rule's `match`. */
  check?: (rule: Rule) => Iterable<Problem>;
  /** Whether the fault reads the request's JSON, which must then arrive before it fires. */
  readsRequest?: (rule: Rule) => boolean;
  onExchange?: (rule: Rule, context: ExchangeContext) => Promise<Reply>;
  onMessage?: (rule: Rule, message: Content, chance: number) => MessagePlan;
}

/** An action, bound to one rule's settings. */
export interface BoundAction {
  /** A fault at the `body` stage starts once the upstream has replied, so this is `response` for it. */
  stage: Exclude<Stage, 'body'>;
  readsRequest: boolean;
  onExchange?: (context: ExchangeContext) => Promise<Reply>;
  onMessage?: (message: Content, chance: number) => MessagePlan;
}

type RuleShape<Name extends string, Settings extends z.ZodRawShape> = typeof ruleFields & {
  action: z.ZodLiteral<Name>;
} & Settings;

export interface Action<Name extends string, Settings extends z.ZodRawShape> {
  name: Name;
  schema: z.ZodObject<RuleShape<Name, Settings>, z.core.$strict>;
  stages: Stage[];
  canBeOvertaken: boolean;
  actsOnMessages: boolean;
  check(rule: object): Iterable<Problem>;
  bind(rule: { stage?: Stage }): BoundAction;
}

export const EITHER_STAGE: Stage[] = ['request', 'response'];

export function defineAction<Name extends string, Settings extends z.ZodRawShape>(
  name: Name,
  settings: Settings,
  behaviour: Behaviour<z.output<Action<Name, Settings>['schema']>>,
): Action<Name, Settings> {
  const { onExchange, onMessage, canBeOvertaken = false } = behaviour;
  const stages = behaviour.stages ?? (onExchange ? ['response'] : []);
  const shape: RuleShape<Name, Settings> = { ...ruleFields, action: z.literal(name), ...settings };
  const schema = z.strictObject(shape) as unknown as Action<Name, Settings>['schema'];
  return {
    name,
    schema,
    stages,
    canBeOvertaken,
    actsOnMessages: onMessage !== undefined,
    check(definition) {
      const { data: rule } = schema.safeParse(definition);
      return (rule && behaviour.check?.(rule)) ?? [];
    },
    bind(definition) {
      const rule = schema.parse(definition);
      return {
        stage: (definition.stage ?? stages[0]) === 'request' ? 'request' : 'response',
        readsRequest: behaviour.readsRequest?.(rule) ?? false,
        onExchange: onExchange && ((context) => onExchange(rule, context)),
        onMessage: onMessage && ((message, chance) => onMessage(rule, message, chance)),
      };
    },
  };
}
