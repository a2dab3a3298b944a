import { isObject, type JsonObject } from '../model/json.js';
import type { CaptureLine } from '../model/records.js';
import { fieldText } from '../wire/json-text.js';
import { BODY_FIELDS } from './line-text.js';

/** The escapes that the journal itself puts in a line. */
const JOURNAL_ESCAPE = /\\(?:u(007f|00[89][\da-f]|202[89])|.)/gi;

function bodySource(line: string, field: string, record: JsonObject): string {
  const body = record[field];
  const plain = JSON.stringify(body);
  const isComposite = isObject(body) || Array.isArray(body);
  if (isComposite && line.endsWith(`,"${field}":${plain}}`)) return plain;
  const source = fieldText(line, field) ?? plain;
  if (field === 'body' && Buffer.byteLength(source) === record['bytes']) return source;
  return source.replace(JOURNAL_ESCAPE, (escape, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : escape,
  );
}

/** A line's JSON bodies as the text that their senders wrote, as fields to put over its record's. */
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
