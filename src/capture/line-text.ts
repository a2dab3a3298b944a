// Turns an entry into the bytes of its line in the capture.
import type { Entry, EntryOf } from '../model/records.js';
import { unicodeEscape } from '../model/text.js';
import { VerbatimJson } from '../redaction/bodies.js';
import { parseOnDemand } from './lazy-fields.js';

/**
 * These are legal in JSON, but some tools treat them as line breaks, and terminals as control
 * codes.
 */
const UNSAFE_CHARACTERS = /[\u007f-\u009f\u2028\u2029]/g;

export const escapeUnsafe = (json: string): string =>
  json.replace(UNSAFE_CHARACTERS, unicodeEscape);

export function toFileBytes(lines: string): Buffer {
  // Most lines are plain ASCII. Checking for that is much faster than searching and encoding them.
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
