import { parseJson } from '../model/json.js';
import { percentDecode, splitTarget } from '../wire/http.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';

const USERINFO = /:\/\/([^\s/?#"<>]{1,1024})@/g;
const PARAMETER = /([?&;#])([\w.%[\]-]{1,64})=([^&#;?\s"'<>\\]+)/g;
// The closing quote is optional, because a body can be cut in mid-value.
const QUOTED_FIELD = /"([\w.-]{1,64})"(\s{0,16}:\s{0,16}")((?:[^"\\]|\\.){1,16384})/g;
const FORM_PART = /(; name="([\w.-]{1,64})"\r\n\r\n)([^\r]+)/g;

export function maskParameter(key: string, value: string, secrets: Secrets): string {
  if (value === '' || !secrets.names.isCredentialParameter(percentDecode(key))) return value;
  if (key === secrets.policy.basicParameter) secrets.rememberBasic(percentDecode(value));
  else secrets.remember(percentDecode(value), 'passing');
  if (value.includes('+')) secrets.remember(percentDecode(value.replaceAll('+', ' ')), 'passing');
  return REDACTED;
}

function maskUserinfo(userinfo: string, secrets: Secrets): string {
  if (userinfo.includes(':')) {
    secrets.remember(percentDecode(userinfo.slice(userinfo.indexOf(':') + 1)));
  }
  return `://${REDACTED}@`;
}

function mask(value: string, secrets: Secrets): string {
  secrets.remember(value);
  return REDACTED;
}

/** Masks, and remembers, the credentials of any URL in a text. */
export function maskUrls(text: string, secrets: Secrets): string {
  let masked = text;
  if (masked.includes('@')) {
    masked = masked.replace(USERINFO, (_, userinfo: string) => maskUserinfo(userinfo, secrets));
  }
  const { secretSegment } = secrets.policy;
  if (secretSegment && masked.includes('/')) {
    // A rule's glob and an OpenAPI placeholder are no codes.
    masked = masked.replace(secretSegment, (whole, prefix: string, code: string) =>
      /^[*{]/.test(code) ? whole : prefix + mask(percentDecode(code), secrets),
    );
  }
  if (!masked.includes('=')) return masked;
  return masked.replace(
    PARAMETER,
    (_, lead: string, key: string, value: string) =>
      `${lead}${key}=${maskParameter(key, value, secrets)}`,
  );
}

/** As `maskUrls`, and also the named fields of JSON or of a form that a text quotes. */
export function maskMarked(text: string, secrets: Secrets): string {
  const masked = maskUrls(text, secrets);
  if (!masked.includes('"')) return masked;
  return masked
    .replace(FORM_PART, (whole, head: string, key: string, value: string) =>
      secrets.names.fieldKind(key) === 'credential' ? head + mask(value, secrets) : whole,
    )
    .replace(QUOTED_FIELD, (whole, key: string, colon: string, value: string) => {
      if (secrets.names.fieldKind(key) !== 'credential') return whole;
      const unescaped = parseJson(`"${value}"`);
      return `"${key}"${colon}${mask(typeof unescaped === 'string' ? unescaped : value, secrets)}`;
    });
}

export function redactText(text: string, secrets: Secrets): string {
  return secrets.scrub(maskMarked(text, secrets));
}

/** Redacts a query string or a form body, keeping the spelling of all else. */
export function redactQuery(query: string, secrets: Secrets): string {
  const masked = query.split('&').map((pair) => {
    const mark = pair.indexOf('=');
    if (mark < 0) return pair;
    const key = pair.slice(0, mark);
    const value = maskParameter(key, pair.slice(mark + 1), secrets);
    // A value can be a URL with a credential of its own.
    const decoded = percentDecode(value);
    const inner = maskMarked(decoded, secrets);
    return `${key}=${inner === decoded ? value : encodeURIComponent(inner)}`;
  });
  const namesDirectory = (pair: string): boolean =>
    secrets.policy.directoryNames?.includes(percentDecode(pair.split('=', 1)[0] ?? '')) ?? false;
  return masked.map((pair) => (namesDirectory(pair) ? pair : redactText(pair, secrets))).join('&');
}

export function redactTarget(target: string, secrets: Secrets, labelled = false): string {
  const { path, query } = splitTarget(target);
  const shownQuery = path === target ? '' : `?${redactQuery(query, secrets)}`;
  const isKept = labelled && secrets.policy.keepsLabelledPaths;
  return (isKept ? path : redactText(path, secrets)) + shownQuery;
}
