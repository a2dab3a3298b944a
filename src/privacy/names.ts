import type { PrivacyPolicy } from './policy.js';

export const REDACTED = '[REDACTED]';

const CREDENTIAL =
  /(password|passwd|passphrase|secret|token|ticket|credentials?|authorization|cookie|(api|access|private|secret|subscription|signing)key)$|^(pwd|jwt|bearer)$/;
const ENVIRONMENT = /^(env|environment|envvars)$/;
/** Fields that a capture is searched and joined by, so scrubbing leaves them alone. */
const IDENTITY = /^(id|label|directory|type|_tag)$|[a-z](ID|Id|_id)$/;
const HARMLESS_HEADER =
  /^(accept(-.*)?|content-.*|user-agent|cache-control|retry-after|.*-version)$/i;

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');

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

type FieldKind = 'credential' | 'environment' | 'identity' | 'ordinary';

/** Tells from a name what its value is. A profile's public and secret names come first. */
export class Names {
  /** The profile's secret names, in any spelling, as a pattern. Empty if it has none. */
  readonly ownSecrets: string;
  #isSecret: Map<string, boolean>;

  constructor({ public: harmless = [], secret = [] }: PrivacyPolicy) {
    this.#isSecret = new Map([
      ...harmless.map((name) => [plain(name), false] as const),
      ...secret.map((name) => [plain(name), true] as const),
    ]);
    this.ownSecrets = secret.map((name) => plain(name).split('').join('[^a-z\\d"]{0,4}')).join('|');
  }

  readonly fieldKind = cached((name): FieldKind => {
    if (this.#isSecret.get(plain(name)) ?? CREDENTIAL.test(plain(name))) return 'credential';
    if (ENVIRONMENT.test(plain(name)) && !this.isPublic(name)) return 'environment';
    return IDENTITY.test(name) ? 'identity' : 'ordinary';
  });

  readonly isCredentialHeader = cached(
    (name) =>
      this.#isSecret.get(plain(name)) ??
      (!/^(access-control-|sec-websocket-key)/i.test(name) &&
        (CREDENTIAL.test(plain(name)) || /(auth|signature|-key)$/i.test(name))),
  );

  readonly isCredentialParameter = cached(
    (name) =>
      this.#isSecret.get(plain(name)) ??
      (CREDENTIAL.test(plain(name)) || /^(key|code|auth|sig)$|signature$/.test(plain(name))),
  );

  isPublic(name: string): boolean {
    return this.#isSecret.get(plain(name)) === false;
  }
}

export function isIdentity(name: string): boolean {
  return IDENTITY.test(name);
}

export function isHarmlessHeader(name: string): boolean {
  return HARMLESS_HEADER.test(name);
}
