/**
 * Most stored bodies are copied into their line as text, and we need to know only that they are JSON.
 * A regular expression tells that about four times as fast as `JSON.parse`, because it builds no
 * objects. It cannot count brackets, so the grammar is written out to a fixed depth.
 */

/** Each level doubles the pattern's length, and V8 does not optimise one of more than 20 KB. */
const DEPTH = 5;

const SPACE = String.raw`[ \t\n\r]*`;
const UNESCAPED = String.raw`[^"\\\x00-\x1f]*`;
const STRING = String.raw`"${UNESCAPED}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${UNESCAPED})*"`;
const NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const SCALAR = `${STRING}|${NUMBER}|true|false|null`;

/** Each item is followed either by a comma and more items, or by the closing bracket. */
function container(open: string, item: string, close: string): string {
  return `${open}${SPACE}(?:${item}${SPACE}(?:,${SPACE}(?!${close})|(?=${close})))*${close}`;
}

function value(depth: number): string {
  if (depth === 0) return `(?:${SCALAR})`;
  const inner = value(depth - 1);
  const array = container('\\[', inner, '\\]');
  const object = container('\\{', `${STRING}${SPACE}:${SPACE}${inner}`, '\\}');
  return `(?:${SCALAR}|${array}|${object})`;
}

let pattern: RegExp | undefined;

/** True means that `JSON.parse` accepts the text. False means only that it has to be tried. */
export function isShallowJson(text: string): boolean {
  return (pattern ??= new RegExp(`^${SPACE}${value(DEPTH)}${SPACE}$`)).test(text);
}
