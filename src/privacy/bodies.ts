import type { StoredBody } from '../model/records.js';
import type { Content } from '../wire/content.js';
import { learnJson, redactJson } from './json.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { maskUrls, redactQuery, redactText } from './text.js';

const FORM = /^application\/x-www-form-urlencoded/i;
/** A number that would lose digits if its JSON were parsed and written again. */
const LONG_NUMBER = /\d{16}/;
/** Escapes that could hide a name or a secret from a search of the raw text. */
const DISGUISE = /\\[u/]/;

/** Finds a JSON key that ends in one of these words, looking back from its colon, which is quick. */
const keyEndingIn = (words: string): RegExp =>
  new RegExp(String.raw`"\s*:(?<=(?:${words})[^a-z\d"]{0,4}"\s*:)`, 'i');
const CREDENTIAL_WORDS =
  'word|wd|phrase|secret|token|ticket|credentials?|authorization|cookie|key|jwt|bearer|access|refresh|headers';
const CREDENTIAL_KEY = keyEndingIn(CREDENTIAL_WORDS);
const REDACTED_KEY = keyEndingIn(`${CREDENTIAL_WORDS}|env|environment|vars|variables|query|value`);

function hasOwnSecretKey(text: string, { names }: Secrets): boolean {
  return names.ownSecrets !== '' && keyEndingIn(names.ownSecrets).test(text);
}

/** Cheap, and errs towards yes. */
export function mayMarkCredential(text: string, secrets: Secrets): boolean {
  return CREDENTIAL_KEY.test(text) || hasOwnSecretKey(text, secrets);
}

/** Whether JSON text plainly holds nothing to redact. Most does, and is spared the walk. */
function isHarmless(text: string, secrets: Secrets): boolean {
  if (REDACTED_KEY.test(text) || hasOwnSecretKey(text, secrets)) return false;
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

export function learnBody(content: Content, scope: SecretScope, secrets: Secrets): void {
  if (content.json === undefined || content.text === undefined) return;
  if (scope.carriesSecrets || mayMarkCredential(content.text, secrets)) {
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
    if (!scope.carriesSecrets && isHarmless(text, secrets) && !LONG_NUMBER.test(text)) {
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
  if (text !== undefined) {
    const redact = FORM.test(contentType ?? '') && json === undefined ? redactQuery : redactText;
    return { body: redact(text, secrets), bodyEncoding: 'text' };
  }
  const scrubbed = Buffer.from(redactText(bytes.toString('latin1'), secrets), 'latin1');
  return { body: scrubbed.toString('base64'), bodyEncoding: 'base64' };
}
