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

export const fieldKind = cached((name) => {
  if (CREDENTIAL.test(plain(name))) return 'credential';
  if (ENVIRONMENT.test(plain(name))) return 'environment';
  return IDENTITY.test(name) ? 'identity' : 'ordinary';
});

export const isCredentialHeader = cached(
  (name) =>
    !/^(access-control-|sec-websocket-key)/i.test(name) &&
    (fieldKind(name) === 'credential' || /(auth|signature|-key)$/i.test(name)),
);

export const isCredentialParameter = cached(
  (name) =>
    fieldKind(name) === 'credential' || /^(key|code|auth|sig)$|signature$/.test(plain(name)),
);

export function isHarmlessHeader(name: string): boolean {
  return HARMLESS_HEADER.test(name);
}
