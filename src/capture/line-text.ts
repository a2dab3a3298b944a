// From an entry to the bytes of its line.
import type { Entry, EntryOf } from '../model/records.js';
import { unicodeEscape } from '../model/text.js';
import { VerbatimJson } from '../redaction/bodies.js';
import { parseOnDemand } from './lazy-fields.js';

/** Legal in JSON, but some tools count them as line breaks and terminals obey them. */
const UNSAFE_CHARACTERS = /[\u007f-\u009f\u2028\u2029]/g;

export const escapeUnsafe = (json: string): string =>
  json.replace(UNSAFE_CHARACTERS, unicodeEscape);

export function toFileBytes(lines: string): Buffer {
  // Plain ASCII, as most lines are, is told and copied far faster than it can be searched and encoded.
  if (Buffer.byteLength(lines) === lines.length && !lines.includes('\x7f'))
    return Buffer.from(lines, 'latin1');
  return Buffer.from(escapeUnsafe(lines));
}

export const BODY_FIELDS = ['body', 'requestBody'] as const;
type Bodies = Pick<EntryOf<'response'>, 'body' | 'requestBody'>;

export const bodyJson = (body: unknown): string =>
  body instanceof VerbatimJson ? body.text : JSON.stringify(body);

/** An entry's fields as JSON, without the braces. Bodies come last, spelled as they were sent. */
export function fieldsJson(entry: Entry & Bodies): string {
  const field = BODY_FIELDS.find((name) => entry[name] !== undefined);
  if (!field) return JSON.stringify(entry).slice(1, -1);
  const body = entry[field];
  entry[field] = undefined;
  const others = fieldsJson(entry);
  // The entry goes on to the journal's listeners, which expect a plain value.
  if (body instanceof VerbatimJson) parseOnDemand(entry, field, body.text);
  else entry[field] = body;
  return `${others},"${field}":${bodyJson(body)}`;
}
