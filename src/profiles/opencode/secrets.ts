import { percentDecode } from '../../wire/http.js';

/** Where credentials sit in a route's JSON, beyond the field names that mark one anywhere. */
export interface SecretScope {
  /** Its bodies are searched for credentials even when they are not stored. */
  carriesSecrets: boolean;
  /** Field names that hold a credential here and something harmless elsewhere. */
  fields: ReadonlySet<string>;
  /** Every value under `headers` is a credential, and `variables` is an environment. */
  opencode: boolean;
}

const none: ReadonlySet<string> = new Set();
export const FOREIGN: SecretScope = { carriesSecrets: false, fields: none, opencode: false };
export const ORDINARY: SecretScope = { ...FOREIGN, opencode: true };
const SETTINGS: SecretScope = { ...ORDINARY, carriesSecrets: true };
const CREDENTIALS: SecretScope = {
  ...SETTINGS,
  fields: new Set(['key', 'code', 'access', 'refresh']),
};

const CREDENTIAL_ROUTES =
  /^\/(auth\/connect|api\/(pair|credential|integration|experimental\/(client-mcp|voice)))\b|\/connect-token\b/;
const SETTINGS_ROUTES =
  /^\/api\/(model|provider|config|mcp|pty|shell|experimental\/(config|mcp|persistent-pty))\b|\/environment\/?$/;

/** A pairing URL, whose last segment is the code. */
export const PAIRING_PATH = /(\/auth\/+connect\/+)([^/?#\s"'<>\\]+)/gi;

/** The query key that carries Basic credentials. */
export const BASIC_PARAMETER = 'auth_token';

/** A stored credential is `{value: {key | access | refresh}}`, wherever it turns up. */
export function isStoredCredential(parent: string, field: string): boolean {
  return parent === 'value' && field !== 'code' && CREDENTIALS.fields.has(field);
}

export function secretScope(path: string): SecretScope {
  // Routers forgive odd spellings of a path, so this must too.
  const plain = percentDecode(path).toLowerCase().replace(/\/\/+/g, '/');
  if (CREDENTIAL_ROUTES.test(plain)) return CREDENTIALS;
  if (SETTINGS_ROUTES.test(plain)) return SETTINGS;
  return plain.startsWith('/api/') ? ORDINARY : FOREIGN;
}
