// Hides the credentials in URLs: `user:password@`, parameters such as `?token=`, and the path
// segments that a profile names.
import { percentDecode } from '../wire/http.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isReadable, isWord } from './values.js';

/** A port, or a placeholder for one, as in `host:8080/a@b`, where the `@` ends no password. */
const PORT = String.raw`\d+\b(?![^\s/=@]{1,256}@)|[^/]{0,16}port|\$?\{|%[sd]\b|[*'\x60]`;
/** A password may hold an unescaped `/`, `?` or `#`, unless it begins as a port would. */
const LOOSE_USERINFO = String.raw`(?<!(?:file|git|ssh)://)[\w.%+~-]{0,256}:(?!${PORT})[^\s@"<>]{1,256}`;
const USERINFO = new RegExp(String.raw`://([^\s/?#"<>]{1,1024}|${LOOSE_USERINFO})@`, 'gi');
const PARAMETER = /([?&;#])([\w.%[\]-]{1,64})=([^&#;?\s"'<>\\]+)/g;
const MAP_KEY = /^[A-Za-z][a-z]{0,11}(?:(?:[._/:-][a-z]|[A-Z])[a-z]{1,11}){0,8}$/;
/** How many levels of URLs are searched inside another URL's parameter. */
const MAX_NESTING = 3;

export function maskParameter(key: string, value: string, secrets: Secrets): string {
  if (value === '' || !secrets.names.isCredentialParameter(percentDecode(key))) return value;
  // A readable `key`, such as `user.name`, is more likely the key of a map.
  if (key === 'key' && MAP_KEY.test(percentDecode(value)) && !/key|secret|token/i.test(value))
    return value;
  // Three digits are a status, and too short to be an authorization code.
  if (key === 'code' && /^\d{1,3}$/.test(value)) return value;
  const decoded = percentDecode(value);
  // A readable code may be a language or a coupon, so it is hidden but not remembered.
  if (key === 'code' && isReadable(decoded)) return REDACTED;
  if (key === secrets.policy.basicParameter) secrets.rememberBasic(decoded);
  else if (!isWord(value) || /pass/i.test(key)) secrets.remember(decoded, 'passing');
  if (value.includes('+')) secrets.remember(percentDecode(value.replaceAll('+', ' ')), 'passing');
  return REDACTED;
}

function maskUserinfo(userinfo: string, secrets: Secrets): string {
  if (userinfo === 'git') return '://git@';
  const [user, ...rest] = userinfo.split(':');
  if (rest.join(':') !== user) secrets.remember(percentDecode(rest.join(':')));
  return `://${REDACTED}@`;
}

function maskNestedUrl(value: string, secrets: Secrets, depthLeft: number): string {
  if (depthLeft === 0 || !/=|%(?:25)*(?:3D|40|2F)/i.test(value)) return value;
  const decoded = `?${percentDecode(value)}`;
  const masked = maskUrls(decoded, secrets, depthLeft - 1);
  return masked === decoded ? value : encodeURIComponent(masked.slice(1));
}

/** Hides and remembers the credentials of any URL in a text. */
export function maskUrls(text: string, secrets: Secrets, depthLeft = MAX_NESTING): string {
  let masked = text;
  if (masked.includes('@')) {
    masked = masked.replace(USERINFO, (_, userinfo: string) => maskUserinfo(userinfo, secrets));
  }
  const { secretSegment } = secrets.policy;
  if (secretSegment && masked.includes('/') && masked.search(secretSegment) >= 0) {
    masked = masked.replace(secretSegment, (whole, prefix: string, code: string) => {
      // A rule's `*` and an OpenAPI `{placeholder}` are not credentials.
      if (/^[*{]/.test(code)) return whole;
      secrets.remember(percentDecode(code));
      return prefix + REDACTED;
    });
  }
  if (!masked.includes('=')) return masked;
  return masked.replace(
    PARAMETER,
    (_, lead: string, key: string, value: string) =>
      `${lead}${key}=${maskNestedUrl(maskParameter(key, value, secrets), secrets, depthLeft)}`,
  );
}
