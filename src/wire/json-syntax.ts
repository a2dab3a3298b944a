// Tells JSON from other bytes without building its values, which is most of what parsing costs.
import { limits } from '../model/limits.js';

const code = (character: string): number => character.charCodeAt(0);
const QUOTE = code('"');
const BACKSLASH = code('\\');
const COMMA = code(',');
const COLON = code(':');
const SPACE = code(' ');
const MINUS = code('-');
const ZERO = code('0');
const OPEN_LIST = code('[');
const CLOSE_LIST = code(']');
const OPEN_OBJECT = code('{');
const CLOSE_OBJECT = code('}');
const ESCAPE = /^(?:["\\/bfnrt]|u[\da-fA-F]{4})/;

/** Past the end of any body, so whatever is read from here on fails too. */
const FAILED = 2 ** 29;

function afterSpace(bytes: Buffer, from: number): number {
  for (let at = from; ; at++) {
    const byte = bytes[at] ?? 0;
    if (byte > SPACE || (byte !== SPACE && byte !== 0x0a && byte !== 0x0d && byte !== 0x09))
      return at;
  }
}

function afterString(bytes: Buffer, quote: number): number {
  for (let at = quote + 1; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return at + 1;
    if (byte < SPACE) break;
    if (byte !== BACKSLASH) continue;
    const escaped = bytes[++at];
    const isCommon = escaped === QUOTE || escaped === code('n');
    if (!isCommon && !ESCAPE.test(bytes.toString('latin1', at, at + 5))) break;
  }
  return FAILED;
}

function afterDigits(bytes: Buffer, from: number): number {
  let at = from;
  while ((bytes[at] ?? 0) >= ZERO && (bytes[at] ?? 0) <= ZERO + 9) at++;
  return at > from ? at : FAILED;
}

function afterNumber(bytes: Buffer, from: number): number {
  let at = bytes[from] === MINUS ? from + 1 : from;
  at = bytes[at] === ZERO ? at + 1 : afterDigits(bytes, at);
  if (bytes[at] === code('.')) at = afterDigits(bytes, at + 1);
  if (bytes[at] !== code('e') && bytes[at] !== code('E')) return at;
  const isSigned = bytes[at + 1] === MINUS || bytes[at + 1] === code('+');
  return afterDigits(bytes, at + (isSigned ? 2 : 1));
}

function afterWord(bytes: Buffer, from: number, word: string): number {
  for (let at = 1; at < word.length; at++)
    if (bytes[from + at] !== word.charCodeAt(at)) return FAILED;
  return from + word.length;
}

function afterKey(bytes: Buffer, from: number): number {
  const quote = afterSpace(bytes, from);
  const colon = bytes[quote] === QUOTE ? afterSpace(bytes, afterString(bytes, quote)) : FAILED;
  return bytes[colon] === COLON ? colon + 1 : FAILED;
}

function afterMembers(bytes: Buffer, from: number, close: number, room: number): number {
  if (room === 0) return FAILED;
  let at = afterSpace(bytes, from);
  if (bytes[at] === close) return at + 1;
  do {
    if (close === CLOSE_OBJECT) at = afterKey(bytes, at);
    at = afterSpace(bytes, afterValue(bytes, at, room - 1));
  } while (bytes[at++] === COMMA);
  return bytes[at - 1] === close ? at : FAILED;
}

function afterValue(bytes: Buffer, from: number, room: number): number {
  const at = afterSpace(bytes, from);
  const first = bytes[at];
  if (first === QUOTE) return afterString(bytes, at);
  if (first === OPEN_OBJECT) return afterMembers(bytes, at + 1, CLOSE_OBJECT, room);
  if (first === OPEN_LIST) return afterMembers(bytes, at + 1, CLOSE_LIST, room);
  if (first === code('t')) return afterWord(bytes, at, 'true');
  if (first === code('f')) return afterWord(bytes, at, 'false');
  return first === code('n') ? afterWord(bytes, at, 'null') : afterNumber(bytes, at);
}

/** Whether `JSON.parse` would take this UTF-8, and it is nested no deeper than the limit. */
export function isWellFormedJson(bytes: Buffer): boolean {
  return afterSpace(bytes, afterValue(bytes, 0, limits.jsonDepth)) === bytes.length;
}
