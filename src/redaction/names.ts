// What a name says about its value. The same lists serve headers, parameters, JSON fields and text.
// Most patterns are tested against the name in lower case, without its separators.
import type { PrivacyPolicy } from './policy.js';

export const REDACTED = '[REDACTED]';

const SECRET_WORDS =
  'password|passwd|passphrase|passcode|secret|token|credential|authorization|cookie';
/** `key` alone is ordinary. After one of these words it is a credential. */
const KEY_OWNERS =
  'api|access|private|secret|subscription|signing|encryption|license|master|client|consumer|account|admin|service|shared|auth|hmac|ssh|ssl|tls';
const SECRET = `(?:${SECRET_WORDS}|(?:${KEY_OWNERS})key)`;
const SUFFIX = String.raw`(?:value|string|data|base|pem|confirm|confirmation)?\d*$`;
const OAUTH_CREDENTIAL =
  '(?:(?:client|jwt)assertion|codeverifier|^devicecode|samlresponse|tokenhint)';
const CREDENTIAL = new RegExp(`${SECRET}${SUFFIX}|ticket$|^(?:jwt|bearer)$|${OAUTH_CREDENTIAL}$`);
const CREDENTIALS = new RegExp(`${SECRET}s$`);
/** Credentials only when spelt as a variable or a header, such as `STRIPE_KEY` or `X-Auth`. */
const VARIABLE_OR_HEADER =
  /[A-Z\d]_(?:KEY|PASS|PWD|PAT|AUTH|JWT)$|_(?:KEY|TOKEN|SECRET|PASSWORD)_(?:PROD|PRODUCTION|STAGING|DEV|TEST)$|^[xX]-(?:.*-)?(?:[kK]ey|[aA]uth)$|^[A-Z][a-z]+-Auth$/;
const AMBIGUOUS = /^(?:auth|assertion|basicauth|pwd|(?:db|smtp|user|admin|proxy)?pass)$/;
/** Credentials only in a URL or a form. */
const PARAMETER = /^(?:key|code|auth|assertion|sig|pwd|pass)$|signature$/;
/** Cursors, counts and keys that grant no access. A finding often rests on whether two are equal. */
const LOOKALIKE =
  /^(?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|progress|cancellation|idempotency|idempotence|[be]os|stop)+token$|^(?:max|min|num|total|input|output|prompt|completion|reasoning|thinking|budget|cached?|context|remaining|rate|limit|reset)+tokens$|^(?:idempotency|idempotence|dedup|deduplication|cache|surrogate|partition|routing|sort|primary|foreign|public|websocket)key$|^accesscontrol/;
const ENVIRONMENT = /^(?:(?:extra|process|shell)?envs?|environment)(?:vars|variables)?$/;
const COMMAND = /^(?:command|commandline|cmd|args|argv|arguments)$/;
/** Readers search and join a capture by these fields, so remembered secrets are not scrubbed from them. */
const IDENTITY = /^(id|label|directory|type|_tag)$|[a-z](ID|Id|_id)$/;
const HARMLESS_HEADER =
  /^(accept(-.*)?|content-.*|user-agent|cache-control|retry-after(-ms)?|.*-version|host|origin|date|etag|vary|connection|location|referer|(x-)?request-id|traceparent)$/i;
/** Ordinary on their own, but a parent field or a route can make them relevant. */
const CONTEXTUAL = /^(?:key|access|refresh|query(?:string|params)?|variables|basic|curl)$/;
/** Beside one of these, `code` is a credential. */
export const OAUTH_GRANT_FIELD = /^(?:grant_?type|redirect_?uri|code_?verifier|client_id)$/i;
const LAST_PART_OF_TABLE_NAME = /\.([\w-]+)\]+$/;
/** Every relevant name contains one of these, so a search of a text needs only these. */
export const NAME_PARTS =
  'pass|pwd|secret|token|ticket|credential|auth|cookie|key|jwt|bearer|basic|_pat|signature|access|refresh|headers|env|variables|query|command|cmd|args|argv|argu|curl|assertion|verifier|device|saml|grant|redirect|client_id|docker|podman|mysql|mariadb';

export type FieldKind =
  | 'credential'
  /** A plural such as `tokens`: its strings are credentials, and its numbers are counts. */
  | 'credentials'
  /** A credential unless its value is an ordinary word. */
  | 'ambiguous'
  | 'environment'
  | 'headers'
  | 'command'
  | 'identity'
  | 'ordinary';

