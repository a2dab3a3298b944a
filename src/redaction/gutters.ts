// A file is often shown with something before each line: its number, a diff's sign, or a quotation mark.
import { REDACTED } from './names.js';

const NUMBERED = String.raw` {0,6}\d{1,7}(?:[:|] |[:|]$|[\t→])|> ?`;
const GUTTER = new RegExp(`^(?:${NUMBERED})`);
/** Elsewhere a dash begins an item of a list. */
const DIFF_GUTTER = new RegExp(`^(?:${NUMBERED}|[+ ]|-(?!----BEGIN|----END))`);
const HAS_GUTTERS = new RegExp(`\\n(?:${NUMBERED}|\\+)`);

/** A value keeps its number of lines, so that each line keeps its gutter. */
export const blankLines = (value: string): string => value.replace(/\S.*/g, REDACTED);

/** Maps the text as it would be without them. Undefined if it has none. */
export function behindGutters(text: string, map: (bare: string) => string): string | undefined {
  if (!HAS_GUTTERS.test(text)) return undefined;
  const pattern = text.includes('\n+') ? DIFF_GUTTER : GUTTER;
  const lines = text.split('\n');
  const gutters = lines.map((line) => pattern.exec(line)?.[0] ?? '');
  const bare = lines.map((line, at) => line.slice(gutters[at]?.length));
  const mapped = map(bare.join('\n')).split('\n');
  // A private key's lines become one, and the lines after it must keep their own numbers.
  const lost = lines.length - mapped.length;
  const from = lost === 0 ? Infinity : mapped.findIndex((line) => line.includes('-----BEGIN'));
  return mapped.map((line, at) => (gutters[at > from ? at + lost : at] ?? '') + line).join('\n');
}
