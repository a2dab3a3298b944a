import { percentDecode } from '../wire/http.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isReadable, isWord } from './values.js';

/** A port, or what stands for one in code. Before a harmless `@` comes a path or a parameter. */
const PORT = String.raw`\d+\b(?![^\s/=@]{1,256}@)|[^/]{0,16}port|\$?\{|%[sd]\b|[*'\x60]`;
/** A password may hold an unescaped `/`, `?` or `#`, unless it begins as a port would. */
const LOOSE_USERINFO = String.raw`(?<!(?:file|git|ssh)://)[\w.%+~-]{0,256}:(?!${PORT})[^\s@"<>]{1,256}`;
const USERINFO = new RegExp(String.raw`://([^\s/?#"<>]{1,1024}|${LOOSE_USERINFO})@`, 'gi');
const PARAMETER = /([?&;#])([\w.%[\]-]{1,64})=([^&#;?\s"'<>\\]+)/g;
const MAP_KEY = /^[A-Za-z][a-z]{0,11}(?:(?:[._/:-][a-z]|[A-Z])[a-z]{1,11}){0,8}$/;
/** How many times a URL is looked for inside another's parameter. */
const NESTING = 3;

export function maskParameter(key: string, value: string, secrets: Secrets): string {
  if (value === '' || !secrets.names.isCredentialParameter(percentDecode(key))) return value;
  // As often as not, it is the key of a map.
  if (key === 'key' && MAP_KEY.test(percentDecode(value)) && !/key|secret|token/i.test(value))
    return value;
  // A status, and too short to be a login's code.
  if (key === 'code' && /^\d{1,3}$/.test(value)) return value;
  const decoded = percentDecode(value);
  // A language or a coupon is a code too.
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

function maskInner(value: string, secrets: Secrets, room: number): string {
  if (room === 0 || !/=|%(?:25)*(?:3D|40|2F)/i.test(value)) return value;
  const decoded = `?${percentDecode(value)}`;
  const masked = maskUrls(decoded, secrets, room - 1);
  return masked === decoded ? value : encodeURIComponent(masked.slice(1));
}

/** Masks, and remembers, the credentials of any URL in a text. */
export function maskUrls(text: string, secrets: Secrets, room = NESTING): string {
  let masked = text;
  if (masked.includes('@')) {
    masked = masked.replace(USERINFO, (_, userinfo: string) => maskUserinfo(userinfo, secrets));
  }
  const { secretSegment } = secrets.policy;
  if (secretSegment && masked.includes('/') && masked.search(secretSegment) >= 0) {
    masked = masked.replace(secretSegment, (whole, prefix: string, code: string) => {
      // A rule's glob and an OpenAPI placeholder are no codes.
      if (/^[*{]/.test(code)) return whole;
      secrets.remember(percentDecode(code));
      return prefix + REDACTED;
    });
  }
  if (!masked.includes('=')) return masked;
  return masked.replace(
    PARAMETER,
    (_, lead: string, key: string, value: string) =>
      `${lead}${key}=${maskInner(maskParameter(key, value, secrets), secrets, room)}`,
  );
}
