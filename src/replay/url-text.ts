/** One spelling for each part of a URL or form. Unlike plain decoding, it makes no two parts the same. */
import { isUtf8 } from 'node:buffer';

const ESCAPES = /(?:%[\da-f]{2})+|%/gi;

/** `kept` finds what means something else unescaped. Bytes that are not UTF-8 stay escaped too. */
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
