// From an entry to the bytes of its line.
import type { JsonObject } from '../model/json.js';
import type { Entry, EntryOf } from '../model/records.js';
import { unicodeEscape } from '../model/text.js';
import { VerbatimJson } from '../redaction/bodies.js';
import { parseOnDemand } from './unparsed.js';

/** Legal in JSON, but some tools count them as line breaks and terminals obey them. */
const UNSAFE_CHARACTERS = /[\u007f-\u009f\u2028\u2029]/g;

export const escapeUnsafe = (json: string): string =>
  json.replace(UNSAFE_CHARACTERS, unicodeEscape);

export function toFileBytes(lines: string): Buffer {
  // Plain ASCII, as most lines are, is told and copied far faster than it can be searched and encoded.
  if (Buffer.byteLength(lines) === lines.length && !lines.includes('\x7f'))
    return Buffer.from(lines, 'latin1');
  return Buffer.from(escapeUnsafe(lines));
}

const OBJECT = Symbol('object');
const LIST = Symbol('list');
const END = Symbol('end');

/** Tells whether a value has the JSON of the one before it, far faster than that JSON can be written. */
class Repeats {
  /** The last value's keys and leaves, in order. */
  #parts: unknown[] = [];
  #at = 0;
  #isSame = false;

  isRepeat(value: object): boolean {
    this.#at = 0;
    this.#isSame = true;
    this.#visit(value as JsonObject);
    return this.#isSame;
  }

  #visit(container: JsonObject): void {
    const isList = Array.isArray(container);
    this.#note(isList ? LIST : OBJECT);
    for (const key in container) {
      const value = container[key];
      if (value === undefined && !isList) continue;
      this.#note(key);
      if (typeof value === 'object' && value !== null) this.#visit(value as JsonObject);
      else this.#note(value);
    }
    this.#note(END);
  }

  #note(part: unknown): void {
    const at = this.#at++;
    if (this.#parts[at] === part) return;
    this.#parts[at] = part;
    this.#isSame = false;
  }
}

type Bodies = Pick<EntryOf<'response'>, 'body' | 'requestBody'>;

export const bodyJson = (body: unknown): string =>
  body instanceof VerbatimJson ? body.text : JSON.stringify(body);

/** Gives an entry's fields as JSON, without the braces. */
export class FieldWriter {
  #messages = new Repeats();
  #lastMessage = '';

  write(entry: Entry): string {
    if ('body' in entry && entry.body !== undefined) return this.#endingWith(entry, 'body');
    if ('requestBody' in entry && entry.requestBody !== undefined)
      return this.#endingWith(entry, 'requestBody');
    return entry.type === 'message' ? this.#message(entry) : JSON.stringify(entry).slice(1, -1);
  }

  #endingWith(entry: Entry & Bodies, field: keyof Bodies): string {
    const body = entry[field];
    entry[field] = undefined;
    const others = this.write(entry);
    if (body instanceof VerbatimJson) parseOnDemand(entry, field, body.text);
    else entry[field] = body;
    return `${others},"${field}":${bodyJson(body)}`;
  }

  /** A run of a stream's messages, such as the pieces of one text, differ in nothing but their size. */
  #message(entry: EntryOf<'message'>): string {
    const { bytes } = entry;
    entry.bytes = undefined;
    if (!this.#messages.isRepeat(entry)) this.#lastMessage = JSON.stringify(entry).slice(1, -1);
    entry.bytes = bytes;
    return bytes === undefined ? this.#lastMessage : `${this.#lastMessage},"bytes":${bytes}`;
  }
}
