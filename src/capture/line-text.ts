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

type Fields = Record<string, unknown>;
let lastMessage = { fields: {} as Fields, count: 0, json: '' };

/** Objects are compared by identity, which is enough because none is changed once it is recorded. */
function isLikeLastMessage(fields: Fields): boolean {
  let count = 0;
  for (const name in fields) {
    const value = fields[name];
    if (value !== lastMessage.fields[name]) return false;
    if (value !== undefined) count++;
  }
  return count === lastMessage.count;
}

/**
 * One delta of a stream differs from the last only in its size, its facts and its body. Reusing the
 * text of the other fields lets 15% more events pass.
 */
function messageJson(entry: EntryOf<'message'>): string {
  const { bytes, facts } = entry;
  entry.bytes = entry.facts = undefined;
  if (!isLikeLastMessage(entry)) {
    const count = Object.values(entry).filter((value) => value !== undefined).length;
    lastMessage = { fields: { ...entry }, count, json: JSON.stringify(entry).slice(1, -1) };
  }
  entry.bytes = bytes;
  entry.facts = facts;
  const factsJson = facts === undefined ? '' : `,"facts":${JSON.stringify(facts)}`;
  return `${lastMessage.json}${factsJson}${bytes === undefined ? '' : `,"bytes":${bytes}`}`;
}

/** An entry's fields as JSON, without the braces. Bodies come last, spelled as they were sent. */
export function fieldsJson(entry: Entry & Bodies): string {
  const field = BODY_FIELDS.find((name) => entry[name] !== undefined);
  if (!field)
    return entry.type === 'message' ? messageJson(entry) : JSON.stringify(entry).slice(1, -1);
  const body = entry[field];
  entry[field] = undefined;
  const others = fieldsJson(entry);
  // The entry goes on to the journal's listeners, which expect a plain value.
  if (body instanceof VerbatimJson) parseOnDemand(entry, field, body.text);
  else entry[field] = body;
  return `${others},"${field}":${bodyJson(body)}`;
}
