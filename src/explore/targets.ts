import { isKnownWrite, isUnsafeMethod } from '../model/apis.js';
import { traitsOf } from '../model/labels.js';
import type { Match } from '../model/match.js';
import type { RecordOf } from '../model/records.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { foldPath } from '../profiles/http/fold-path.js';
import type { Tally } from '../verdicts/tally.js';
import { splitTarget } from '../wire/http.js';

/** All the requests with one label, or else with one method and path. */
export interface StepTarget {
  type: 'step';
  name: string;
  match: Pick<Match, 'label' | 'method' | 'path'>;
  /** Sending it twice may do the work twice, as with a POST. */
  isWrite: boolean;
  /** It changes something upstream, even if it is safe to repeat, as a PUT is. */
  hasSideEffects: boolean;
  isStdio: boolean;
}

/** All the messages of one kind or type on one stream. */
export interface EventTarget {
  type: 'event';
  name: string;
  match: Match;
  stream: string;
  /** The profile recognises this event, so the client probably depends on it. */
  hasKind: boolean;
}

/** Something in the client's traffic that can be given a fault. */
export type Target = StepTarget | EventTarget;

/** How the client used one target in an attempt. */
export interface Usage<T extends Target = Target> {
  target: T;
  count: number;
  /** Counts the writes of a step that reached the upstream. Events have none. */
  tally?: Tally;
  hasJsonReply?: boolean;
  /** The count was the same in every fault-free run. Only the baseline sets this. */
  hasSteadyCount?: boolean;
}

export const isStep = (usage: Usage): usage is Usage<StepTarget> => usage.target.type === 'step';
export const isEvent = (usage: Usage): usage is Usage<EventTarget> => usage.target.type === 'event';

/** Compares by code unit, so that the order is the same in every locale. */
export function byTargetName(left: { target: Target }, right: { target: Target }): number {
  return left.target.name < right.target.name ? -1 : Number(left.target.name > right.target.name);
}

const READS = /^(GET|HEAD|OPTIONS)$/;

export function stepOf(request: RecordOf<'request'>, vocabulary: Vocabulary): StepTarget {
  const { label, method, url, transport } = request;
  const isStdio = transport !== undefined;
  const traits = traitsOf(vocabulary, label);
  const path = isStdio ? undefined : foldPath(splitTarget(url).path);
  // A request that the profile marks as background is safe to send any number of times.
  const mayRepeat = label !== undefined && traits.background === true;
  const isWrite =
    isKnownWrite(vocabulary, request) ?? (isStdio ? label !== undefined : isUnsafeMethod(method));
  return {
    type: 'step',
    name: label ?? [method, path].filter(Boolean).join(' '),
    match: label === undefined ? { method, ...(path && { path }) } : { label },
    isWrite: !mayRepeat && isWrite,
    hasSideEffects: isStdio ? !traits.background : !READS.test(method),
    isStdio,
  };
}

export function eventOf({ kind, event, label, path, direction }: RecordOf<'message'>): EventTarget {
  const folded = path && foldPath(path);
  const stream = label ?? folded ?? 'stdio';
  const type = kind ?? event;
  const isSent = direction === 'to-upstream';
  return {
    type: 'event',
    name: `${type ?? 'a message'} ${isSent ? 'sent on' : 'on'} ${stream}`,
    match: {
      ...(label === undefined ? folded && { path: folded } : { label }),
      ...(type === undefined ? { message: {} } : { event: type }),
      ...(isSent && { direction }),
    },
    stream,
    hasKind: kind !== undefined,
  };
}
