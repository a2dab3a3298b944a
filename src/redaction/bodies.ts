import type { StoredBody } from '../model/records.js';
import type { Content } from '../wire/content.js';
import { isJsonType } from '../wire/headers.js';
import { isForm, redactBytes, redactDocument } from './decoders.js';
import { learnJson, redactJson } from './json.js';
import { hasMark } from './marks.js';
import type { SecretScope } from './policy.js';
import { updateText } from '../wire/json-text.js';
import type { Secrets } from './secrets.js';
import { redactQuery } from './text.js';
import { maskUrls } from './urls.js';

/** A number of this many digits would lose some if its JSON were parsed and written again. */
const MANY_DIGITS = 16;
/** Escapes that could hide a name or a secret from a search of the raw text. */
const DISGUISE = /\\[u/]/;
const NUMBER = /[:,[]\s*(-?\d[\d.eE+-]*)(?=\s*[,\]}])/g;

function hasLongNumber(text: string): boolean {
  const isDigit = (at: number): boolean => text.charCodeAt(at) >= 48 && text.charCodeAt(at) <= 57;
  // Any such run covers one of these places.
  for (let at = MANY_DIGITS - 1; at < text.length; at += MANY_DIGITS) {
    if (!isDigit(at)) continue;
    let [start, end] = [at, at + 1];
    while (start > 0 && isDigit(start - 1)) start--;
    while (end < text.length && isDigit(end)) end++;
    if (end - start >= MANY_DIGITS) return true;
  }
  return false;
}

/** Whether JSON has a number, such as 1.10, that would be written again in another way. */
function hasOddNumber(text: string): boolean {
  for (const [, number] of text.matchAll(NUMBER))
    if (String(Number(number)) !== number) return true;
  return false;
}

function countQuotes(json: string): number {
  let count = 0;
  for (let at = json.indexOf('"'); at >= 0; at = json.indexOf('"', at + 1)) {
    let start = at;
    while (json[start - 1] === '\\') start--;
    if ((at - start) % 2 === 0) count++;
  }
  return count;
}

/** A repeated key hides its first value from the walk. */
function repeatsKey(text: string, json: unknown): boolean {
  const rewritten = JSON.stringify(json);
  return rewritten !== text && countQuotes(rewritten) !== countQuotes(text);
}

/** Whether JSON text plainly holds nothing to redact. Most does, and is spared the walk. */
function isHarmless(text: string, scope: SecretScope, secrets: Secrets): boolean {
  if (scope.carriesSecrets || scope.fields.size > 0 || hasMark(text, secrets.names)) return false;
  if (text.includes('\\') && DISGUISE.test(text)) return false;
  return maskUrls(text, secrets) === text && secrets.scrub(text) === text;
}

/** JSON that the journal copies into its line as it is spelt here. */
export class VerbatimJson {
  readonly text: string;

  constructor(text: string) {
    // In JSON a raw line break can only be spacing, and trimming also takes off a BOM.
    const hasBreak = text.includes('\n') || text.includes('\r');
    this.text = (hasBreak ? text.replace(/[\r\n]\s*/g, '') : text).trim();
  }

  toJSON(): unknown {
    return JSON.parse(this.text);
  }
}

export function learnBody(
  { text, json }: Content,
  scope: SecretScope,
  secrets: Secrets,
  contentType?: string,
): void {
  if (text === undefined) return;
  if (!scope.carriesSecrets && !hasMark(text, secrets.names)) return;
  if (json !== undefined) learnJson(json, scope, secrets);
  else if (isForm(contentType)) redactQuery(text, secrets, scope);
}

/** JSON in which nothing is redacted is stored as it was written, so that a replay has its bytes. */
function storeJson(
  content: Content,
  text: string,
  contentType: string | undefined,
  scope: SecretScope,
  secrets: Secrets,
): StoredBody {
  const isLong = hasLongNumber(text);
  if (!isHarmless(text, scope, secrets)) {
    const json = redactJson(content.json, scope, secrets);
    if (json !== content.json || repeatsKey(text, json)) {
      const keepsSpelling = isLong || hasOddNumber(text);
      const body = new VerbatimJson(keepsSpelling ? updateText(text, json) : JSON.stringify(json));
      return { body, bodyEncoding: 'json' };
    }
  }
  // Readers of a line's own JSON would round a long number.
  if (isLong) return { body: text, bodyEncoding: 'text' };
  const body = new VerbatimJson(text);
  // Under another type than JSON, the spacing may matter.
  return body.text === text || contentType === undefined || isJsonType(contentType)
    ? { body, bodyEncoding: 'json' }
    : { body: text, bodyEncoding: 'text' };
}

/** For a place in a line that no text is copied into. There, only text keeps a number's spelling. */
export function asPlainValue(stored: StoredBody): StoredBody {
  if (!(stored.body instanceof VerbatimJson)) return stored;
  const { text } = stored.body;
  return hasOddNumber(text)
    ? { body: text, bodyEncoding: 'text' }
    : { body: JSON.parse(text), bodyEncoding: 'json' };
}

/** A body in the form that `--bodies full` stores. */
export function storeBody(
  content: Content,
  contentType: string | undefined,
  scope: SecretScope,
  secrets: Secrets,
): StoredBody {
  const { bytes, text, uninspected } = content;
  if (!bytes) return { uninspected };
  if (bytes.length === 0) return {};
  if (text !== undefined && content.json !== undefined)
    return storeJson(content, text, contentType, scope, secrets);
  if (scope.carriesSecrets) return { uninspected: 'not JSON, on a route that carries credentials' };
  const body =
    text === undefined
      ? redactBytes(bytes, contentType, scope, secrets)?.toString('base64')
      : redactDocument(text, contentType, scope, secrets);
  if (body === undefined)
    return { uninspected: 'it may hold a credential that cannot be redacted' };
  return { body, bodyEncoding: text === undefined ? 'base64' : 'text' };
}
