// Splits a shell command into words. The command may be quoted in a sentence or a log, or cut
// short, so nothing here is an error: a quote that is never closed runs to the end of its line.
import { matchAt } from './search.js';

export interface Word {
  start: number;
  end: number;
  /** As it was typed, with its quotes. */
  text: string;
}

const LINE_CONTINUATION = /\\\r?\n/y;
/** The `;` of `&quot;` does not end a command. */
const HTML_ENTITY = /&#?\w{1,8};/y;
/** An `&` inside a word, as in a URL's query, does not end a command. */
const COMMAND_END = /[\r\n;|]|&(?=[&\s])/y;
/** A subcommand or a call, such as `$(ls | head)` or `count(*)`. */
const PARENTHESES = /\([^)\n]{0,256}\)/y;
/** The backtick is here because Markdown puts one on each side of a command. */
const WORD_BREAK = /[\s`]/;
const PLAIN_CHARACTERS = /[^\s`"'\\&(;|]+/y;

/** Where the string that opens at `start` ends. `closing` is its quotation mark. */
function stringEnd(text: string, start: number, closing: string): number {
  // Inside another string, the quotation marks of this one are escaped too.
  const hasEscapes = text[start] === '"';
  let at = text.indexOf(closing, start) + 1;
  while (at < text.length && text[at] !== '\n' && !text.startsWith('\r\n', at)) {
    if (text[at] === closing) return at + 1;
    const continuation = text[at] === '\\' ? matchAt(LINE_CONTINUATION, text, at) : undefined;
    at += continuation?.length ?? (hasEscapes && text[at] === '\\' ? 2 : 1);
  }
  return Math.min(at, text.length);
}

/** Where the next part of a word ends: a string, an escaped character or a run of plain ones. */
function partEnd(text: string, at: number): number {
  const character = text.charAt(at);
  if (character === '"' || character === "'") return stringEnd(text, at, character);
  if (character === '\\') {
    const next = text.charAt(at + 1);
    return next === '"' || next === "'" ? stringEnd(text, at, next) : at + 2;
  }
  if (character === '&') return at + (matchAt(HTML_ENTITY, text, at)?.length ?? 1);
  if (character === '(') return at + (matchAt(PARENTHESES, text, at)?.length ?? 1);
  return at + (matchAt(PLAIN_CHARACTERS, text, at)?.length ?? 1);
}

const endsCommand = (text: string, at: number): boolean =>
  at >= text.length || (text[at] !== ' ' && matchAt(COMMAND_END, text, at) !== undefined);

const gapLength = (text: string, at: number): number =>
  WORD_BREAK.test(text.charAt(at)) ? 1 : (matchAt(LINE_CONTINUATION, text, at)?.length ?? 0);

/** The word that begins at `start`. It is empty if none does. */
export function wordAt(text: string, start: number): Word {
  let end = start;
  while (!endsCommand(text, end) && gapLength(text, end) === 0) end = partEnd(text, end);
  end = Math.min(end, text.length);
  return { start, end, text: text.slice(start, end) };
}

/** The words from `start` to the end of the command, but no more than `limit` of them. */
export function commandWords(text: string, start: number, limit = Infinity): Word[] {
  const words: Word[] = [];
  let at = start;
  while (words.length < limit && !endsCommand(text, at)) {
    const word = wordAt(text, at);
    if (word.text !== '') words.push(word);
    at = word.text === '' ? at + gapLength(text, at) : word.end;
  }
  return words;
}

/** Maps what is between a word's outer quotes, and keeps the quotes. */
export function insideQuotes(word: string, map: (text: string) => string): string {
  const opening = /^["']/.exec(word)?.[0];
  if (!opening) return map(word);
  const closing = word.length > 1 && word.endsWith(opening) ? opening : '';
  return opening + map(word.slice(1, word.length - closing.length)) + closing;
}
