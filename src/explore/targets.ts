import { traitsOf } from '../model/labels.js';
import type { Match } from '../model/match.js';
import type { RecordOf } from '../model/records.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { REDACTED } from '../redaction/names.js';
import { splitTarget } from '../wire/http.js';

/** Requests that are one step of the client. */
export interface StepTarget {
  sort: 'step';
  name: string;
  match: Pick<Match, 'label' | 'method' | 'path'>;
  /** Sending it twice may do it twice. */
  isWrite: boolean;
  /** It makes the upstream do something, so its reply can be lost after the fact. */
  acts: boolean;
  isStdio: boolean;
}

/** Messages of one kind or type, on one stream. */
export interface EventTarget {
  sort: 'event';
  name: string;
  match: Match;
  stream: string;
  /** Its profile gave it a kind, so the client likely depends on it. */
  hasKind: boolean;
}

export type Target = StepTarget | EventTarget;

const READS = /^(GET|HEAD|OPTIONS)$/;
const UNSAFE_TO_REPEAT = /^(POST|PATCH)$/;

/** Numbers, UUIDs, hashes, and IDs with a prefix such as `ch_1`; but not `v2` or `oauth2`. */
function namesOneRecord(segment: string): boolean {
  if (segment.includes(REDACTED) || segment.includes('*')) return true;
  if (!/\d/.test(segment)) return /^[a-z]+_\w{16,}$/i.test(segment);
  return (
    /^\d|[-_.:].*\d/.test(segment) ||
    segment.length >= 10 ||
    /^[\da-f]{6,}$|^(?!v)[a-z]\d+$/i.test(segment)
  );
}

export function foldPath(path: string): string {
  return path.replace(/[^/]+/g, (segment) => (namesOneRecord(segment) ? '*' : segment));
}

export function stepOf(request: RecordOf<'request'>, vocabulary: Vocabulary): StepTarget {
  const { label, method, url, transport } = request;
  const isStdio = transport !== undefined;
  const traits = traitsOf(vocabulary, label);
  const path = isStdio ? undefined : foldPath(splitTarget(url).path);
  // What a profile calls background may be sent as often as the client likes.
  const mayRepeat = label !== undefined && traits.background === true;
  return {
    sort: 'step',
    name: label ?? [method, path].filter(Boolean).join(' '),
    match: label === undefined ? { method, ...(path && { path }) } : { label },
    isWrite: !mayRepeat && (isStdio ? label !== undefined : UNSAFE_TO_REPEAT.test(method)),
    acts: isStdio ? !traits.background : !READS.test(method),
    isStdio,
  };
}

export function eventOf({ kind, event, label, path, direction }: RecordOf<'message'>): EventTarget {
  const folded = path && foldPath(path);
  const stream = label ?? folded ?? 'stdio';
  const type = kind ?? event;
  const isSent = direction === 'to-upstream';
  return {
    sort: 'event',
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
