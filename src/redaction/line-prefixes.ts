// Tools often show a file with a prefix on each line: a line number, a diff's sign or a `>`.
// The prefixes are taken off while the file is redacted, and then put back.
import { REDACTED } from './names.js';

const NUMBERED = String.raw` {0,6}\d{1,7}(?:[:|] |[:|]$|[\t→])|> ?`;
const PREFIX = new RegExp(`^(?:${NUMBERED})`);
/** A dash is a prefix only in a diff. Elsewhere it begins an item of a list. */
const DIFF_PREFIX = new RegExp(`^(?:${NUMBERED}|[+ ]|-(?!----BEGIN|----END))`);
const HAS_PREFIXES = new RegExp(`\\n(?:${NUMBERED}|\\+)`);

/** Hides each line of a value separately, so that the prefixes still fit their lines. */
export const blankLines = (value: string): string => value.replace(/\S.*/g, REDACTED);

/** Applies `map` to the text without its prefixes. Undefined if it has none. */
export function withoutLinePrefixes(
  text: string,
  map: (bare: string) => string,
): string | undefined {
  if (!HAS_PREFIXES.test(text)) return undefined;
  const pattern = text.includes('\n+') ? DIFF_PREFIX : PREFIX;
  const lines = text.split('\n');
  const prefixes = lines.map((line) => pattern.exec(line)?.[0] ?? '');
  const bare = lines.map((line, at) => line.slice(prefixes[at]?.length));
  const mapped = map(bare.join('\n')).split('\n');
  // A private key's lines become one, and the lines after it must keep their own numbers.
  const lost = lines.length - mapped.length;
  const from = lost === 0 ? Infinity : mapped.findIndex((line) => line.includes('-----BEGIN'));
  return mapped.map((line, at) => (prefixes[at > from ? at + lost : at] ?? '') + line).join('\n');
}
