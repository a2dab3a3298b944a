import type { RuleInput } from '../../rules/schema.js';
import type { EventTarget, Reply, StepTarget, Target, Usage } from '../targets.js';

type WithoutId<Rule> = Rule extends unknown ? Omit<Rule, 'id'> : never;

/** An action and its settings. The planner adds `match`, `skip` and a default of `times: 1`. */
export type RuleSettings = WithoutId<RuleInput>;

/** What the client experiences. The usual fix for a bug often depends on it. */
export type Category =
  | 'error-reply'
  | 'broken-connection'
  | 'no-reply'
  | 'broken-body'
  | 'short-body'
  | 'silent-body'
  | 'heartbeats'
  | 'error-event'
  | 'changed-content';

/** The settings that every fault may need. */
export interface PlanContext {
  patienceMs: number;
  /** More requests than this in one attempt count as a retry storm. */
  stormThreshold: number;
}

/** A step that is about to get its faults. */
export interface StepSite extends Usage<StepTarget>, PlanContext {
  /** It stands for all the steps of its kind. `sites.ts` says what a kind is. */
  isRepresentative: boolean;
  /** The client sends it only after another fault. */
  isRecovery: boolean;
}

/** An event that is about to get its faults, and its place in its stream. */
export interface EventSite extends Usage<EventTarget>, PlanContext {
  /** The request that opened the stream, and its reply, if the attempt saw them. */
  step?: StepTarget;
  reply?: Reply;
  /** The stream has no end of its own, like a subscription or stdio. */
  isEndless: boolean;
  isFirst: boolean;
  /** It is the event that carries most of the stream's content. */
  isMain: boolean;
  /** It carries content or marks the end, so a stream that stops here tests different client code. */
  isTurningPoint: boolean;
}

interface FaultOn<T extends Target, Site> {
  on: T['type'];
  /** Heads the fault's column in the report, and is part of its rule's and its scenario's ID. */
  name: string;
  category: Category;
  /** Says what happens to a request such as "GET /items", or to a stream at one of its events. */
  describe(subject: string, event: string): string;
  /** Narrows the targets that get this fault. By default, all steps or all events do. */
  appliesTo?(site: Site): boolean;
  rule(site: Site): RuleSettings;
  /** From 0 to 100. Lower numbers run first, so give one to a fault that often finds bugs. */
  priority(site: Site): number;
  /** Whether no client could tell the fault from a real answer. It is then not blamed for believing it. */
  looksLikeValidReply?(site: Site): boolean;
  /** A connection that stays intact cannot cause this fault, so it needs `--faults all`. */
  impossibleOnIntactConnection?: boolean;
}

/** A fault on a request or on its reply. */
export interface StepFault extends FaultOn<StepTarget, StepSite> {
  /** JSON-RPC calls share one transport, so most faults go to one call of each kind. This goes to all. */
  onEveryRpcCall?: boolean;
  /** When a step has several requests, the second and the last get this fault too. */
  alsoOnLaterRequests?: boolean;
  /** The client's retry of a step gets this fault too. */
  alsoOnRetry?: boolean;
  /** If the client repeats the request after this fault, the next depth tests that retry. */
  provokesRetry?: boolean;
  /**
   * The single fault that this one fires many times, as `errors` does for `error`. This one is tried
   * only if the client retried after the single fault.
   */
  repeats?: StepFault;
}

/** A fault on one message of a stream. */
export type EventFault = FaultOn<EventTarget, EventSite>;

export type Fault = StepFault | EventFault;

/** For a fault that keeps firing. It stops eventually, so that endless retries cannot fill the capture. */
export function manyTimes({ stormThreshold }: PlanContext): number {
  return 2 * stormThreshold;
}
