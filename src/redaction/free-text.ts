// Credentials in text that no decoder could read: logs, shell commands, configuration, XML, prose.
import { parseJson } from '../model/json.js';
import { indentOf, maskBlock } from './blocks.js';
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { matchAt } from './search.js';
import { blankLines } from './gutters.js';
import { learnField, maskHeader } from './learning.js';
import { nextMark, type Mark } from './marks.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { LONG_STRING, unquoted } from './settings.js';
import {
  isNamesake,
  isOpaque,
  isPlaceholder,
  isProse,
  isSourceCode,
  isVariableName,
  isWord,
} from './values.js';

// The end is optional, because a body can be cut.
const PEM =
  /(-----BEGIN [A-Z\d ]{0,32}PRIVATE KEY(?: BLOCK)?-----)((?:[\w+/=\s\\:,.]|(?<=\n)[>#]|-(?!-)){1,65536})/g;
const VALUE_FIELD =
  /\\*["']?(?:<\/\w+>)?[\s,]{1,64}["']?value\\*["']?\s{0,8}[:=] {0,8}|<\/\w+>\s{0,64}<value>/iy;
/** A terminal's colours may lie on either side of the sign. */
const COLOUR = String.raw`(?:\x1b\[[\d;]{0,16}m){0,4}`;
const ASSIGNMENT = new RegExp(
  String.raw`(?:\\*["']\]?)?${COLOUR}[ \t]{0,16}(?:=>|:=|=(?!=)|:(?![:/]))${COLOUR}[ \t]{0,16}${COLOUR}`,
  'y',
);
/** Any word is a scheme in an `Authorization` header. */
const ANY_SCHEME = /[A-Z][\w-]{1,31} (?=\S*[\d=_A-Z])/y;
/** After the `PASS` of a test log: a name, a file, or a sentence. */
const TEST_NAME = /: (?:test|example|runner|fuzz|[\w-]+[./ ])/iy;
const AFTER_FLAG = /["']?(?:,\s{0,64}|\r?\n *- +|[ \t]+(?:\\\r?\n\s*)?)(?=[^\s-])(?!["']-)/y;
const TAG_END = /(?: [^<>]{0,256})?(?<!\/)>\s{0,64}(?:<!\[CDATA\[)?/y;
const SCHEME = /(?:bearer|basic|token|digest|negotiate|apikey) +/iy;
const CREDENTIAL_VARIABLE = /^[a-z]+\d?(?:[A-Z][a-z]+)*(?:Token|Key|Credentials?)$/;
/** Their credential is a list of parameters, to the end of the line. */
const LONG_SCHEME = /^(?:digest|aws4|oauth )/i;
const COOKIES = /(?=[\w.-]+=)(?:="[^"\n]*"|[^\s;]|; *(?=[^\s;])){1,16384}/y;
/** A one-time code has six digits or more. */
const COUNT = /^(?:\d{1,5}|\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d+)?[kKM])$/;
const WHOLE_LONG_STRING = new RegExp(LONG_STRING, 'y');
const REST_OF_LINE = /[^\r\n]{0,16384}/y;
/** In source code, what follows a string that ends with a credential's name. */
const AFTER_STRING = /, | [+%] |\)[;\s]/y;
/** A declaration's type, between its name and its value. */
const TYPE = /(?:string|str|String) ?= ?(?=["'`])/y;

function maskPem(head: string, body: string, secrets: Secrets): string {
  // A sentence about keys may quote the first line alone.
  const lines = body.split(/\s+|\\+[nr]/).filter((line) => line.length >= 16);
  for (const line of lines) secrets.remember(line, 'passing');
  return lines.length > 0 || /\d/.test(body) ? head + REDACTED : head + body;
}

/** It ends before the next parameter, a closing tag, or the punctuation of a sentence. */
function bareWord(text: string, at: number): string {
  const [word = ''] = matchAt(/[^\s"'`\\]+/y, text, at)?.split(/[&;,](?=[\w.[\]-]+=)|<\//, 1) ?? [];
  return word.replace(/[,;.)}?]{1,8}$/, '');
}

/** Reads the value that follows one name. */
class Reader {
  constructor(
    private readonly text: string,
    private readonly mark: Mark,
    private readonly secrets: Secrets,
    private readonly isCommand: boolean,
  ) {}

  edit(): Edit | undefined {
    const { text, mark, secrets } = this;
    const { name, end } = mark;
    if (/^(?:bearer|basic)$/i.test(name) && text[end] === ' ') return this.#afterScheme();
    if (name === 'PASS' && matchAt(TEST_NAME, text, end)) return undefined;
    const kind = secrets.names.fieldKind(name);
    const isGroup = /^(?:env|environment|(?:\w+_)?headers)$/.test(name);
    if (!isGroup && !kind.startsWith('credential') && kind !== 'suspect') return undefined;
    const sign = matchAt(ASSIGNMENT, text, end);
    const mayHaveBlock = sign !== undefined && kind !== 'suspect';
    const block = mayHaveBlock ? maskBlock(text, mark, end + sign.length, secrets) : undefined;
    return block ?? (isGroup ? undefined : this.#afterName(sign));
  }

  #afterScheme(): Edit | undefined {
    const { name, end } = this.mark;
    const token = matchAt(/[\w+/=.~-]{8,}/y, this.text, end + 1)?.replace(/\.$/, '');
    if (!token || !isOpaque(token) || /^tokens?(?:-[a-z]+)?$/.test(token)) return undefined;
    return this.#hide(end + 1, token, `${name} `);
  }

  /** What leads to the value: the end of a tag, a `value` field, a sign, or the gap after a flag. */
  #afterName(sign: string | undefined): Edit | undefined {
    const { text } = this;
    const { name, start, end } = this.mark;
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

  /** `isSure` is false where a sentence or source code could look the same. */
  #value(at: number, isSure: boolean): Edit | undefined {
    const { text } = this;
    const { name } = this.mark;
    const long = isSure || text[at - 2] === '=' ? matchAt(WHOLE_LONG_STRING, text, at) : undefined;
    if (long) return this.#hide(at + 3, unquoted(long));
    const quote = matchAt(/"""|'''|\\*["'`]/y, text, at);
    if (quote) return this.#quoted(at + quote.length, quote);
    const cookies = /cookie$/i.test(name) ? matchAt(COOKIES, text, at) : undefined;
    if (cookies) return this.#cookies(at, cookies.replace(/["',]+$/, ''));
    const other = /authorization$/i.test(name) ? matchAt(ANY_SCHEME, text, at) : undefined;
    const scheme = matchAt(SCHEME, text, at) ?? other ?? '';
    if (LONG_SCHEME.test(scheme)) return this.#hide(at, this.#restOfLine(at));
    return this.#bare(at, scheme, isSure);
  }

  #cookies(at: number, cookies: string): Edit {
    learnField(this.mark.name, cookies, this.secrets);
    return [at, at + cookies.length, maskHeader(this.mark.name, cookies)];
  }

  #bare(at: number, scheme: string, isSure: boolean): Edit | undefined {
    const { text, mark } = this;
    const { name } = mark;
    const value = bareWord(text, at + scheme.length);
    const hide = (): Edit | undefined => this.#hide(at + scheme.length, value, scheme);
    const isLineNumber = text[mark.start - 1] === '/' && /^\d+:[\d:]*$/.test(value);
    const isVariable = text[at - 2] === '=' && CREDENTIAL_VARIABLE.test(value);
    if (isLineNumber || isVariable || isSourceCode(name, value, isSure)) return undefined;
    if (isSure) return hide();
    // A setting has its line to itself, and then even words are its value.
    const isSetting = indentOf(text, mark) !== undefined && /^(?!--)(?:[a-z]|.*_)/.test(name);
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
    const { name } = this.mark;
    if (!/[\p{L}\p{N}]/u.test(value) || isNamesake(name, value)) return undefined;
    if (isPlaceholder(value.replace(/^(?:Bearer|Basic) /, ''))) return undefined;
    if (value.startsWith(REDACTED) || value.startsWith('-----')) return undefined;
    const kind = secrets.names.fieldKind(name);
    if (kind === 'credentials' && (/^[\d,.]+k?$/i.test(value) || isWord(value))) return undefined;
    if (kind === 'suspect' && (isWord(value) || /^[/~]|^[\d/]+$|\s/.test(value))) return undefined;
    const unescaped = credential.includes('\\') ? parseJson(`"${credential}"`) : undefined;
    // Text is less sure than a field, so a word in it is never hunted.
    if (!isWord(value) && !/^[a-z]+ [a-z ]+$/i.test(value))
      learnField(name, typeof unescaped === 'string' ? unescaped : credential, secrets);
    return [at, at + typed.length, blankLines(typed)];
  }
}

/** Masks, and remembers, each private key and each value that follows a credential's name. */
export function maskNamed(original: string, secrets: Secrets, isCommand = false): string {
  const text = original.replace(PEM, (_, head: string, body: string) =>
    maskPem(head, body, secrets),
  );
  const edits: Edit[] = [];
  for (let mark = nextMark(text, 0, secrets.names); mark;) {
    const edit = new Reader(text, mark, secrets, isCommand).edit();
    if (edit) edits.push(edit);
    mark = nextMark(text, Math.max(edit?.[1] ?? 0, mark.end), secrets.names);
  }
  return applyEdits(text, edits);
}
