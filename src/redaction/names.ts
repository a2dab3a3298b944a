// The one vocabulary: what a name says of its value, wherever the name turns up.
import type { PrivacyPolicy } from './policy.js';
import { Stems } from './stems.js';

export const REDACTED = '[REDACTED]';

const SECRET_WORDS =
  'password|passwd|passphrase|passcode|secret|token|credential|authorization|cookie';
const KEY_OWNERS =
  'api|access|private|secret|subscription|signing|encryption|license|master|client|consumer|account|admin|service|shared|auth|hmac|ssh|ssl|tls';
const SECRET = `(?:${SECRET_WORDS}|(?:${KEY_OWNERS})key)`;
const TAIL = String.raw`(?:value|string|data|base|pem|confirm|confirmation)?\d*$`;
const OF_OAUTH = '(?:(?:client|jwt)assertion|codeverifier|^devicecode|samlresponse|tokenhint)';
const CREDENTIAL = new RegExp(`${SECRET}${TAIL}|ticket$|^(?:jwt|bearer)$|${OF_OAUTH}$`);
const CREDENTIALS = new RegExp(`${SECRET}s$`);
/** Spelt as a variable or a header, these are credentials too. */
const SHOUTED =
  /[A-Z\d]_(?:KEY|PASS|PWD|PAT|AUTH|JWT)$|_(?:KEY|TOKEN|SECRET|PASSWORD)_(?:PROD|PRODUCTION|STAGING|DEV|TEST)$|^[xX]-(?:.*-)?(?:[kK]ey|[aA]uth)$|^[A-Z][a-z]+-Auth$/;
const SUSPECT = /^(?:auth|assertion|basicauth|pwd|(?:db|smtp|user|admin|proxy)?pass)$/;
const PARAMETER = /^(?:key|code|auth|assertion|sig|pwd|pass)$|signature$/;
/** Cursors, counts and keys that open nothing. Whether two are the same is often the evidence. */
const LOOKALIKE =
  /^(?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|progress|cancellation|idempotency|idempotence|[be]os|stop)+token$|^(?:max|min|num|total|input|output|prompt|completion|reasoning|thinking|budget|cached?|context|remaining|rate|limit|reset)+tokens$|^(?:idempotency|idempotence|dedup|deduplication|cache|surrogate|partition|routing|sort|primary|foreign|public|websocket)key$|^accesscontrol/;
const ENVIRONMENT = /^(?:(?:extra|process|shell)?envs?|environment)(?:vars|variables)?$/;
const COMMAND = /^(?:command|commandline|cmd|args|argv|arguments)$/;
/** Fields that a capture is searched and joined by, so scrubbing leaves them alone. */
const IDENTITY = /^(id|label|directory|type|_tag)$|[a-z](ID|Id|_id)$/;
const HARMLESS_HEADER =
  /^(accept(-.*)?|content-.*|user-agent|cache-control|retry-after(-ms)?|.*-version|host|origin|date|etag|vary|connection|location|referer|(x-)?request-id|traceparent)$/i;
/** Ordinary alone, but not inside the right parent or on the right route. */
const CONTEXTUAL = /^(?:key|access|refresh|query(?:string|params)?|variables|basic|curl)$/;
/** Beside one of these, `code` is a credential. */
export const OF_A_GRANT = /^(?:grant_?type|redirect_?uri|code_?verifier|client_id)$/i;
const LAST_OF_HEADING = /\.([\w-]+)\]+$/;
/** Every name above that matters holds one of these, so a text is searched for them alone. */
const STEMS =
  'pass|pwd|secret|token|ticket|credential|auth|cookie|key|jwt|bearer|basic|_pat|signature|access|refresh|headers|env|variables|query|command|cmd|args|argv|argu|curl|assertion|verifier|device|saml|grant|redirect|client_id|docker|podman|mysql|mariadb';

export type FieldKind =
  | 'credential'
  /** A plural: its texts are credentials, and its numbers are counts. */
  | 'credentials'
  /** A credential unless its value is an ordinary word. */
  | 'suspect'
  | 'environment'
  | 'headers'
  | 'command'
  | 'identity'
  | 'ordinary';

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

/** By whole words, or `rsync_token` would be a `sync_token`. */
function isLookalike(name: string): boolean {
  const words = name.slice(-128).split(/[^A-Za-z\d]+|(?<=[a-z\d])(?=[A-Z])|(?=[A-Z][a-z])/);
  return words.some((_, at) => LOOKALIKE.test(plain(words.slice(at).join(''))));
}

/** The same few names recur on every exchange; the cache is dropped if they do not. */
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

/** Tells from a name what its value is. A profile's public and secret names come first. */
export class Names {
  /** Finds a part of every name that `matters`. */
  readonly stems: Stems;
  #isSecret: Map<string, boolean>;

  constructor({ public: harmless = [], secret = [] }: PrivacyPolicy) {
    this.#isSecret = new Map([
      ...harmless.map((name) => [plain(name), false] as const),
      ...secret.map((name) => [plain(name), true] as const),
    ]);
    this.stems = new Stems(STEMS.split('|'), secret.map(plain).filter(Boolean));
  }

  readonly fieldKind = cached((name): FieldKind => {
    const word = plain(name);
    if (this.#isSecret.get(word)) return 'credential';
    if (IDENTITY.test(name)) return 'identity';
    if (this.isPublic(name)) return 'ordinary';
    if (CREDENTIAL.test(word) || SHOUTED.test(name)) return 'credential';
    if (CREDENTIALS.test(word)) return 'credentials';
    if (SUSPECT.test(word)) return 'suspect';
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
      (!this.isPublic(name) && PARAMETER.test(plain(name))),
  );

  /** Whether this is a command's flag, such as `--api-key`, whose value is a credential. */
  isCredentialFlag(name: string): boolean {
    return /^(?!--no-)-[\w.-]+$/.test(name) && /^credential|^suspect/.test(this.fieldKind(name));
  }

  /** Whether anything could be redacted because of this name. */
  readonly matters = cached(
    (name) =>
      !['ordinary', 'identity'].includes(this.fieldKind(name)) ||
      this.isCredentialHeader(name) ||
      CONTEXTUAL.test(plain(name)) ||
      OF_A_GRANT.test(name) ||
      this.holdsSecrets(LAST_OF_HEADING.exec(name)?.[1] ?? ''),
  );

  /** Whether what is listed under this name is redacted, whatever its own name. */
  holdsSecrets(name: string): boolean {
    return ['environment', 'headers', 'credentials'].includes(this.fieldKind(name));
  }

  readonly isPublic = cached((name) => !(this.#isSecret.get(plain(name)) ?? !isLookalike(name)));

  isHarmlessHeader(name: string): boolean {
    return this.isPublic(name) || (HARMLESS_HEADER.test(name) && !this.isCredentialHeader(name));
  }

  /** `api_keys[openai]`, `secrets.github.prod` and `user[pin]` spell out a path; `secrets.ts` is a file. */
  #isInsideCredential(name: string): boolean {
    if (/\.[a-z]{1,4}$/.test(name) && !/keys\./i.test(name)) return false;
    const steps = name.split(/[.[\]]+/, 16).filter(Boolean);
    if (steps.length < 2) return false;
    if (steps.some((step) => this.#isSecret.get(plain(step)))) return true;
    return steps.slice(0, -1).some((step) => CREDENTIALS.test(plain(step)));
  }
}
