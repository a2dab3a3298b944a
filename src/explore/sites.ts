// Works out the part that each step and event plays in the traffic. The faults use that to choose
// the few places where they can teach something new.
import type { EventSite, PlanContext, StepSite } from './faults/fault.js';
import {
  byTargetName,
  isEvent,
  isStep,
  type EventTarget,
  type StepTarget,
  type Usage,
} from './targets.js';

/** The kinds of event that a profile gives to a reply's content and to its end. */
const CONTENT_KINDS = new Set<string | undefined>(['text', 'tool-call']);
const END_KINDS = new Set<string | undefined>(['finish', 'done']);

/** A client most likely handles two steps of the same kind with the same code. */
function kindOf({ target, reply }: Usage<StepTarget>): string {
  const body = reply?.events ? 'stream' : reply?.bytes ? 'plain' : 'none';
  return JSON.stringify([target.match.upstream, target.api?.id, body]);
}

/**
 * Chooses one step of each kind to get the slow faults: the last write, or else the last step. A
 * client's earlier requests tend to be set-up, which matters less.
 */
export function stepSites(usages: Usage[], context: PlanContext, isRecovery: boolean): StepSite[] {
  const steps = usages.filter(isStep);
  const eligible = steps.filter(({ target, isOccasional }) => !target.isUpkeep && !isOccasional);
  const writes = eligible.filter(({ target }) => target.isWrite);
  const representatives = new Map([...eligible, ...writes].map((step) => [kindOf(step), step]));
  return steps.map((step) => ({
    ...step,
    ...context,
    isRecovery,
    isRepresentative: representatives.get(kindOf(step)) === step,
  }));
}

/**
 * Chooses the event that best represents a stream. It prefers text and tool calls, then any other
 * event that the profile knows, and then the most frequent one.
 */
function mainEventOf(events: Usage<EventTarget>[]): Usage<EventTarget> | undefined {
  const rank = ({ target: { kind } }: Usage<EventTarget>): number =>
    CONTENT_KINDS.has(kind) ? 2 : Number(kind !== undefined && !END_KINDS.has(kind));
  return events.toSorted((a, b) => rank(b) - rank(a) || b.count - a.count || byTargetName(a, b))[0];
}

export function eventSites(usages: Usage[], context: PlanContext): EventSite[] {
  const events = usages.filter(isEvent);
  const steps = stepSites(usages, context, false);
  return events.flatMap((event) => {
    const { name, stream, kind } = event.target;
    const opener = steps.find(({ target }) => target.name === stream);
    // The replies to JSON-RPC calls are all read by the same code.
    if (opener?.target.isRpc && !opener.target.isUpkeep && !opener.isRepresentative) return [];
    const { target: step, reply } = opener ?? {};
    const siblings = events.filter(({ target }) => target.stream === stream);
    const isMain = event === mainEventOf(siblings);
    return {
      ...event,
      ...context,
      step,
      reply,
      isEndless: !reply?.hasEnded && !reply?.hasFinalMarker,
      isFirst: event === siblings[0],
      isMain,
      isTurningPoint:
        isMain || CONTENT_KINDS.has(kind) || END_KINDS.has(kind) || name === reply?.lastEvent,
    };
  });
}

/**
 * Whether the client probably ignores an event, such as `plugin.added`. That is assumed of an event
 * on a subscription that names no session and that the profile does not know, if it knows others.
 */
export function isProbablyIgnored({ target, isEndless }: EventSite, all: EventSite[]): boolean {
  const isKnown = (other: EventSite): boolean =>
    other.target.stream === target.stream && other.target.kind !== undefined;
  return isEndless && target.kind === undefined && !target.hasSession && all.some(isKnown);
}
