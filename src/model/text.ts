import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { errorFacts, FaultlineError } from './errors.js';
import { formatBytes, limits } from './limits.js';

/** Detects UTF-16 by its byte order mark, or by the zero byte beside a first ASCII character. */
export function utf16Order(bytes: Buffer): 'LE' | 'BE' | undefined {
  if (bytes.length < 2) return undefined;
  const start = bytes.readUInt16BE(0);
  if (start === 0xfffe || (bytes[0] !== 0 && bytes[1] === 0)) return 'LE';
  return start === 0xfeff || (bytes[0] === 0 && bytes[1] !== 0) ? 'BE' : undefined;
}

/** Text as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ending. */
export function decodeText(bytes: Buffer, source: string): string {
  const order = utf16Order(bytes);
  const text = new TextDecoder(order ? `utf-16${order}` : 'utf-8').decode(bytes);
  const broken = order || isUtf8(bytes) ? text.indexOf('\0') : text.indexOf('\ufffd');
  if (broken >= 0) {
    const line = text.slice(0, broken).split('\n').length;
    throw new FaultlineError('invalid', `${source}:${line}: not UTF-8 or UTF-16; save it as UTF-8`);
  }
  return text.replace(/\r\n?/g, '\n');
}

/** Reads to the end, or until past the limit. A pipe has no size that could be checked beforehand. */
function readUpTo(file: string, limit: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(limit + 1);
    let length = 0;
    let read: number;
    do {
      read = readSync(descriptor, buffer, length, buffer.length - length, null);
      length += read;
    } while (read > 0 && length <= limit);
    return buffer.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

export function readTextFile(file: string, limit: number = limits.ruleFileBytes): string {
  let bytes: Buffer;
  try {
    bytes = readUpTo(file, limit);
  } catch (error) {
    throw new FaultlineError('invalid', `${file}: cannot be read (${errorFacts(error).code})`);
  }
  if (bytes.length <= limit) return decodeText(bytes, file);
  throw new FaultlineError('invalid', `${file}: larger than the limit of ${formatBytes(limit)}`);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Shows control and direction characters as escapes, so text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, unicodeEscape);
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}

/** Cuts a text to this length, and marks the cut with an ellipsis. */
export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;
