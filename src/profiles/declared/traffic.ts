// The objects that expressions read. They are redacted first, so that no fact can copy a
// credential.
import { bodyView, parameters } from '../../engine/body-view.js';
import { redactHeaders } from '../../redaction/headers.js';
import type { Secrets } from '../../redaction/secrets.js';
import { redactText } from '../../redaction/index.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';
import { percentDecode, type ReplyHead } from '../../wire/http.js';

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
