import type { StoredBody } from '../model/records.js';
import type { SecretScope } from '../opencode/secrets.js';
import type { Content } from '../wire/content.js';
import { learnJson, redactJson } from './json.js';
import type { Secrets } from './secrets.js';
import { redactQuery, redactText } from './text.js';

const FORM = /^application\/x-www-form-urlencoded/i;
/** A number that would lose digits if its JSON were parsed and written again. */
const LONG_NUMBER = /[:,[]\s?-?\d{16}/;
/** Cheap, and errs towards yes: text without any of these marks no credential. */
const MAY_MARK_CREDENTIAL =
  /(?:word|wd|phrase|secret|token|ticket|credentials?|authorization|cookie|key|jwt|bearer|access|refresh|headers)"/i;

export function mayMarkCredential(text: string): boolean {
  return MAY_MARK_CREDENTIAL.test(text);
}

export function learnBody(content: Content, scope: SecretScope, secrets: Secrets): void {
  if (content.json === undefined || content.text === undefined) return;
  if (scope.carriesSecrets || mayMarkCredential(content.text)) {
    learnJson(content.json, scope, secrets);
  }
}

/** A body in the form that `--bodies full` stores. */
export function storeBody(
  { bytes, text, json, uninspected }: Content,
  contentType: string | undefined,
  scope: SecretScope,
  secrets: Secrets,
): StoredBody {
  if (!bytes) return { uninspected };
  if (bytes.length === 0) return {};
  if (text !== undefined && json !== undefined) {
    const body = redactJson(json, scope, secrets);
    if (body !== json || !LONG_NUMBER.test(text)) return { body, bodyEncoding: 'json' };
  } else if (scope.carriesSecrets) {
    return { uninspected: 'not JSON, on a route that carries credentials' };
  }
  if (text !== undefined) {
    const redact = FORM.test(contentType ?? '') && json === undefined ? redactQuery : redactText;
    return { body: redact(text, secrets), bodyEncoding: 'text' };
  }
  const scrubbed = Buffer.from(redactText(bytes.toString('latin1'), secrets), 'latin1');
  return { body: scrubbed.toString('base64'), bodyEncoding: 'base64' };
}
