import {
  PLAIN,
  MAY_HOLD_SETTINGS,
  type PrivacyPolicy,
  type SecretScope,
} from '../../../redaction/policy.js';
import { percentDecode } from '../../../wire/http.js';
import { DIRECTORY_HEADER, DIRECTORY_PARAMETER, V1_DIRECTORY_PARAMETER } from './directory.js';

const SETTINGS: SecretScope = { ...MAY_HOLD_SETTINGS, carriesSecrets: true };
const CREDENTIALS: SecretScope = {
  ...SETTINGS,
  fields: new Set(['key', 'code', 'access', 'refresh', 'oauthState']),
  answers: new Set(['answer', 'inputs', 'metadata', 'configuration']),
};

/** OpenCode 1.x lists each provider together with its stored `key`. */
const PROVIDERS: SecretScope = { ...SETTINGS, fields: new Set(['key']) };

/** A list of skills holds the whole text of each, and only their IDs are recorded as facts. */
const SKILLS: SecretScope = { ...MAY_HOLD_SETTINGS, isDocumentation: true };
const SKILLS_ROUTE = /^\/api\/skill\/?$/;

const CREDENTIAL_ROUTES =
  /^\/(auth\/connect|api\/(pair|credential|integration|experimental\/(client-mcp|voice)))\b|\/connect-token\b/;
const SETTINGS_ROUTES =
  /^\/api\/(model|provider|config|agent|mcp|pty|shell|experimental\/(config|mcp|persistent-pty))\b|\/environment\/?$/;

const V1_CREDENTIAL_ROUTES = /^\/(auth\/[^/]+\/?$|provider\/[^/]+\/oauth\/|mcp\/[^/]+\/auth\b)/;
const V1_PROVIDER_ROUTES = /^\/(provider|config\/providers)\/?$/;
const V1_SETTINGS_ROUTES = /^\/((global\/)?config|agent|mcp|pty)(\/|$)/;

function scopeOf(path: string): SecretScope {
  // OpenCode's router accepts odd spellings of a path, so they must be redacted in the same way.
  const plain = percentDecode(path).toLowerCase().replace(/\/\/+/g, '/');
  if (CREDENTIAL_ROUTES.test(plain) || V1_CREDENTIAL_ROUTES.test(plain)) return CREDENTIALS;
  if (V1_PROVIDER_ROUTES.test(plain)) return PROVIDERS;
  if (SETTINGS_ROUTES.test(plain) || V1_SETTINGS_ROUTES.test(plain)) return SETTINGS;
  if (SKILLS_ROUTE.test(plain)) return SKILLS;
  return plain.startsWith('/api/') ? MAY_HOLD_SETTINGS : PLAIN;
}

export const privacy: PrivacyPolicy = {
  scopeOf,
  // The last segment of a pairing URL is its secret code.
  secretSegment: /(\/auth\/+connect\/+)([^/?#\s"'<>\\]+)/gi,
  basicParameter: 'auth_token',
  directoryNames: [DIRECTORY_PARAMETER, V1_DIRECTORY_PARAMETER, DIRECTORY_HEADER],
  identityFacts: ['skills', 'commands', 'name', 'parent', 'child'],
  keepsLabelledPaths: true,
};
