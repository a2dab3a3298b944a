// Reads from a capture's lines what the `http` profile knew of the API behind a request.
import type { RecordOf } from './records.js';
import type { ApiTraits, Vocabulary } from './vocabulary.js';

/**
 * The kinds that the profile gives to the messages of a reply's stream. `finish` says that the
 * answer is complete, as a chunk with a `finish_reason` does. `done` only closes the stream, as
 * `[DONE]` does.
 */
export type MessageKind = 'text' | 'tool-call' | 'finish' | 'done' | 'error' | 'heartbeat';

type Request = Pick<RecordOf<'request'>, 'facts'>;

/** Of HTTP's usual methods, these are the ones that are not idempotent. */
export function isUnsafeMethod(method: string): boolean {
  return method === 'POST' || method === 'PATCH';
}

/** Undefined for plain HTTP, and under a profile that knows no APIs. */
export function apiOf({ apis }: Vocabulary, { facts }: Request): ApiTraits | undefined {
  return apis?.find(({ id }) => id === facts?.['api']);
}

/** Whether sending the request twice may do the work twice. Undefined if the profile does not say. */
export function isKnownWrite({ apis }: Vocabulary, { facts }: Request): boolean | undefined {
  const write = apis && facts?.['write'];
  return typeof write === 'boolean' ? write : undefined;
}

/** Whether a client can tell from a message of this kind that its stream was not cut short. */
export function isFinalMarker({ apis }: Vocabulary, kind: string | undefined): boolean {
  return apis !== undefined && (kind === 'finish' || kind === 'done');
}
