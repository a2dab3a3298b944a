import type { RuleInput } from '../../rules/schema.js';
import type { EventTarget, StepTarget, Target, Usage } from '../targets.js';

type WithoutId<Rule> = Rule extends unknown ? Omit<Rule, 'id'> : never;

/** An action and its settings. The planner adds `match`, `skip` and a default of `times: 1`. */
export type RuleSettings = WithoutId<RuleInput>;

/** What the planner knows besides the target itself. */
export interface PlanContext {
  patienceMs: number;
  /** More requests than this in one attempt count as a retry storm. */
  stormThreshold: number;
  /** All the targets that are being planned together. */
  usages: Usage[];
}

interface FaultOn<T extends Target> {
  on: T['type'];
  /** Heads the fault's column in the report, and is part of its rule's and its scenario's ID. */
  name: string;
  /** Says what happens to a subject such as "GET /items" or "the event done on /feed". */
  describe(subject: string): string;
  /** Narrows the targets that get this fault. By default, all steps or all events do. */
  appliesTo?(usage: Usage<T>, context: PlanContext): boolean;
  rule(usage: Usage<T>, context: PlanContext): RuleSettings;
  /** From 0 to 100. Lower numbers run first, so give one to a fault that often finds bugs. */
  priority(usage: Usage<T>): number;
  /** The client cannot tell the fault from a real answer, so it is not blamed for believing it. */
  looksLikeValidReply?: boolean;
  /** A connection that stays intact cannot cause this fault, and its findings say so. */
  impossibleOnIntactConnection?: boolean;
}

/** A fault on a request or on its reply. */
export interface StepFault extends FaultOn<StepTarget> {
  /** When a step has several requests, the second and the last get this fault too. */
  alsoOnLaterRequests?: boolean;
  /** The client's retry of a step gets this fault too. */
  alsoOnRetry?: boolean;
  /** If the client repeats the request after this fault, the next depth tests that retry. */
  provokesRetry?: boolean;
}

/** A fault on one message of a stream. */
export type EventFault = FaultOn<EventTarget>;

export type Fault = StepFault | EventFault;
