import { isObject, type JsonObject } from '../model/json.js';
import type { CaptureLine } from '../model/records.js';
import { fieldText } from '../wire/json-text.js';
import { BODY_FIELDS } from './line-text.js';

/** Matches every JSON escape, and captures the code of those that `escapeUnsafe` adds to a line. */
const JOURNAL_ESCAPE = /\\(?:u(007f|00[89][\da-f]|202[89])|.)/gi;

/** The text of a JSON body, taken from the line because the parsed record has lost its spelling. */
function bodySource(line: string, field: string, record: JsonObject): string {
  const body = record[field];
  const plain = JSON.stringify(body);
  const isComposite = isObject(body) || Array.isArray(body);
  if (isComposite && line.endsWith(`,"${field}":${plain}}`)) return plain;
  const source = fieldText(line, field) ?? plain;
  // If the length is what was sent, any escapes are the sender's own.
  if (field === 'body' && Buffer.byteLength(source) === record['bytes']) return source;
  return source.replace(JOURNAL_ESCAPE, (escape, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : escape,
  );
}

/**
 * Returns a line's JSON bodies as the text that was sent, in fields to assign over the record's
 * own.
 */
export function bodiesAsSent(
  record: CaptureLine & JsonObject,
  line: string,
  change = (json: string): string => json,
): JsonObject {
  const fields: JsonObject = {};
  for (const field of BODY_FIELDS) {
    if (record[`${field}Encoding`] !== 'json') continue;
    fields[field] = change(bodySource(line, field, record));
    fields[`${field}Encoding`] = 'text';
  }
  return fields;
}
