// Finds the value that follows a credential's name in text that no parser can read, such as a log,
// source code or a sentence: `password=X`, `token: X`, `--api-key X`, `<secret>X</secret>`, `Bearer X`
// and the block under `env:`. It also hides PEM private keys. Prose and code mention these names too,
// so values.ts helps to tell `token: a1b2c3` from `token: string`.
import { parseJson } from '../model/json.js';
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { matchAt } from './search.js';
import { blankLines } from './line-prefixes.js';
import { learnField, learnIfGenerated, maskHeader } from './hiding.js';
import { findName, type FoundName } from './name-search.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { LONG_STRING, unquoted } from './config-files.js';
import {
  hasOtherMeaning,
  looksGenerated,
  isPlaceholder,
  isProse,
  isSourceCode,
  isVariableName,
  isWord,
} from './values.js';

/** The END line is optional, because a body can be cut short. */
const PEM =
  /(-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----)((?:[\w+/=\s\\:,.]|(?<=\n)[>#]|-(?!-)){1,65536})/g;
/** What leads from the name to the value in `name: DB_PASSWORD, value: X`, or its XML form. */
const VALUE_FIELD =
  /\\*["']?(?:<\/\w+>)?[\s,]{1,64}["']?value\\*["']?\s{0,8}[:=] {0,8}|<\/\w+>\s{0,64}<value>/iy;
/** A terminal's colour codes can be on either side of the `=` or `:`. */
const COLOUR = String.raw`(?:\x1b\[[\d;]{0,16}m){0,4}`;
const ASSIGNMENT = new RegExp(
  String.raw`(?:\\*["']\]?)?${COLOUR}[ \t]{0,16}(?:=>|:=|=(?!=)|:(?![:/]))${COLOUR}[ \t]{0,16}${COLOUR}`,
  'y',
);
/** In an `Authorization` header, any capitalised word can be the scheme. */
const ANY_SCHEME = /[A-Z][\w-]{1,31} (?=\S*[\d=_A-Z])/y;
/** What follows `PASS` in a test log, where it is not short for a password. */
const TEST_NAME = /: (?:test|example|runner|fuzz|[\w-]+[./ ])/iy;
/** The gap between a flag and its value, on a command line or in a JSON or YAML list. */
const AFTER_FLAG = /["']?(?:,\s{0,64}|\r?\n *- +|[ \t]+(?:\\\r?\n\s*)?)(?=[^\s-])(?!["']-)/y;
const TAG_END = /(?: [^<>]{0,256})?(?<!\/)>\s{0,64}(?:<!\[CDATA\[)?/y;
const SCHEME = /(?:bearer|basic|token|digest|negotiate|apikey) +/iy;
/** A variable in source code, as in `token = accessToken`. */
const CREDENTIAL_VARIABLE = /^[a-z]+\d?(?:[A-Z][a-z]+)*(?:Token|Key|Credentials?)$/;
/** These schemes take a list of parameters, so the credential runs to the end of the line. */
const LONG_SCHEME = /^(?:digest|aws4|oauth )/i;
const COOKIES = /(?=[\w.-]+=)(?:="[^"\n]*"|[^\s;]|; *(?=[^\s;])){1,16384}/y;
/** A number of tokens. Six plain digits or more could be a one-time code instead. */
const COUNT = /^(?:\d{1,5}|\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d+)?[kKM])$/;
const WHOLE_LONG_STRING = new RegExp(LONG_STRING, 'y');
const REST_OF_LINE = /[^\r\n]{0,16384}/y;
/** Shows that a quote closes a string and does not open one, as in `log("token:", token)`. */
const AFTER_STRING = /, | [+%] |\)[;\s]/y;
/** The type in `const apiKey: string = "X"`. */
const TYPE = /(?:string|str|String) ?= ?(?=["'`])/y;

function maskPem(head: string, body: string, secrets: Secrets): string {
  // A sentence about keys may quote the BEGIN line with no key after it.
  const lines = body.split(/\s+|\\+[nr]/).filter((line) => line.length >= 16);
  for (const line of lines) secrets.remember(line, 'passing');
  return lines.length > 0 || /\d/.test(body) ? head + REDACTED : head + body;
}

/** An unquoted value, which ends before the next parameter, a closing tag or a sentence's full stop. */
function bareWord(text: string, at: number): string {
  const [word = ''] = matchAt(/[^\s"'`\\]+/y, text, at)?.split(/[&;,](?=[\w.[\]-]+=)|<\//, 1) ?? [];
  return word.replace(/[,;.)}?]{1,8}$/, '');
}

/** A map or a list on one level, as in `env = { A = "X" }`. */
const INLINE = /\{[^{}]{1,4096}\}|\[[^[\]]{1,4096}\]/y;
const INLINE_VALUE = /([:=[,]\s*["'])([^"'\n]+)(?=["']\s*[,}\]])/g;
/** The end of the line before an indented YAML block. */
const OPENING = /(?:[|>][+-]?)?\r?\n/y;
const LINE_VALUE = /^( +(?! )(?:- )?(?:[\w.-]+(?:: +|=))?|- (?:[\w.-]+(?:: +|=))?)(\S.*)$/gm;

/** The name's indentation. Undefined unless it is the first word of its line. */
function indentOf(text: string, { start }: FoundName): number | undefined {
  return /(?:^|\n)([ \t-]*)$/.exec(text.slice(Math.max(0, start - 80), start))?.[1]?.length;
}

/** Hides the values in the brackets or the indented block at `at`. Undefined if there is none. */
function maskBlock(text: string, found: FoundName, at: number, secrets: Secrets): Edit | undefined {
  const blank = (whole: string, lead: string, value: string): string => {
    const isCount = /^\d+$/.test(value) && /tokens/i.test(found.name);
    // A list of secrets often holds only their names, such as `db_password`.
    const isName = /^[a-z]+(?:_[a-z]+)+$/.test(value) && secrets.names.isRelevant(value);
    if (isCount || isName || /\b(?:name|type): *["']?$/.test(lead) || isVariableName(value))
      return whole;
    learnIfGenerated(value.replace(/^["']|["']$/g, ''), secrets);
    return lead + REDACTED;
  };
  const inline = matchAt(INLINE, text, at);
  if (inline) return [at, at + inline.length, inline.replace(INLINE_VALUE, blank)];

  const opening = matchAt(OPENING, text, at);
  const indent = indentOf(text, found);
  if (!opening || indent === undefined || !/^[a-z]/.test(found.name)) return undefined;
  const lines = String.raw`(?:(?: {${indent + 1}}| {${indent}}- ).*\r?\n?){1,999}`;
  const from = at + opening.length;
  const block = matchAt(new RegExp(lines, 'y'), text, from);
  if (!block) return undefined;
  const shown = block.replace(LINE_VALUE, (whole, lead: string, value: string) =>
    /^(?:- )?[\w.-]+:$/.test(value) ? whole : blank(whole, lead, value),
  );
  return [from, from + block.length, shown];
}

/** Reads the value that follows one name. */
class AssignmentReader {
  constructor(
    private readonly text: string,
    private readonly found: FoundName,
    private readonly secrets: Secrets,
    private readonly isCommand: boolean,
  ) {}

  edit(): Edit | undefined {
    const { text, found, secrets } = this;
    const { name, end } = found;
    if (/^(?:bearer|basic)$/i.test(name) && text[end] === ' ') return this.#afterScheme();
    if (name === 'PASS' && matchAt(TEST_NAME, text, end)) return undefined;
    const kind = secrets.names.fieldKind(name);
    const holdsPairs = /^(?:env|environment|(?:\w+_)?headers)$/.test(name);
    if (!holdsPairs && !kind.startsWith('credential') && kind !== 'ambiguous') return undefined;
    const sign = matchAt(ASSIGNMENT, text, end);
    const mayHaveBlock = sign !== undefined && kind !== 'ambiguous';
    const block = mayHaveBlock ? maskBlock(text, found, end + sign.length, secrets) : undefined;
    return block ?? (holdsPairs ? undefined : this.#afterName(sign));
  }

  #afterScheme(): Edit | undefined {
    const { name, end } = this.found;
    const token = matchAt(/[\w+/=.~-]{8,}/y, this.text, end + 1)?.replace(/\.$/, '');
    if (!token || !looksGenerated(token) || /^tokens?(?:-[a-z]+)?$/.test(token)) return undefined;
    return this.#hide(end + 1, token, `${name} `);
  }

  /** The value comes after an XML tag, a `value` field, a `=` or `:`, or the space after a flag. */
  #afterName(sign: string | undefined): Edit | undefined {
    const { text } = this;
    const { name, start, end } = this.found;
    const isTag = /<(?:\w+:)?$/.test(text.slice(Math.max(0, start - 16), start));
    const tag = isTag ? matchAt(TAG_END, text, end) : undefined;
    if (tag) return this.#element(end + tag.length);
    const field = matchAt(VALUE_FIELD, text, end);
    if (field?.endsWith('>')) return this.#element(end + field.length);
    if (field) return this.#value(end + field.length, true);
    if (sign) {
      const at = end + sign.length;
      return this.#value(at + (matchAt(TYPE, text, at)?.length ?? 0), sign === '=');
    }
    const gap = /^(?!--no-)-/.test(name) ? matchAt(AFTER_FLAG, text, end) : undefined;
    return gap ? this.#value(end + gap.length, this.isCommand || gap !== ' ') : undefined;
  }

  #element(at: number): Edit | undefined {
    return this.#hide(at, matchAt(/[^<]{1,16384}?(?=\]\]>|\s*<\/)|[^<\s]+$/y, this.text, at) ?? '');
  }

  /** `isCertain` is true after `=` or a flag, and false where this could be a sentence or code. */
  #value(at: number, isCertain: boolean): Edit | undefined {
    const { text } = this;
    const { name } = this.found;
    const long =
      isCertain || text[at - 2] === '=' ? matchAt(WHOLE_LONG_STRING, text, at) : undefined;
    if (long) return this.#hide(at + 3, unquoted(long));
    const quote = matchAt(/"""|'''|\\*["'`]/y, text, at);
    if (quote) return this.#quoted(at + quote.length, quote);
    const cookies = /cookie$/i.test(name) ? matchAt(COOKIES, text, at) : undefined;
    if (cookies) return this.#cookies(at, cookies.replace(/["',]+$/, ''));
    const other = /authorization$/i.test(name) ? matchAt(ANY_SCHEME, text, at) : undefined;
    const scheme = matchAt(SCHEME, text, at) ?? other ?? '';
    if (LONG_SCHEME.test(scheme)) return this.#hide(at, this.#restOfLine(at));
    return this.#bare(at, scheme, isCertain);
  }

  #cookies(at: number, cookies: string): Edit {
    learnField(this.found.name, cookies, this.secrets);
    return [at, at + cookies.length, maskHeader(this.found.name, cookies)];
  }

  #bare(at: number, scheme: string, isCertain: boolean): Edit | undefined {
    const { text, found } = this;
    const { name } = found;
    const value = bareWord(text, at + scheme.length);
    const hide = (): Edit | undefined => this.#hide(at + scheme.length, value, scheme);
    const isLineNumber = text[found.start - 1] === '/' && /^\d+:[\d:]*$/.test(value);
    const isVariable = text[at - 2] === '=' && CREDENTIAL_VARIABLE.test(value);
    if (isLineNumber || isVariable || isSourceCode(name, value, isCertain)) return undefined;
    if (isCertain) return hide();
    // A name that begins its line is a setting, so even plain words count as its value.
    const isSetting = indentOf(text, found) !== undefined && /^(?!--)(?:[a-z]|.*_)/.test(name);
    const line = isSetting ? this.#restOfLine(at) : '';
    if (/pass/.test(name) && /^[\w ]+ \w+$/.test(line)) return this.#hide(at, line);
    if (value === name || (/^token$/i.test(name) && COUNT.test(value))) return undefined;
    if (line === value) return hide();
    const isHeader = scheme !== '' && /authorization/i.test(name);
    return isVariableName(value) || (isProse(value) && !isHeader) ? undefined : hide();
  }

  #restOfLine(at: number): string {
    return matchAt(REST_OF_LINE, this.text, at)?.trimEnd() ?? '';
  }

  #quoted(from: number, quote: string): Edit | undefined {
    const { text } = this;
    if (matchAt(AFTER_STRING, text, from)) return undefined;
    let end = from;
    for (; end < text.length && text[end] !== '\n' && text[end] !== '\r'; end++)
      if (text.startsWith(quote, end) && text[end - 1] !== '\\') break;
    return this.#hide(from, text.slice(from, end));
  }

  #hide(at: number, typed: string, scheme = ''): Edit | undefined {
    const value = typed.trim();
    const credential = scheme + value;
    const { secrets } = this;
    const { name } = this.found;
    if (!/[\p{L}\p{N}]/u.test(value) || hasOtherMeaning(name, value)) return undefined;
    if (isPlaceholder(value.replace(/^(?:Bearer|Basic) /, ''))) return undefined;
    if (value.startsWith(REDACTED) || value.startsWith('-----')) return undefined;
    const kind = secrets.names.fieldKind(name);
    if (kind === 'credentials' && (/^[\d,.]+k?$/i.test(value) || isWord(value))) return undefined;
    if (kind === 'ambiguous' && (isWord(value) || /^[/~]|^[\d/]+$|\s/.test(value)))
      return undefined;
    const unescaped = credential.includes('\\') ? parseJson(`"${credential}"`) : undefined;
    // A guess about text can be wrong, so plain words are hidden here but never remembered.
    if (!isWord(value) && !/^[a-z]+ [a-z ]+$/i.test(value))
      learnField(name, typeof unescaped === 'string' ? unescaped : credential, secrets);
    return [at, at + typed.length, blankLines(typed)];
  }
}

/** Hides and remembers each private key, and each value that follows a credential's name. */
export function maskAssignments(original: string, secrets: Secrets, isCommand = false): string {
  const text = original.replace(PEM, (_, head: string, body: string) =>
    maskPem(head, body, secrets),
  );
  const edits: Edit[] = [];
  for (let found = findName(text, 0, secrets.names); found;) {
    const edit = new AssignmentReader(text, found, secrets, isCommand).edit();
    if (edit) edits.push(edit);
    found = findName(text, Math.max(edit?.[1] ?? 0, found.end), secrets.names);
  }
  return applyEdits(text, edits);
}
