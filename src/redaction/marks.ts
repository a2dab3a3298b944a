// Finds the names in a text that could mark a credential, in one pass.
import { matchAt } from './search.js';
import type { Names } from './names.js';

const LONGEST_NAME = 96;
const NAME_CHARACTERS = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.[\]-]/.test(String.fromCharCode(code))),
);
/** A word in a sentence, which gives nothing a value. */
const PROSE = /[,;)]| +[a-z]/iy;
const LEADS_A_VALUE = /^-|^(?:bearer|basic|curl)$/i;
const GIVES_A_STRING = /(?:\\*["'][\w-]{1,64}\\*["'])? *= *\\*["']/y;
const PROGRAM = /^(?:docker|podman|mysql|mariadb)[\w-]*$/;
const GIVES_A_FLAG = /(?= )(?:\\\r?\n|[^\r\n]){0,1024}?(?:\s|\\[nt])-(?:e[ =]|-env|p\S)/y;
const AFTER_LOGIN = /\b(?:machine|login|account|port) \S+(?:[\s\d:|>+]|\\[nrt])+$/;

export interface Mark {
  name: string;
  start: number;
  end: number;
}

const isInName = (text: string, at: number): boolean => NAME_CHARACTERS[text.charCodeAt(at)] === 1;

/** A name that matters only by what follows: TOML's `env.A = "…"`, or `docker … -e`. */
function marksByContext(text: string, { name, end }: Mark, names: Names): boolean {
  if (PROGRAM.test(name)) return matchAt(GIVES_A_FLAG, text, end) !== undefined;
  return !!matchAt(GIVES_A_STRING, text, end) && names.holdsSecrets(name.split('.').at(-2) ?? '');
}

function marks(text: string, mark: Mark, names: Names): boolean {
  const { name, start, end } = mark;
  if (!names.matters(name)) return marksByContext(text, mark, names);
  PROSE.lastIndex = end;
  if (!PROSE.test(text) || LEADS_A_VALUE.test(name)) return true;
  if (name === 'password' && AFTER_LOGIN.test(text.slice(Math.max(0, start - 128), start)))
    return true;
  return /[<:]/.test(text.charAt(start - 1));
}

/** The text may be JSON as it came, where the `n` of a line break runs into the name after it. */
export function nextMark(text: string, from: number, names: Names): Mark | undefined {
  const { stems } = names;
  let found = stems.find(text, from);
  while (found) {
    let [start, end] = [found.index, found.index + found[0].length];
    while (start > from && found.index - start < LONGEST_NAME && isInName(text, start - 1)) start--;
    while (end - found.index < LONGEST_NAME && isInName(text, end)) end++;
    const mark = { name: text.slice(start, end), start, end };
    if (marks(text, mark, names)) return mark;
    if (text[start - 1] === '\\') {
      const unescaped = { name: mark.name.slice(1), start: start + 1, end };
      if (marks(text, unescaped, names)) return unescaped;
    }
    // A name in JSON may hold spaces and the like, as in "API key".
    if (text[end] === '"') {
      const before = text.slice(Math.max(from, end - LONGEST_NAME), end);
      if (names.matters(before.slice(before.lastIndexOf('"') + 1))) return mark;
    }
    found = stems.find(text, end);
  }
  return undefined;
}

/** False means that no name in the text, at any depth of quoting, marks a credential. */
export function hasMark(text: string, names: Names): boolean {
  // A search for the dashes would stop at every one in the text.
  const hasPem = text.includes('BEGIN ') && text.includes('-----BEGIN ');
  return hasPem || nextMark(text, 0, names) !== undefined;
}
