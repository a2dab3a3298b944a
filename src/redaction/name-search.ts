// Searches raw text for the names that can lead to a credential. A text that has none is spared all
// the slower steps, so this search may report too much but must never miss one.
import { NAME_PARTS, type Names } from './names.js';
import { matchAt, WordSearch, type WordTest } from './search.js';
import { TOKEN_PREFIXES, tokenAt } from './token-shapes.js';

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

const searches = new WeakMap<Names, WordSearch>();

/** One search finds both names and the prefixes of tokens, so a harmless text is read only once. */
function searchOf(names: Names): WordSearch {
  let search = searches.get(names);
  if (!search) {
    search = new WordSearch([...NAME_PARTS.split('|'), ...TOKEN_PREFIXES], names.declaredSecret);
    searches.set(names, search);
  }
  return search;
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

/** Widens a part of a name to the whole name, which starts at `from` or later. */
function wholeName(text: string, from: number, partStart: number, partEnd: number): FoundName {
  let [start, end] = [partStart, partEnd];
  while (start > from && partStart - start < LONGEST_NAME && isInName(text, start - 1)) start--;
  while (end - partStart < LONGEST_NAME && isInName(text, end)) end++;
  return { name: text.slice(start, end), start, end };
}

/** Makes the test that a search applies to each part of a name that it finds. */
function nameTest(text: string, from: number, names: Names): WordTest<FoundName> {
  let testedTo = from;
  return (partStart, partEnd) => {
    if (partStart < testedTo) return undefined;
    const found = wholeName(text, from, partStart, partEnd);
    const { name, start, end } = found;
    testedTo = end;
    if (isRelevant(text, found, names)) return found;
    // In raw JSON, the `n` of an escaped line break runs into the name after it.
    if (text[start - 1] === '\\') {
      const unescaped = { name: name.slice(1), start: start + 1, end };
      if (isRelevant(text, unescaped, names)) return unescaped;
    }
    if (text[end] !== '"') return undefined;
    // A name in JSON may hold spaces and the like, as in "API key".
    const before = text.slice(Math.max(from, end - LONGEST_NAME), end);
    return names.isRelevant(before.slice(before.lastIndexOf('"') + 1)) ? found : undefined;
  };
}

/** The first relevant name at or after `from`. */
export function findName(text: string, from: number, names: Names): FoundName | undefined {
  return searchOf(names).find(text, from, nameTest(text, from, names));
}

/** False means that the text has no relevant name, no known token and no private key. */
export function mayHoldCredential(text: string, names: Names): boolean {
  // Looking for the word first is faster, because dashes are common.
  if (text.includes('BEGIN ') && text.includes('-----BEGIN ')) return true;
  const testName = nameTest(text, 0, names);
  const test: WordTest<unknown> = (start, end) => tokenAt(text, start) ?? testName(start, end);
  return searchOf(names).find(text, 0, test) !== undefined;
}