const normalize = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** Compares whole words, so that `rsync_token` is not taken for `sync_token`. */
function isLookalike(name: string): boolean {
  const words = name.slice(-128).split(/[^A-Za-z\d]+|(?<=[a-z\d])(?=[A-Z])|(?=[A-Z][a-z])/);
  return words.some((_, at) => LOOKALIKE.test(normalize(words.slice(at).join(''))));
}

/** The same few names recur in every exchange. If they do not, the cache is emptied when it is full. */
function cached<T>(classify: (name: string) => T): (name: string) => T {
  const known = new Map<string, T>();
  return (name) => {
    let result = known.get(name);
    if (result !== undefined) return result;
    result = classify(name);
    if (known.size >= 4096) known.clear();
    if (name.length <= 64) known.set(name, result);
    return result;
  };
}

/** Tells from a name what its value is. A profile's `public` and `secret` names overrule the lists. */
export class Names {
  /** The profile's own secret names, in lower case and without separators. */
  readonly declaredSecret: string[];
  #isSecret: Map<string, boolean>;

  constructor({ public: harmless = [], secret = [] }: PrivacyPolicy) {
    this.#isSecret = new Map([
      ...harmless.map((name) => [normalize(name), false] as const),
      ...secret.map((name) => [normalize(name), true] as const),
    ]);
    this.declaredSecret = secret.map(normalize).filter(Boolean);
  }

  readonly fieldKind = cached((name): FieldKind => {
    const word = normalize(name);
    if (this.#isSecret.get(word)) return 'credential';
    if (IDENTITY.test(name)) return 'identity';
    if (this.isPublic(name)) return 'ordinary';
    if (CREDENTIAL.test(word) || VARIABLE_OR_HEADER.test(name)) return 'credential';
    if (CREDENTIALS.test(word)) return 'credentials';
    if (AMBIGUOUS.test(word)) return 'ambiguous';
    if (ENVIRONMENT.test(word)) return 'environment';
    if (word.endsWith('headers')) return 'headers';
    if (COMMAND.test(word)) return 'command';
    return this.#isInsideCredential(name) ? 'credentials' : 'ordinary';
  });

  readonly isCredentialHeader = cached(
    (name) =>
      this.fieldKind(name) === 'credential' ||
      (!this.isPublic(name) && /(auth|signature|-key|api-?keys|secrets)$/i.test(name)),
  );

  readonly isCredentialParameter = cached(
    (name) =>
      this.fieldKind(name) === 'credential' ||
      (this.fieldKind(name) === 'credentials' && !/tokens/i.test(name)) ||
      (!this.isPublic(name) && PARAMETER.test(normalize(name))),
  );

  /** Whether this is a command's flag, such as `--api-key`, whose value is a credential. */
  isCredentialFlag(name: string): boolean {
    return /^(?!--no-)-[\w.-]+$/.test(name) && /^credential|^ambiguous/.test(this.fieldKind(name));
  }

  /** Whether anything could be redacted because of this name. */
  readonly isRelevant = cached(
    (name) =>
      !['ordinary', 'identity'].includes(this.fieldKind(name)) ||
      this.isCredentialHeader(name) ||
      CONTEXTUAL.test(normalize(name)) ||
      OAUTH_GRANT_FIELD.test(name) ||
      this.holdsSecrets(LAST_PART_OF_TABLE_NAME.exec(name)?.[1] ?? ''),
  );

  /** Whether every value under this name is hidden, as in `env`, `headers` and `api_keys`. */
  holdsSecrets(name: string): boolean {
    return ['environment', 'headers', 'credentials'].includes(this.fieldKind(name));
  }

  readonly isPublic = cached(
    (name) => !(this.#isSecret.get(normalize(name)) ?? !isLookalike(name)),
  );

  isHarmlessHeader(name: string): boolean {
    return this.isPublic(name) || (HARMLESS_HEADER.test(name) && !this.isCredentialHeader(name));
  }

  /** Whether the name is a path into credentials, such as `api_keys[openai]`. `secrets.ts` is a file. */
  #isInsideCredential(name: string): boolean {
    if (/\.[a-z]{1,4}$/.test(name) && !/keys\./i.test(name)) return false;
    const steps = name.split(/[.[\]]+/, 16).filter(Boolean);
    if (steps.length < 2) return false;
    if (steps.some((step) => this.#isSecret.get(normalize(step)))) return true;
    return steps.slice(0, -1).some((step) => CREDENTIALS.test(normalize(step)));
  }
}
