// Credentials in text that no decoder could read: logs, shell commands, configuration, XML, prose.
import { parseJson } from '../model/json.js';
import { applyEdits, type Edit } from './edits.js';
import { learnField, learnSuspect, maskHeader } from './learning.js';
import { nextMark, type Mark } from './marks.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isNamesake, isOpaque, isPlaceholder, isVariableName, isWord } from './values.js';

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
/** Source code that passes a credential on by its name. */
const REFERENCE =
  /^(?:self|this|os|process|config|settings|args|options)(?:\.[A-Za-z_]+)+[[!]?$|^[&@:][a-z_]+(?:\[\w*\]?)?$/;
const CREDENTIAL_VARIABLE = /^[a-z]+\d?(?:[A-Z][a-z]+)*(?:Token|Key|Credentials?)$/;
/** After the `PASS` of a test log: a name, a file, or a sentence. */
const TEST_NAME = /: (?:test|example|bench|fuzz|[\w-]+[./ ])/iy;
const AFTER_FLAG = /["']?(?:,\s{0,64}|\r?\n *- +|[ \t]+(?:\\\r?\n\s*)?)(?=[^\s-])(?!["']-)/y;
const TAG_END = /(?: [^<>]{0,256})?(?<!\/)>\s{0,64}(?:<!\[CDATA\[)?/y;
const SCHEME = /(?:bearer|basic|token|digest|negotiate|apikey) +/iy;
const BARE = /[^\s"'`\\]+/y;
const BLOCK = /(?:[|>][+-]?)?\r?\n/y;
/** A call, a member or a type in source code. */
const CODE = /^\$?(?:[\w.]|\?\.|->){1,64}[(<[]|^[a-z]+(?:\??\.[a-z_]+)+$|^[[{(]/i;
/** In source code, what follows a string that ends with a credential's name. */
const AFTER_STRING = /, | [+%] |\)[;\s]/y;
/** A declaration's type, between its name and its value. */
const TYPE = /(?:string|str|String) ?= ?(?=["'`])/y;
const CURL_LOGIN =
  /(\s(?:-[sSfLkiv]{0,6}[uU]|--user|--proxy-user)[ =]?["']?[^\s:"']{0,256}:)([^\s"']+)/g;

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function maskPem(head: string, body: string, secrets: Secrets): string {
  // A sentence about keys may quote the first line alone.
  const lines = body.split(/\s+|\\+[nr]/).filter((line) => line.length >= 16);
  for (const line of lines) secrets.remember(line, 'passing');
  return lines.length > 0 || /\d/.test(body) ? head + REDACTED : head + body;
}

class Reader {
  constructor(
    private readonly text: string,
    private readonly mark: Mark,
    private readonly secrets: Secrets,
    private readonly isCommand: boolean,
  ) {}

  edit(): Edit | undefined {
    const { text, mark, secrets } = this;
    const { name, start, end } = mark;
    if (/^curl$/i.test(name)) return this.#curl();
    if (/^(?:bearer|basic)$/i.test(name) && text[end] === ' ') {
      const token = matchAt(/[\w+/=.~-]{8,}/y, text, end + 1)?.replace(/\.$/, '');
      if (!token || !isOpaque(token) || /^tokens?(?:-[a-z]+)?$/.test(token)) return undefined;
      return this.#hide(end + 1, token, `${name} ${token}`);
    }
    const kind = secrets.names.fieldKind(name);
    const assignment = matchAt(ASSIGNMENT, text, end);
    if (name === 'PASS' && matchAt(TEST_NAME, text, end)) return undefined;
    const isGroup = /^(?:env|environment|(?:\w+_)?headers)$/.test(name);
    if (!isGroup && !kind.startsWith('credential') && kind !== 'suspect') return undefined;
    const nested = assignment && kind !== 'suspect' && this.#nested(end + assignment.length);
    if (nested || isGroup) return nested || undefined;

    const isTag = /<(?:\w+:)?$/.test(text.slice(Math.max(0, start - 16), start));
    const tag = isTag ? matchAt(TAG_END, text, end) : undefined;
    const lead = tag ?? matchAt(VALUE_FIELD, text, end);
    if (lead?.trimEnd().endsWith('>') || tag) {
      const at = end + (lead?.length ?? 0);
      const content = matchAt(/[^<]{1,16384}?(?=\]\]>|\s*<\/)|[^<\s]+$/y, text, at);
      return content === undefined ? undefined : this.#hide(at, content);
    }
    if (lead) return this.#value(end + lead.length, true);
    if (assignment) {
      const at = end + assignment.length;
      return this.#value(at + (matchAt(TYPE, text, at)?.length ?? 0), assignment === '=');
    }
    const gap = name.startsWith('-') ? matchAt(AFTER_FLAG, text, end) : undefined;
    if (!gap || name.startsWith('--no-')) return undefined;
    return this.#value(end + gap.length, this.isCommand || gap !== ' ');
  }

  /** What precedes the name on its line, if that is only indentation. */
  get #indent(): string | undefined {
    const { start } = this.mark;
    return /(?:^|\n)([ \t-]*)$/.exec(this.text.slice(Math.max(0, start - 80), start))?.[1];
  }

  /** `isSure` is false where a sentence or source code could look the same. */
  #value(at: number, isSure: boolean): Edit | undefined {
    const { text, secrets } = this;
    const { name } = this.mark;
    const quote = matchAt(/"""|'''|\\*["'`]/y, text, at);
    if (quote && matchAt(AFTER_STRING, text, at + quote.length)) return undefined;
    if (quote) return this.#hide(at + quote.length, this.#quoted(at + quote.length, quote));
    const line = (): string => matchAt(/[^\r\n]{0,16384}/y, text, at)?.trimEnd() ?? '';
    if (/cookie$/i.test(name) && matchAt(/[\w.-]+=/y, text, at)) {
      const cookies = matchAt(/(?:="[^"\n]*"|[^\s;]|; *(?=[^\s;])){1,16384}/y, text, at)?.replace(
        /["',]+$/,
        '',
      );
      learnField(name, cookies ?? '', secrets);
      return [at, at + (cookies?.length ?? 0), maskHeader(name, cookies ?? '')];
    }
    const other = /authorization$/i.test(name) ? matchAt(ANY_SCHEME, text, at) : undefined;
    const scheme = matchAt(SCHEME, text, at) ?? other ?? '';
    if (/^(?:digest|aws4|oauth )/i.test(scheme)) return this.#hide(at, line());
    const from = at + scheme.length;
    const bare = matchAt(BARE, text, from) ?? '';
    const value = bare.split(/[&;,](?=[\w.[\]-]+=)|<\//, 1)[0]?.replace(/[,;.)}?]{1,8}$/, '') ?? '';
    if (REFERENCE.test(value) || (value === name && /[_A-Z]/.test(name))) return undefined;
    // A file and a line number.
    if (text[this.mark.start - 1] === '/' && /^\d+:[\d:]*$/.test(value)) return undefined;
    if (CODE.test(value) && !(isSure && !/^[[{(]|\($/.test(value))) return undefined;
    const isLine = this.#indent !== undefined && /^[a-z]|_/.test(name) && !name.startsWith('--');
    if (isLine && !isSure && /pass/.test(name) && /^[\w ]+ \w+$/.test(line()))
      return this.#hide(at, line());
    const isPlain =
      /^[a-z]+(?:[A-Z'-][a-z]+)*:?$/.test(value) || isWord(value) || /^\d{1,3}$/.test(value);
    const isWhole = isLine && line() === value;
    const isHeader = scheme !== '' && /authorization/i.test(name);
    if (isPlain && !isOpaque(value) && !isSure && !isWhole && !isHeader) return undefined;
    if (text[at - 2] === '=' && CREDENTIAL_VARIABLE.test(value)) return undefined;
    if (!isSure && ((isVariableName(value) && !isWhole) || value === name)) return undefined;
    return this.#hide(from, value, scheme + value);
  }

  #quoted(from: number, quote: string): string {
    const { text } = this;
    let end = from;
    for (; end < text.length && text[end] !== '\n' && text[end] !== '\r'; end++)
      if (text.startsWith(quote, end) && text[end - 1] !== '\\') break;
    return text.slice(from, end);
  }

  #hide(at: number, value: string, credential = value): Edit | undefined {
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
    return [at, at + value.length, REDACTED];
  }

  /** The values of an indented block, or of a map or list in brackets. */
  #nested(at: number): Edit | undefined {
    const { text } = this;
    const blank = (whole: string, lead: string, value: string): string => {
      const isCount = /^\d+$/.test(value) && /tokens/i.test(this.mark.name);
      // A list of secrets often only names them.
      const isName = /^[a-z]+(?:_[a-z]+)+$/.test(value) && this.secrets.names.matters(value);
      if (isCount || isName || /\b(?:name|type): *["']?$/.test(lead) || isVariableName(value))
        return whole;
      learnSuspect(value.replace(/^["']|["']$/g, ''), this.secrets);
      return lead + REDACTED;
    };
    const inline = matchAt(/\{[^{}]{1,4096}\}|\[[^[\]]{1,4096}\]/y, text, at);
    if (inline) {
      const values = /([:=[,]\s*["'])([^"'\n]+)(?=["']\s*[,}\]])/g;
      return [at, at + inline.length, inline.replace(values, blank)];
    }
    const opening = matchAt(BLOCK, text, at);
    const indent = this.#indent?.length;
    if (!opening || indent === undefined || !/^[a-z]/.test(this.mark.name)) return undefined;
    const lines = new RegExp(
      String.raw`(?:(?: {${indent + 1}}| {${indent}}- ).*\r?\n?){1,999}`,
      'y',
    );
    const from = at + opening.length;
    const block = matchAt(lines, text, from);
    if (!block) return undefined;
    const values = /^( +(?! )(?:- )?(?:[\w.-]+(?:: +|=))?|- (?:[\w.-]+(?:: +|=))?)(\S.*)$/gm;
    const shown = block.replace(values, (whole, lead: string, value: string) =>
      /^(?:- )?[\w.-]+:$/.test(value) ? whole : blank(whole, lead, value),
    );
    return [from, from + block.length, shown];
  }

  #curl(): Edit | undefined {
    const { end } = this.mark;
    const line = matchAt(/(?:(?!curl )(?:\\\r?\n|[^\r\n])){1,4096}/y, this.text, end) ?? '';
    const shown = line.replace(CURL_LOGIN, (_, lead: string, password: string) => {
      learnField('password', password, this.secrets);
      return lead + REDACTED;
    });
    return shown === line
      ? undefined
      : [end, end + line.length, maskNamed(shown, this.secrets, true)];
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
