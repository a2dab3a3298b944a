// Turns a body into the fields that a capture stores for it, or only remembers its credentials.
import type { StoredBody } from '../model/records.js';
import { isJson, type Content } from '../wire/content.js';
import { isJsonType } from '../wire/headers.js';
import { isForm, redactBytes, redactDocument } from './decoders.js';
import { learnJson, redactJson, redactQuery } from './index.js';
import { mayHoldCredential } from './name-search.js';
import type { SecretScope } from './policy.js';
import { updateText } from '../wire/json-text.js';
import type { Secrets } from './secrets.js';
import { maskUrls } from './urls.js';

/** A number of this many digits would lose some if its JSON were parsed and written again. */
const MANY_DIGITS = 16;
/** Escapes that could hide a name or a secret from a search of the raw text. */
const HIDING_ESCAPE = /\\[u/]/;
const NUMBER = /[:,[]\s*(-?\d[\d.eE+-]*)(?=\s*[,\]}])/g;

function hasLongNumber(text: string): boolean {
  const isDigit = (at: number): boolean => text.charCodeAt(at) >= 48 && text.charCodeAt(at) <= 57;
  // A run of 16 digits must include every 16th position, so only those are tested.
  for (let at = MANY_DIGITS - 1; at < text.length; at += MANY_DIGITS) {
    if (!isDigit(at)) continue;
    let [start, end] = [at, at + 1];
    while (start > 0 && isDigit(start - 1)) start--;
    while (end < text.length && isDigit(end)) end++;
    if (end - start >= MANY_DIGITS) return true;
  }
  return false;
}

/** Whether JSON has a number, such as 1.10, that JSON.stringify would write differently. */
function hasReformattedNumber(text: string): boolean {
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

/** JSON.parse keeps only the last value of a repeated key, so the walker never sees the others. */
function repeatsKey(text: string, json: unknown): boolean {
  const rewritten = JSON.stringify(json);
  return rewritten !== text && countQuotes(rewritten) !== countQuotes(text);
}

/** Whether a scan of the raw JSON shows that it holds nothing to redact, as is true of most bodies. */
function isHarmless(text: string, scope: SecretScope, secrets: Secrets): boolean {
  if (scope.carriesSecrets || scope.fields.size > 0 || mayHoldCredential(text, secrets.names))
    return false;
  if (text.includes('\\') && HIDING_ESCAPE.test(text)) return false;
  return maskUrls(text, secrets) === text && secrets.scrubRemembered(text) === text;
}

/** JSON that the journal copies into its line as text, without parsing it again. */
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

/** Remembers the credentials in a body that will not be stored. */
export function learnBody(
  content: Content,
  scope: SecretScope,
  secrets: Secrets,
  contentType?: string,
): void {
  const { text } = content;
  if (text === undefined || scope.isDocumentation) return;
  if (!scope.carriesSecrets && !mayHoldCredential(text, secrets.names)) return;
  if (isJson(content)) learnJson(content.json, scope, secrets);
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
      const keepsSpelling = isLong || hasReformattedNumber(text);
      const body = new VerbatimJson(keepsSpelling ? updateText(text, json) : JSON.stringify(json));
      return { body, bodyEncoding: 'json' };
    }
  }
  // A program that parses the capture line would round a long number, so the body is stored as text.
  if (isLong) return { body: text, bodyEncoding: 'text' };
  const body = new VerbatimJson(text);
  // If the content type is not JSON, the line breaks may matter, so they are kept.
  return body.text === text || contentType === undefined || isJsonType(contentType)
    ? { body, bodyEncoding: 'json' }
    : { body: text, bodyEncoding: 'text' };
}

/** For a nested field of a line, where the journal cannot copy in a `VerbatimJson`. */
export function asPlainValue(stored: StoredBody): StoredBody {
  if (!(stored.body instanceof VerbatimJson)) return stored;
  const { text } = stored.body;
  return hasReformattedNumber(text)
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
  if (text !== undefined && isJson(content))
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
