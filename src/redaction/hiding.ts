// Replaces a value whose position shows that it is a credential, and decides whether to remember it.
// A remembered value is scrubbed from all later text, so an ordinary word is only hidden where it stands.
import { isList, isObject } from '../model/json.js';
import { percentDecode } from '../wire/http.js';
import { mapItems, mapValues } from './json-maps.js';
import { REDACTED, type Names } from './names.js';
import type { Secrets } from './secrets.js';
import { maskUrls } from './urls.js';
import { isLabelOrError, looksGenerated, isReadable, isWord } from './values.js';

/** A cookie with any other name is remembered only if it looks generated. */
const LOGIN_COOKIE = /^[^=]*(?:sess|sid\b|auth|token|jwt|key|secret|pass|[cx]srf|login|remember)/i;

/** Remembers a credential field's value. A plain word counts only if it is a password or a secret. */
export function learnField(name: string, value: string, secrets: Secrets): void {
  if (/cookie$/i.test(name) && value.includes('=')) learnHeader(name, value, secrets);
  else if (isLabelOrError(value) || (/cookies$/i.test(name) && isReadable(value))) return;
  else if (!isWord(value) || /pass|secret/i.test(name + value))
    secrets.rememberCredential(value, 'lasting');
}

/** For a value that is hidden only as a precaution, such as a custom header's. */
export function learnIfGenerated(value: string, secrets: Secrets): void {
  if (looksGenerated(value) || /^(basic|bearer) /i.test(value))
    secrets.rememberCredential(value, 'lasting');
}

export function learnHeader(name: string, value: string, secrets: Secrets): void {
  if (!/cookie$/i.test(name)) {
    if (!isWord(value)) secrets.rememberCredential(value, 'passing');
    return;
  }
  // In Set-Cookie, only the first pair is a cookie. The others are its attributes.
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
  // An empty value with an expiry deletes the cookie, and holds nothing to hide.
  if (kept === pair && /^[^=]{1,64}=$/.test(pair) && /expires|max-age/i.test(value)) return value;
  const hasNoName = /^=*$/.test(pair.slice(kept.length));
  // Some servers fold several cookies into one header.
  const rest = value.slice(pair.length).replace(/(, *[\w.-]+=)[^;,]+/g, `$1${REDACTED}`);
  return (hasNoName ? '' : kept) + REDACTED + rest;
}

/** Replaces every string and number but keeps the structure, so a client can still parse a replay. */
function blank(
  value: unknown,
  key: string,
  names: Names,
  learn: (secret: string, key: string) => unknown,
): unknown {
  if (typeof value === 'string' || typeof value === 'number') learn(String(value), key);
  if (typeof value === 'string') return value === '' ? value : REDACTED;
  if (typeof value === 'number') return 0;
  if (isList(value)) return mapItems(value, (item) => blank(item, key, names, learn));
  if (!isObject(value)) return value;
  return mapValues(value, (child, name) =>
    names.fieldKind(name) === 'identity' ? child : blank(child, name, names, learn),
  );
}

/** Hides a whole JSON value. The methods differ in what they remember. */
export class ValueHider {
  constructor(private readonly secrets: Secrets) {}

  credential(name: string, value: unknown): unknown {
    const { secrets } = this;
    return blank(value, name, secrets.names, (text, key) => {
      if (key === name || secrets.names.isRelevant(key)) learnField(key, text, secrets);
      else learnIfGenerated(text, secrets);
    });
  }

  /** The value may be harmless, so only what looks generated is remembered. */
  ambiguous(value: unknown): unknown {
    const { secrets } = this;
    return blank(value, '', secrets.names, (text, key) => {
      if (secrets.names.fieldKind(key) === 'credential') learnField(key, text, secrets);
      else learnIfGenerated(text, secrets);
    });
  }

  isCredentialName(name: string): boolean {
    return this.secrets.names.isCredentialHeader(name);
  }

  /** The value of a header, or of a `{name, value}` pair, whose name is that of a credential. */
  named(name: string, value: unknown): unknown {
    if (typeof value !== 'string' || value === '') return this.credential(name, value);
    if (/cookie$/i.test(name)) learnHeader(name, value, this.secrets);
    else learnField(name, value, this.secrets);
    return maskHeader(name, value);
  }

  /** Every environment variable is hidden. Remembering them all would scrub `PATH` from every line. */
  readonly variable = (name: string, value: unknown): unknown => {
    const { secrets } = this;
    if (secrets.names.fieldKind(name) === 'credential') return this.credential(name, value);
    // An "environment" can also be a server or a stage, which these fields describe.
    if (/^(?:name|label|id|type|environmentId)$/.test(name)) return value;
    return blank(value, name, secrets.names, (text) => maskUrls(text, secrets));
  };
}
