import { apiOf, isFinalMarker, isKnownWrite, isUnsafeMethod } from '../model/apis.js';
import { findLabel, traitsOf, vocabularyOf, withUpstream } from '../model/labels.js';
import type { Match } from '../model/match.js';
import type { RecordOf } from '../model/records.js';
import type { RunVocabulary } from '../model/upstreams.js';
import type { ApiTraits } from '../model/vocabulary.js';
import { foldPath } from '../profiles/http/fold-path.js';
import type { Tally } from '../verdicts/tally.js';
import { splitTarget } from '../wire/http.js';

/** All the requests with one label, or else with one method and path. */
export interface StepTarget {
  type: 'step';
  name: string;
  match: Pick<Match, 'upstream' | 'label' | 'method' | 'path'>;
  /** Sending it twice may do the work twice, as with a POST. */
  isWrite: boolean;
  /** It changes something upstream, even if it is safe to repeat, as a PUT is. */
  hasSideEffects: boolean;
  isStdio: boolean;
  /** It is JSON-RPC, over HTTP or stdio. */
  isRpc: boolean;
  /** It only keeps an API's session going, as a ping or a notification does. */
  isUpkeep: boolean;
  /** The API that the profile recognised it as, such as a model's chat API. */
  api?: ApiTraits;
}

/** All the messages of one kind or type on one stream. */
export interface EventTarget {
  type: 'event';
  name: string;
  match: Match;
  /** The name of the step whose reply carries it, or `stdio` for a notification. */
  stream: string;
  /** What the profile takes it for, such as `text`. The client probably depends on such an event. */
  kind?: string;
  /** It names a session, so it is about the client's own work. */
  hasSession: boolean;
}

/** Something in the client's traffic that can be given a fault. */
export type Target = StepTarget | EventTarget;

/** What the upstream's first successful reply to a step looked like. */
export interface Reply {
  isJson: boolean;
  isSse: boolean;
  /** The length of its body, once that has ended. */
  bytes: number;
  /** How many events it has carried. A reply with none is a plain body. */
  events: number;
  /** The target name of its latest event. */
  lastEvent?: string;
  /** One of its events says that the stream is complete, so a client can tell if that is missing. */
  hasFinalMarker: boolean;
  /** The upstream ended it. A subscription stays open until the client leaves. */
  hasEnded: boolean;
}

/** How the client used one target in an attempt. */
export interface Usage<T extends Target = Target> {
  target: T;
  count: number;
  /** Counts the writes of a step that reached the upstream. Events have none. */
  tally?: Tally;
  reply?: Reply;
  /** The client had two requests for the same URL open at once, so a second one need not be a retry. */
  hasOverlap?: boolean;
  /** Some fault-free runs did not use it. Only the baseline sets this. */
  isOccasional?: boolean;
  /** The count was the same in every fault-free run. Only the baseline sets this. */
  hasSteadyCount?: boolean;
}

export const isStep = (usage: Usage): usage is Usage<StepTarget> => usage.target.type === 'step';
export const isEvent = (usage: Usage): usage is Usage<EventTarget> => usage.target.type === 'event';

/** Whether it is an event that the profile knows, so that the client probably depends on it. */
export function isKnownEvent(target: Target): boolean {
  return target.type === 'event' && target.kind !== undefined;
}

/** The name of the step that a target is, or whose reply carries it. */
export function stepNameOf(target: Target): string {
  return target.type === 'step' ? target.name : target.stream;
}

/** Compares by code unit, so that the order is the same in every locale. */
export function byTargetName(left: { target: Target }, right: { target: Target }): number {
  return left.target.name < right.target.name ? -1 : Number(left.target.name > right.target.name);
}

const READS = /^(GET|HEAD|OPTIONS)$/;

export function stepOf(request: RecordOf<'request'>, run: RunVocabulary): StepTarget {
  const { label, method, url, transport, upstream, facts = {} } = request;
  const vocabulary = vocabularyOf(run, upstream);
  const isStdio = transport !== undefined;
  const traits = traitsOf(vocabulary, label);
  const path = isStdio ? undefined : foldPath(splitTarget(url).path);
  const api = apiOf(vocabulary, request);
  // A request that the profile marks as background is safe to send any number of times.
  const isBackground = label !== undefined && traits.background === true;
  const looksLikeWrite = isStdio ? label !== undefined : isUnsafeMethod(method);
  const isWrite = !isBackground && (isKnownWrite(vocabulary, request) ?? looksLikeWrite);
  const mayChangeState = isStdio ? !traits.background : !READS.test(method);
  return {
    type: 'step',
    name: withUpstream(run, upstream, label ?? [method, path].filter(Boolean).join(' ')),
    match: {
      ...(upstream !== undefined && { upstream }),
      ...(label === undefined ? { method, ...(path && { path }) } : { label }),
    },
    isWrite,
    // A known API uses POST for its reads too, so its method says nothing.
    hasSideEffects: api ? isWrite : mayChangeState,
    isStdio,
    isRpc: isStdio || api?.id === 'json-rpc' || api?.id === 'mcp',
    isUpkeep: api !== undefined && (isBackground || facts['oneWay'] === true),
    api,
  };
}

/** `step` is the request whose reply carries the message, if that was sent in the same attempt. */
export function eventOf(
  message: RecordOf<'message'>,
  run: RunVocabulary,
  step: StepTarget | undefined,
): EventTarget {
  const { kind, event, label, path, direction, upstream } = message;
  const folded = path && foldPath(path);
  const place = withUpstream(run, upstream, label ?? folded ?? 'stdio');
  const type = kind ?? event;
  const isSent = direction === 'to-upstream';
  return {
    type: 'event',
    name: `${type ?? 'a message'} ${isSent ? 'sent on' : 'on'} ${place}`,
    match: {
      ...(upstream !== undefined && { upstream }),
      ...(label === undefined ? folded && { path: folded } : { label }),
      ...(type === undefined ? { message: {} } : { event: type }),
      ...(isSent && { direction }),
    },
    stream: step?.name ?? place,
    kind,
    hasSession: message.session !== undefined,
  };
}

/** Heartbeats, and the client's own background notifications, get no faults. */
export function isUpkeepMessage(message: RecordOf<'message'>, run: RunVocabulary): boolean {
  const { kind, direction, event = '', upstream } = message;
  const traits = findLabel(vocabularyOf(run, upstream), event);
  return kind === 'heartbeat' || (direction === 'to-upstream' && traits?.background === true);
}

const FINAL_NAME =
  /(^|[._:/-])(done|end|ended|eof|stop|close|complete|completed|finish|finished|final|result)$/i;

/** Whether the profile knows this message to be the final marker of its stream. */
export function isKnownEnd({ kind, upstream }: RecordOf<'message'>, run: RunVocabulary): boolean {
  return isFinalMarker(vocabularyOf(run, upstream), kind);
}

/** In a stream that the profile does not know, only an event's name can show that it marks the end. */
export function isNamedLikeEnd({ event = '', eventName = '' }: RecordOf<'message'>): boolean {
  return FINAL_NAME.test(event) || FINAL_NAME.test(eventName);
}
