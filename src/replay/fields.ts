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
/** A WebSocket's key is no ID: it is new at each handshake, and its answer is worked out anew. */
const ID_HEADER = /(?<!^sec-websocket)-(id|key)$/;
/** These choose between a whole reply, a part of it and none, so they count as a body does. */
const SELECTING = ['range', 'if-range', 'if-none-match', 'if-modified-since', 'last-event-id'];
const EXACT_DIGITS = 15;

/** One value in a request or message. */
export interface Field {
  /** The name nearest to it. */
  name: string;
  /** A text's own characters, or the source of anything else. */
  value: string;
  isText: boolean;
  /** It may show an ID, and plays no other part in matching. */
  isLoose: boolean;
  /** A JSON message's own `id`, which its answer repeats. */
  isCallId?: boolean;
}

/** By their place, so that the order of keys and the spacing play no part. */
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
  isLoose: (name: string) => boolean,
): void {
  const counts = new Map<string, number>();
  for (const [name, value] of plainPairs(text)) {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    fields.set(`${where} ${count} ${name}`, { name, value, isText: true, isLoose: isLoose(name) });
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
        isLoose: names.some(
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
    fields.set('body', { name: '', value, isText: true, isLoose: false });
  }
  return fields;
}

export function fieldsOfRequest(
  { url, headers, body }: { url: string; headers: RawHeaders; body: string },
  ignored: ReadonlySet<string>,
): Fields {
  const fields = fieldsOfBody(body, ignored, headerValue(headers, 'content-type'));
  const { path, query } = splitTarget(url);
  fields.set('path', { name: '', value: plainPath(path), isText: true, isLoose: true });
  addPairs(fields, 'query', query, () => true);
  for (const [header, value] of headerPairs(headers)) {
    const name = header.toLowerCase();
    const isSelecting = SELECTING.includes(name) && !ignored.has(name);
    if (isSelecting || ID_HEADER.test(name))
      fields.set(`header ${name}`, { name, value, isText: true, isLoose: !isSelecting });
  }
  return fields;
}

/** The name of a header by which two requests ask for different replies. */
export function unlikeHeader(one: Fields, other: Fields): string | undefined {
  return SELECTING.find((name) => {
    const [left, right] = [one.get(`header ${name}`), other.get(`header ${name}`)];
    return left?.value !== right?.value && !(left ?? right)?.isLoose;
  });
}

/** The same for any two bodies whose fields `spell` the same. */
export function digest(fields: Fields, spell: (field: Field) => string): string {
  const spelt = [...fields]
    .filter(([, { isLoose }]) => !isLoose)
    .map(([place, field]) => JSON.stringify([place, spell(field)]));
  return spelt.length === 0
    ? ''
    : createHash('sha256').update(spelt.sort().join()).digest('base64');
}

export function sourceOf({ value, isText }: Field): string {
  return isText ? JSON.stringify(value) : value;
}
