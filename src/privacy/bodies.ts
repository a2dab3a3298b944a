import type { StoredBody } from '../model/records.js';
import type { Content } from '../wire/content.js';
import { isForm, redactBytes, redactDocument } from './decoders.js';
import { learnJson, redactJson } from './json.js';
import { hasMark } from './marks.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { redactQuery } from './text.js';
import { maskUrls } from './urls.js';

/** A number that would lose digits if its JSON were parsed and written again. */
const LONG_NUMBER = /\d{16}/;
/** Escapes that could hide a name or a secret from a search of the raw text. */
const DISGUISE = /\\[u/]/;

/** Whether JSON text plainly holds nothing to redact. Most does, and is spared the walk. */
function isHarmless(text: string, scope: SecretScope, secrets: Secrets): boolean {
  if (scope.carriesSecrets || scope.fields.size > 0 || hasMark(text, secrets.names)) return false;
  if (text.includes('\\') && DISGUISE.test(text)) return false;
  return maskUrls(text, secrets) === text && secrets.scrub(text) === text;
}

/** JSON that the journal copies into its line as it came, rather than writing it out again. */
export class VerbatimJson {
  constructor(
    readonly text: string,
    private readonly value: unknown,
  ) {}

  toJSON(): unknown {
    return this.value;
  }
}

export function learnBody(
  { text, json }: Content,
  scope: SecretScope,
  secrets: Secrets,
  contentType?: string,
): void {
  if (text === undefined || !(scope.carriesSecrets || hasMark(text, secrets.names))) return;
  if (json !== undefined) learnJson(json, scope, secrets);
  else if (isForm(contentType)) redactQuery(text, secrets, scope);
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
    if (isHarmless(text, scope, secrets) && !LONG_NUMBER.test(text)) {
      // In JSON a raw line break can only be spacing, and trimming also takes off a BOM.
      const oneLine =
        text.includes('\n') || text.includes('\r') ? text.replace(/[\r\n]\s*/g, '') : text;
      return { body: new VerbatimJson(oneLine.trim(), json), bodyEncoding: 'json' };
    }
    const body = redactJson(json, scope, secrets);
    if (body !== json || !LONG_NUMBER.test(text)) return { body, bodyEncoding: 'json' };
  } else if (scope.carriesSecrets) {
    return { uninspected: 'not JSON, on a route that carries credentials' };
  }
  const body =
    text === undefined
      ? redactBytes(bytes, contentType, scope, secrets)?.toString('base64')
      : redactDocument(text, contentType, scope, secrets);
  if (body === undefined)
    return { uninspected: 'it may hold a credential that cannot be redacted' };
  return { body, bodyEncoding: text === undefined ? 'base64' : 'text' };
}
