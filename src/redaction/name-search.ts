// Searches raw text for the names that can lead to a credential. A text that has none is spared all
// the slower steps, so this search may report too much but must never miss one.
import { matchAt } from './search.js';
import type { Names } from './names.js';

const LONGEST_NAME = 96;
const NAME_CHARACTERS = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.[\]-]/.test(String.fromCharCode(code))),
);
/** What follows a name that is only a word in a sentence. */
const PROSE = /[,;)]| +[a-z]/iy;
const TAKES_VALUE_AFTER_SPACE = /^-|^(?:bearer|basic|curl)$/i;
const STRING_ASSIGNMENT = /(?:\\*["'][\w-]{1,64}\\*["'])? *= *\\*["']/y;
const PROGRAM = /^(?:docker|podman|mysql|mariadb)[\w-]*$/;
const LATER_CREDENTIAL_FLAG = /(?= )(?:\\\r?\n|[^\r\n]){0,1024}?(?:\s|\\[nt])-(?:e[ =]|-env|p\S)/y;
const NETRC_ENTRY = /\b(?:machine|login|account|port) \S+(?:[\s\d:|>+]|\\[nrt])+$/;

export interface FoundName {
  name: string;
  start: number;
  end: number;
}

const isInName = (text: string, at: number): boolean => NAME_CHARACTERS[text.charCodeAt(at)] === 1;

/** Some names are relevant only because of what follows, as in `env.A = "…"` or `docker … -e`. */
function isRelevantInContext(text: string, { name, end }: FoundName, names: Names): boolean {
  if (PROGRAM.test(name)) return matchAt(LATER_CREDENTIAL_FLAG, text, end) !== undefined;
  return (
    !!matchAt(STRING_ASSIGNMENT, text, end) && names.holdsSecrets(name.split('.').at(-2) ?? '')
  );
}

function isRelevant(text: string, found: FoundName, names: Names): boolean {
  const { name, start, end } = found;
  if (!names.isRelevant(name)) return isRelevantInContext(text, found, names);
  PROSE.lastIndex = end;
  if (!PROSE.test(text) || TAKES_VALUE_AFTER_SPACE.test(name)) return true;
  if (name === 'password' && NETRC_ENTRY.test(text.slice(Math.max(0, start - 128), start)))
    return true;
  return /[<:]/.test(text.charAt(start - 1));
}

/** The first relevant name at or after `from`. */
export function findName(text: string, from: number, names: Names): FoundName | undefined {
  const { parts } = names;
  let hit = parts.find(text, from);
  while (hit) {
    let [start, end] = [hit.index, hit.index + hit[0].length];
    while (start > from && hit.index - start < LONGEST_NAME && isInName(text, start - 1)) start--;
    while (end - hit.index < LONGEST_NAME && isInName(text, end)) end++;
    const found = { name: text.slice(start, end), start, end };
    if (isRelevant(text, found, names)) return found;
    // In raw JSON, the `n` of an escaped line break runs into the name after it.
    if (text[start - 1] === '\\') {
      const unescaped = { name: found.name.slice(1), start: start + 1, end };
      if (isRelevant(text, unescaped, names)) return unescaped;
    }
    // A name in JSON may hold spaces and the like, as in "API key".
    if (text[end] === '"') {
      const before = text.slice(Math.max(from, end - LONGEST_NAME), end);
      if (names.isRelevant(before.slice(before.lastIndexOf('"') + 1))) return found;
    }
    hit = parts.find(text, end);
  }
  return undefined;
}

/** False means that the text has no relevant name and no private key, at any depth of quoting. */
export function mayHoldCredential(text: string, names: Names): boolean {
  // Looking for the word first is faster, because dashes are common.
  const hasPem = text.includes('BEGIN ') && text.includes('-----BEGIN ');
  return hasPem || findName(text, 0, names) !== undefined;
}
