import { z } from 'zod';
import { ruleFields } from '../model/match.js';
import type { Content } from '../wire/content.js';
import type { RawHeaders } from '../wire/headers.js';
import type { ReplyHead } from '../wire/http.js';

export type Stage = 'request' | 'response';

export interface Reply {
  head: ReplyHead;
  body: AsyncIterable<Buffer> | Iterable<Buffer>;
}

export interface RealReply extends Reply {
  /** A stream of messages or an upgraded connection: it has no end to wait for. */
  isStream: boolean;
  isBodyless: boolean;
  /** Reads ahead, losing nothing. Gives the whole body if it has at most this many bytes. */
  wholeWithin(bytes: number): Promise<Buffer | undefined>;
  content(): Promise<Content>;
}

/** `status` is for HTTP, and `code` for JSON-RPC. */
export interface ErrorWanted {
  status: number;
  code: number | undefined;
  message: string;
}

/** All that a fault can do to an exchange. It touches no socket and no file. */
export interface ExchangeContext {
  /** Forwards the request, once however often it is called. */
  real(): Promise<RealReply>;
  /** Records the fault and tags the exchange. Call it before changing anything. */
  fire(): void;
  /** Fires, then waits for the driver's release. */
  gate(): Promise<unknown>;
  /** Fires, then waits until the client leaves or the rule is disarmed. */
  hang(): Promise<never>;
  /** Fires, then waits this long, or until the rule is disarmed. */
  delay(ms: number): Promise<void>;
  /** Fires, and gives a sleep for slowing the body. That says false once the rule is disarmed. */
  slow(): (ms: number) => Promise<boolean>;
  isDisarmed(): boolean;
  requestHeaders: RawHeaders;
  /** An error as this service would word it. */
  errorBody(wanted: ErrorWanted): unknown;
  /** This firing's seeded number, from 0 up to 1. */
  chance: number;
}

export type Outgoing =
  | { kind: 'original' }
  | { kind: 'copy' }
  | { kind: 'changed'; payload: Buffer }
  | { kind: 'new'; payload: Buffer };

/** What happens in one message's place. */
export interface MessagePlan {
  /** First wait: for milliseconds, for a release, or for a release with heartbeats stopped. */
  wait?: number | 'gate' | 'stall';
  send: Outgoing[];
  /** Then break the stream. */
  cut?: boolean;
}

/** Thrown before firing: the traffic passes untouched, and `fault.skipped` gives the reason. */
export class CannotApply extends Error {}

/** Thrown by a fault, or by the body of its reply, to break the client's connection. */
export class BreakConnection extends Error {}

interface Behaviour<Rule> {
  /** The stages that it can act at; the first is the default. */
  stages?: Stage[];
  /** It holds a message back, so `overtake` has a meaning. */
  canBeOvertaken?: boolean;
  onExchange?: (rule: Rule, context: ExchangeContext) => Promise<Reply>;
  onMessage?: (rule: Rule, message: Content, chance: number) => MessagePlan;
}

/** An action, bound to one rule's settings. */
export interface Fault {
  stage: Stage;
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
  bind(rule: { stage?: Stage }): Fault;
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
    bind(definition) {
      const rule = schema.parse(definition);
      return {
        stage: definition.stage ?? stages[0] ?? 'response',
        onExchange: onExchange && ((context) => onExchange(rule, context)),
        onMessage: onMessage && ((message, chance) => onMessage(rule, message, chance)),
      };
    },
  };
}
