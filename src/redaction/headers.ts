// Redacts HTTP headers, and remembers the credentials in them.
import type { RecordedHeaders } from '../model/records.js';
import { headerPairs, type RawHeaders } from '../wire/headers.js';
import { learnHeader, maskHeader } from './hiding.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { redactText } from './index.js';
import { hideTokens } from './token-shapes.js';

const PROTOCOL_TOKEN = /((?:bearer|token|authorization|api-key)(?:, *|\.))[^\s,]+/gi;

export function learnHeaders(headers: RawHeaders, secrets: Secrets): void {
  for (let at = 0; at < headers.length; at += 2) {
    const name = (headers[at] as string).trim();
    if (secrets.names.isCredentialHeader(name))
      learnHeader(name, headers[at + 1] as string, secrets);
  }
}

function redactHeader(name: string, value: string, secrets: Secrets): string {
  if (secrets.names.isCredentialHeader(name)) return secrets.scrub(maskHeader(name, value));
  // A browser cannot set a WebSocket's headers, so clients send a token as a protocol: `bearer, X`.
  if (name === 'sec-websocket-protocol')
    return redactText(value.replace(PROTOCOL_TOKEN, `$1${REDACTED}`), secrets);
  return secrets.policy.directoryNames?.includes(name)
    ? hideTokens(value)
    : redactText(value, secrets);
}

/** The names are put in lower case, and a repeated header becomes a list. */
export function redactHeaders(headers: RawHeaders, secrets: Secrets): RecordedHeaders {
  const recorded = new Map<string, string | string[]>();
  for (const [typed, value] of headerPairs(headers)) {
    const name = hideTokens(typed).trim().toLowerCase();
    const shown = redactHeader(name, value, secrets);
    const earlier = recorded.get(name);
    if (Array.isArray(earlier)) earlier.push(shown);
    else recorded.set(name, earlier === undefined ? shown : [earlier, shown]);
  }
  return Object.fromEntries(recorded);
}
