// Finds JSON inside other text: NDJSON, event streams, log lines, strings, and a body that was cut short.
import { parse, type ParseError } from 'jsonc-parser';
import { parseJson } from '../model/json.js';
import { limits } from '../model/limits.js';

const COMMENT = /\/\/[^\r\n]{0,1024}[\r\n]|\/\*(?:(?!\*\/)[^]){0,1024}\*\//y;
const GAP = String.raw`\s{0,64}(?:(?:${COMMENT.source})\s{0,64}){0,32}`;
/** The start of an object or a list that holds a string. An index such as `map["key"]` is not one. */
const START = new RegExp(String.raw`(?:\{|(?<![\w\])])\[)${GAP}(?:[{[]\s{0,64}){0,8}"`, 'g');
const LITERAL = /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const IN_STRING = /["\\\r\n]/g;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/y;

export interface EmbeddedJson {
  start: number;
  end: number;
  value: unknown;
  /** The quote and brackets that were added to complete JSON that was cut short. */
  closing: string;
  /** It has comments or trailing commas, as a settings file may. */
  isJsonc: boolean;
}

/** Where a string's characters end: at its quote, or where it was cut. */
function stringEnd(text: string, from: number): number {
  IN_STRING.lastIndex = from;
  while (IN_STRING.test(text)) {
    const at = (ESCAPE.lastIndex = IN_STRING.lastIndex - 1);
    if (!ESCAPE.test(text)) return at;
    IN_STRING.lastIndex = ESCAPE.lastIndex;
  }
  return text.length;
}

/** Reads as far as the text looks like JSON, and returns the characters that would complete it. */
function scanJson(text: string, start: number): { end: number; closing: string } {
  let closing = '';
  let end = start;
  let isKey = false;
  for (let at = start; at < text.length;) {
    const character = text.charAt(at++);
    if (character === '{' || character === '[') {
      if (closing.length === limits.jsonDepth) break;
      isKey = character === '{';
      closing = (isKey ? '}' : ']') + closing;
      end = at;
    } else if (character === closing[0]) {
      closing = closing.slice(1);
      end = at;
      if (closing === '') break;
    } else if (character === '"') {
      at = stringEnd(text, at);
      if (text[at] !== '"') return isKey ? { end, closing } : { end: at, closing: `"${closing}` };
      at++;
      if (!isKey) end = at;
    } else if (character === ',' || character === ':') {
      isKey = character === ',' && closing[0] === '}';
    } else if (!' \t\r\n'.includes(character)) {
      const token = character === '/' ? COMMENT : LITERAL;
      token.lastIndex = at - 1;
      if (!token.test(text)) break;
      at = token.lastIndex;
      if (token === LITERAL) end = at;
    }
  }
  return { end, closing };
}

function parseJsonc(source: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(source, errors, { allowTrailingComma: true });
  return errors.length === 0 ? value : undefined;
}

export function findJson(text: string): EmbeddedJson[] {
  const found: EmbeddedJson[] = [];
  START.lastIndex = 0;
  for (let opening = START.exec(text); opening; opening = START.exec(text)) {
    const start = opening.index;
    const { end, closing } = scanJson(text, start);
    START.lastIndex = end;
    // A bracket alone may open something else, such as a table of TOML.
    if (end === start + 1) continue;
    const source = text.slice(start, end) + closing;
    const strict = parseJson(source);
    const value = strict ?? parseJsonc(source);
    if (value !== undefined) found.push({ start, end, value, closing, isJsonc: !strict });
  }
  return found;
}
