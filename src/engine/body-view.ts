// A body as a profile's expressions see it. It is already redacted, so no fact can reveal a secret.
import { isForm, redactDocument } from '../redaction/decoders.js';
import { redactJson, redactQuery } from '../redaction/index.js';
import { PLAIN } from '../redaction/policy.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Content } from '../wire/content.js';
import { headerValue, type RawHeaders } from '../wire/headers.js';

/** A redacted query or form as an object. A repeated name gets a list of its values. */
export function parameters(query: string, secrets: Secrets): object {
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
  if (content?.view !== undefined) return content.view;
  if (content?.json !== undefined) return redactJson(content.json, PLAIN, secrets);
  if (!content?.text) return null;
  const type = headerValue(headers, 'content-type');
  if (isForm(type)) return parameters(content.text, secrets);
  return redactDocument(content.text, type, PLAIN, secrets) ?? null;
}
