// Which redacted values are also hunted in later text. An ordinary word is only redacted in place.
import { percentDecode } from '../wire/http.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isAboutCredentials, isOpaque, isReadable, isWord } from './values.js';

/** Any other cookie is hunted only if it looks generated. */
const LOGIN_COOKIE = /^[^=]*(?:sess|sid\b|auth|token|jwt|key|secret|pass|[cx]srf|login|remember)/i;

/** A value that its name marks as a credential. People do choose words for passwords. */
export function learnField(name: string, value: string, secrets: Secrets): void {
  if (/cookie$/i.test(name) && value.includes('=')) learnHeader(name, value, secrets);
  else if (isAboutCredentials(value) || (/cookies$/i.test(name) && isReadable(value))) return;
  else if (!isWord(value) || /pass|secret/i.test(name + value))
    secrets.rememberCredential(value, 'lasting');
}

/** A value that is redacted only because of where it sits. */
export function learnSuspect(value: string, secrets: Secrets): void {
  if (isOpaque(value) || /^(basic|bearer) /i.test(value))
    secrets.rememberCredential(value, 'lasting');
}

export function learnHeader(name: string, value: string, secrets: Secrets): void {
  if (!/cookie$/i.test(name)) {
    if (!isWord(value)) secrets.rememberCredential(value, 'passing');
    return;
  }
  // What follows the first pair of a Set-Cookie is attributes.
  for (const cookie of value.split(';', /^set-/i.test(name) ? 1 : undefined)) {
    const content = cookie.slice(cookie.indexOf('=') + 1).trim();
    const text = percentDecode(content.replace(/^"|"$/g, ''));
    const isOrdinary = LOGIN_COOKIE.test(cookie) ? isWord(text) : isReadable(text);
    if (!isOrdinary) secrets.remember(text, 'passing');
  }
}

/** A cookie's name and attributes stay, so that a replayed one is still a cookie. */
export function maskHeader(name: string, value: string): string {
  if (!/^set-cookie$/i.test(name)) return REDACTED;
  const [pair = ''] = value.split(';', 1);
  const kept = pair.slice(0, pair.indexOf('=') + 1);
  if (kept === pair && /^[^=]{1,64}=$/.test(pair) && /expires|max-age/i.test(value)) return value;
  const isBare = /^=*$/.test(pair.slice(kept.length));
  // Some servers fold several cookies into one header.
  const rest = value.slice(pair.length).replace(/(, *[\w.-]+=)[^;,]+/g, `$1${REDACTED}`);
  return (isBare ? '' : kept) + REDACTED + rest;
}
