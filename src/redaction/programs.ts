// The table of programs, and of the flags that give each one a credential.
//
// A flag such as `--api-key` needs no entry, because its name says what it holds. The table is for
// flags such as `-u`, which mean something else to each program.
import { commandWords, type Word } from './shell.js';

export type ValueKind =
  /** `Name: value` */
  | 'header'
  /** `NAME=value` */
  | 'variable'
  /** `user:password` */
  | 'login'
  /** `user:password`, unless it looks like `user:group` or a URL. */
  | 'user'
  /** An API key, unless it looks like a file or a word. */
  | 'key'
  | 'password';

export interface Flag {
  /** Matches the flag, and whatever separates it from its value. */
  pattern: RegExp;
  value: ValueKind;
  /** Matches the text before the flag if it belongs to a program that means something else by it. */
  except?: RegExp;
}

export interface Program {
  name: RegExp;
  flags: Flag[];
}

function flag(spelling: RegExp, value: ValueKind, except?: RegExp): Flag {
  return { pattern: new RegExp(String.raw`(?<!\S)(?:${spelling.source})`, 'g'), value, except };
}

const VARIABLE_FLAGS = [
  flag(/-e(?: +|=)/, 'variable', /(?:^|[\s/])(?:sed|[ef]?grep|rg|perl|ruby|echo) [^|;&\n]*$/),
  flag(/--env(?: +|=)/, 'variable'),
];

/** These count for any program, but only in a field that is known to hold a command. */
export const COMMON_FLAGS = [
  flag(/(?:-H|--headers?)(?: +|=)/, 'header'),
  ...VARIABLE_FLAGS,
  flag(/-u(?: +|=)/, 'user', /(?:^|[\s/])(?:git|sudo) (?!.*curl )[^|;&\n]*$/),
  flag(/--user(?: +|=)/, 'user'),
  flag(/--key(?: +|=)/, 'key'),
];

/** The commands of these programs are recognised in any text. */
export const PROGRAMS: Program[] = [
  {
    name: /curl(?= )/g,
    flags: [flag(/(?:-[sSfLkiv]{0,6}[uU]|--user|--proxy-user)[ =]?/, 'login'), ...COMMON_FLAGS],
  },
  { name: /(?:docker|docker-compose|podman)(?= )/g, flags: VARIABLE_FLAGS },
];

/** After `--name` or `-iname`, a program's name is that of a container or a file. */
export function isNameArgument(text: string, nameStart: number): boolean {
  return /-i?name[ =][\w-]*$/.test(text.slice(Math.max(0, nameStart - 64), nameStart));
}

// MySQL's `-pPASSWORD` takes more care than a row of the table. `mysql` is often the name of a
// directory or a container, and other programs have flags such as `-print` and `-p3306:3306`.
const MYSQL = /\b(?:mysql|mariadb)[\w-]{0,32}(?= )/g;
const MOST_MYSQL_WORDS = 64;
const LONGEST_MYSQL_COMMAND = 16_384;
/**
 * Each mention of MySQL is read as the start of a command, so mentions that are close together read the
 * same words again. Past this many readings of a whole text, every later `-p` word counts as a password.
 */
const MOST_READINGS = 4;
const SHORT_TEXT = 256;
const ANY_P_FLAG = /(?<![^\s`])-p[^\s`]+/g;
const PORT_FLAG = /^-p["']?(?:[\d.]+|\[[\d:]+\]|\$\{?\w+\}?):[\d:$]/;
const USER_FLAG = /^-(?:u(?!ser$)|-user)/;
/** As in `-print0`, `-pR` or `-p8080`. */
const OTHER_P_FLAG = /^-p(?!["'])(?:[a-z-]*[A-Z0]?|\d{1,5})(?:$|["')])/;
/** After one of these words comes the name of a command. */
const WRAPPER = /^(?:--?|\w+=.*|sudo|RUN|if|then|do)$/;

/** Whether the word after this text is in the place of a command's name. */
function precedesCommand(before: string): boolean {
  if (/["'`]$|(?:^|[\n;&|($#>:])[ \t]*$/.test(before)) return true;
  const [last = '', ...earlier] = before.trimEnd().split(/\s/).reverse();
  // In `ssh -t host mysql` and `docker exec -it db mysql`, the last word is where it runs.
  const runner = earlier.find((word) => !word.startsWith('-'));
  return WRAPPER.test(last) || (/^\w/.test(last) && (runner === 'ssh' || runner === 'exec'));
}

/** A command may be inside backticks or parentheses, and then it ends with them. */
function untilClosing(text: string, words: Word[]): Word[] {
  const last = words.findIndex((word) => text[word.end] === '`' || /^[^("']*\)$/.test(word.text));
  return last < 0 ? words : words.slice(0, last + 1);
}

function allPFlags(text: string, from: number): Word[] {
  return Array.from(text.slice(from).matchAll(ANY_P_FLAG), ({ 0: flag, index }) => ({
    start: from + index,
    end: from + index + flag.length,
    text: flag,
  }));
}

/** The `-pPASSWORD` words of each MySQL command in a text. */
export function mysqlPasswordFlags(text: string): Word[] {
  const found = new Map<number, Word>();
  let charactersLeft = MOST_READINGS * Math.max(text.length, SHORT_TEXT);
  for (const { 0: name, index } of text.matchAll(MYSQL)) {
    if (charactersLeft < 0) {
      for (const word of allPFlags(text, index)) found.set(word.start, word);
      break;
    }
    const before = text.slice(Math.max(0, index - 512), index);
    const isDirectory = before.endsWith('/') && !before.endsWith('bin/');
    if (isDirectory || isNameArgument(text, index)) continue;
    const start = index + name.length;
    const words = commandWords(
      text.slice(0, start + LONGEST_MYSQL_COMMAND),
      start,
      MOST_MYSQL_WORDS,
    );
    charactersLeft -= (words.at(-1)?.end ?? index) - index;
    const own = untilClosing(text, words);
    const flags = own.filter((word) => /^-p./.test(word.text));
    const [first, ...others] = flags.filter((word) => !PORT_FLAG.test(word.text));
    if (!first) continue;
    const logsIn =
      own.some((word) => USER_FLAG.test(word.text)) ||
      flags.some((word) => !OTHER_P_FLAG.test(word.text));
    if (!logsIn && !precedesCommand(before.replace(/[\w./-]{0,64}\/$/, ''))) continue;
    for (const word of [first, ...others.filter((other) => !OTHER_P_FLAG.test(other.text))])
      found.set(word.start, word);
  }
  return [...found.values()];
}
