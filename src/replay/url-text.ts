/**
 * Normalises the escapes in a URL or form. `%61` becomes `a`, but `%2F` stays, since `/` would mean
 * something else.
 */
import { isUtf8 } from 'node:buffer';

const ESCAPES = /(?:%[\da-f]{2})+|%/gi;

/**
 * Decodes escapes, except for the characters that `kept` matches and for bytes that are not UTF-8.
 */
function decode(text: string, kept: RegExp): string {
  return text.replace(ESCAPES, (escapes) => {
    if (escapes === '%') return '%25';
    const bytes = Buffer.from(escapes.replaceAll('%', ''), 'hex');
    return isUtf8(bytes)
      ? bytes.toString().replace(kept, encodeURIComponent)
      : escapes.toUpperCase();
  });
}

export function plainPath(path: string): string {
  return decode(path, /[%/?]/g);
}

export function plainPairs(query: string): [name: string, value: string][] {
  const pairs = query.replaceAll('+', ' ').split('&').filter(Boolean);
  return pairs.map((pair) => {
    const [name = '', value = ''] = pair.split(/=(.*)/s);
    return [decode(name, /[%&=]/g), decode(value, /[%&]/g)];
  });
}
