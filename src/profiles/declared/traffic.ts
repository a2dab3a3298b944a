// Traffic as expressions see it: already redacted, so that a fact hides whatever its source would.
import { isForm, redactDocument } from '../../privacy/decoders.js';
import { redactHeaders } from '../../privacy/headers.js';
import { redactJson } from '../../privacy/json.js';
import { PLAIN } from '../../privacy/policy.js';
import type { Secrets } from '../../privacy/secrets.js';
import { redactQuery, redactText } from '../../privacy/text.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import { headerValue, type RawHeaders } from '../../wire/headers.js';
import { percentDecode, type ReplyHead } from '../../wire/http.js';

/** A name that is repeated has a list. */
function parameters(query: string, secrets: Secrets): object {
  const all = new URLSearchParams(redactQuery(query, secrets));
  const names = [...new Set(all.keys())];
  const values = names.map((name) => all.getAll(name));
  return Object.fromEntries(
    names.map((name, at) => [name, values[at]?.length === 1 ? values[at][0] : values[at]]),
  );
}

export function bodyView(
  content: Content | undefined,
  headers: RawHeaders,
  secrets: Secrets,
): unknown {
  if (content?.json !== undefined) return redactJson(content.json, PLAIN, secrets);
  if (!content?.text) return null;
  const type = headerValue(headers, 'content-type');
  if (isForm(type)) return parameters(content.text, secrets);
  return redactDocument(content.text, type, PLAIN, secrets) ?? null;
}

export function requestView(
  subject: Subject,
  content: Content | undefined,
  secrets: Secrets,
): object {
  const query = parameters(subject.query, secrets);
  const body = bodyView(content, subject.headers, secrets);
  const path = redactText(subject.path ?? '', secrets);
  const segments = path.split('/').filter(Boolean).map(percentDecode);
  const headers = redactHeaders(subject.headers, secrets);
  return { method: subject.method, path, segments, query, headers, body };
}

export function responseView(
  { status, headers }: ReplyHead,
  content: Content | undefined,
  secrets: Secrets,
): object {
  return {
    status,
    body: bodyView(content, headers, secrets),
    headers: redactHeaders(headers, secrets),
  };
}
