/**
 * Flattens a request or message into its values, so that two can be compared one value at a time.
 */
import { createHash } from 'node:crypto';
import { bodyJson } from '../capture/line-text.js';
import { parseJson } from '../model/json.js';
import type { StoredBody } from '../model/records.js';
import { headerPairs, headerValue, type RawHeaders } from '../wire/headers.js';
import { splitTarget } from '../wire/http.js';
import { eachToken } from '../wire/json-text.js';
import { plainPairs, plainPath } from './url-text.js';

const FORM = /^application\/x-www-form-urlencoded/i;
const BOUNDARY = /^multipart\/.*\bboundary="?([^";]+)/i;
/**
 * Headers that may hold an ID. `Sec-WebSocket-Key` is left out, since each handshake is answered
 * afresh.
 */
const ID_HEADER = /(?<!^sec-websocket)-(id|key)$/;
/**
 * These headers choose between a whole reply, a part of it and none, so they are compared like a
 * body.
 */
const SELECTING_HEADERS = [
  'range',
  'if-range',
  'if-none-match',
  'if-modified-since',
  'if-match',
  'if-unmodified-since',
  'last-event-id',
];
/** A number with more digits than this may be rounded by parsing, so it is compared as text. */
const EXACT_DIGITS = 15;

/** One value in a request or message. */
export interface Field {
  /** The nearest key, parameter name or header name. */
  name: string;
  /** A string's value, or the JSON source of any other value. */
  value: string;
  isText: boolean;
  /** The field is used to pair IDs, but a difference in it does not count against a match. */
  isIgnored: boolean;
  /** The top-level `id` of a call, as in JSON-RPC, which the answer repeats. */
  isCallId?: boolean;
}

/** Fields by their path, so that key order and spacing do not affect a comparison. */
export type Fields = Map<string, Field>;

export function textOf({ body, bodyEncoding }: StoredBody): string {
  if (typeof body === 'string' && bodyEncoding !== 'json') return body;
  return body === undefined ? '' : bodyJson(body);
}

export function isCallId(path: (string | number)[]): boolean {
  const depth = typeof path[0] === 'number' ? 2 : 1;
  return path.length === depth && path.at(-1) === 'id';
}

function addPairs(
  fields: Fields,
  where: string,
  text: string,
  isIgnored: (name: string) => boolean,
): void {
  const counts = new Map<string, number>();
  for (const [name, value] of plainPairs(text)) {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    fields.set(`${where} ${count} ${name}`, {
      name,
      value,
      isText: true,
      isIgnored: isIgnored(name),
    });
  }
}

export function fieldsOfBody(text: string, ignored: ReadonlySet<string>, contentType = ''): Fields {
  const fields: Fields = new Map();
  if (parseJson(text) !== undefined) {
    eachToken(text, ({ path, source, value }) => {
      const names = path.filter((step) => typeof step === 'string');
      const isText = typeof value === 'string';
      const isExact = typeof value === 'number' && source.length <= EXACT_DIGITS;
      fields.set(JSON.stringify(path), {
        name: names.at(-1) ?? '',
        value: isText || isExact ? String(value) : source,
        isText,
        isIgnored: names.some(
          (name, at) => ignored.has(name) || ignored.has(names.slice(0, at + 1).join('.')),
        ),
        isCallId: value !== undefined && isCallId(path),
      });
    });
  } else if (FORM.test(contentType)) {
    addPairs(fields, 'form', text, (name) => ignored.has(name));
  } else if (text !== '') {
    const boundary = BOUNDARY.exec(contentType)?.[1];
    const value = boundary ? text.replaceAll(boundary, '') : text;
    fields.set('body', { name: '', value, isText: true, isIgnored: false });
  }
  return fields;
}

export function fieldsOfRequest(
  { url, headers, body }: { url: string; headers: RawHeaders; body: string },
  ignored: ReadonlySet<string>,
): Fields {
  const fields = fieldsOfBody(body, ignored, headerValue(headers, 'content-type'));
  const { path, query } = splitTarget(url);
  fields.set('path', { name: '', value: plainPath(path), isText: true, isIgnored: true });
  addPairs(fields, 'query', query, () => true);
  for (const [header, value] of headerPairs(headers)) {
    const name = header.toLowerCase();
    const isSelecting = SELECTING_HEADERS.includes(name) && !ignored.has(name);
    if (isSelecting || ID_HEADER.test(name))
      fields.set(`header ${name}`, { name, value, isText: true, isIgnored: !isSelecting });
  }
  return fields;
}

/** The first header, such as `Range`, in which two requests ask for different replies. */
export function differingHeader(one: Fields, other: Fields): string | undefined {
  return SELECTING_HEADERS.find((name) => {
    const [left, right] = [one.get(`header ${name}`), other.get(`header ${name}`)];
    return left?.value !== right?.value && !(left ?? right)?.isIgnored;
  });
}

/**
 * A hash that is equal for two bodies when `format` gives the same text for each compared field.
 */
export function digest(fields: Fields, format: (field: Field) => string): string {
  const formatted = [...fields]
    .filter(([, { isIgnored }]) => !isIgnored)
    .map(([place, field]) => JSON.stringify([place, format(field)]));
  return formatted.length === 0
    ? ''
    : createHash('sha256').update(formatted.sort().join()).digest('base64');
}

export function sourceOf({ value, isText }: Field): string {
  return isText ? JSON.stringify(value) : value;
}
