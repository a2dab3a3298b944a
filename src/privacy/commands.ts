// Credentials on a command line, whether it is a list of arguments or one string.
import { learnField } from './learning.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isOpaque } from './values.js';

const HEADER_FLAG = /^(?:-H|--headers?)$/;
const VARIABLE_FLAG = /^(?:-e|--env)$/;
const SETTING = /^([\w.-]+)([:=](?!\/\/) *)(.*)$/s;
const FROM_THE_SHELL = /^"?(?:\w+ )?\$(?:[A-Z_]+|\{\w+\})"?$/;
const JOINED = /^(--[\w.-]+=|-H(?=\w))(.+)$/s;
/** A flag, and the word after it, in which any part may be quoted. */
const FLAG_AND_WORD =
  /(?<=^|\s)(-H|--headers?|-e|--env|-u|--user|--key)( +|=)((?:"[^"\n]*"?|'[^'\n]*'?|[^\s"'`]){1,4096})/g;
/** Programs whose `-e` gives a script or a pattern, or whose `-u` gives a branch or a group. */
const OTHER_MEANING = new Map([
  ['-e', /(?:^|[\s/])(?:sed|[ef]?grep|rg|perl|ruby|echo) [^|;&\n]*$/],
  ['-u', /(?:^|[\s/])(?:git|sudo) (?!.*curl )[^|;&\n]*$/],
]);
const PROGRAMS = /curl|docker|podman|mysql|mariadb/g;
/** The text may end inside the quotes, where JSON was taken out of it. */
const QUOTED = String.raw`"(?:\\.|[^"\\\n]){0,4096}(?:"|$)|'[^'\n]{0,4096}(?:'|$)|\\"[^"\n]{0,4096}"|\([^)\n]{0,256}\)`;
/** A piece of one command. No text reads in two ways, so a search that fails is short. */
const PIECE = String.raw`${QUOTED}|\\\r?\n|\\[^"\r\n]|(?<!&)&(?![&\s])|[^\r\n|;&"'\\\x60()]`;
/** The `;` of `&quot;` ends nothing. */
const ARGUMENTS = String.raw` (?:&#?\w{1,8};|${PIECE}|[^\r\n|;&]){0,4096}`;
/** After `--name`, it is a container or a file. */
const program = (names: string): string => String.raw`(?:${names})(?<!-i?name[ =][\w-]{1,64})`;
const CURL = new RegExp(program('curl') + ARGUMENTS, 'g');
const DOCKER = new RegExp(program('docker(?:-compose)?|podman') + ARGUMENTS, 'g');
/** A program, and not a directory such as `/var/lib/mysql`. */
const MYSQL = program(String.raw`\b(?:mysql|mariadb)(?<!(?<!bin)/\w{5,7})[\w-]{0,32}`);
const KNOWN_COMMAND = new RegExp(`(?:${PROGRAMS.source})[a-z-]{0,16}${ARGUMENTS}`, 'g');
const CURL_LOGIN =
  /(\s(?:-[sSfLkiv]{0,6}[uU]|--user|--proxy-user)[ =]?["']?[^\s:"']{0,256}:)([^\s"']+)/g;
const TO_FLAG = String.raw`(?:${PIECE}){1,256}?(?<=\s)-`;
/** What comes before a command's name: a separator, a prompt, a variable, a keyword or a wrapper. */
const LEAD = String.raw`["'\x60]|(?:^|[\n;&|($#>:]|(?<!\S)(?:--?|\w{1,64}=\S{0,256}|sudo|RUN|if|then|do|(?:exec|ssh)(?: -\w+){0,4} \w[\w.@-]{0,64}) )[ \t]{0,64}`;
const STARTS_COMMAND = String.raw`(?<=(?:${LEAD})(?:[\w./-]{0,64}/)?(?:mysql|mariadb)[\w-]{0,32})`;
/** As Docker publishes one, with or without an address. */
const PORT = String.raw`["']?(?:[\d.]+|\[[\d:]+\]|\$\{?\w+\}?):[\d:$]`;
/** After other words, `mysql` could be their argument: a user must follow, or a `-p` unlike `-print`. */
const LOGS_IN = String.raw`(?=${TO_FLAG}(?:u(?!ser )|-user|p(?!(?:[a-z-]*[A-Z0]?|\d{1,5})(?![^\s"'\x60;)]|(?<=-p)["']))))`;
/** To any other program `-p` is a port, a path or a switch. */
const MYSQL_LOGIN = new RegExp(
  String.raw`(${MYSQL}(?= )(?:${STARTS_COMMAND}|${LOGS_IN})${TO_FLAG}p)(?!${PORT})("[^"\n]+"|'[^'\n]+'|[^\s"'\x60;]+)`,
  'g',
);

export interface CommandRules {
  text(text: string): string;
  field(name: string, value: string): unknown;
  header(name: string, value: string): unknown;
  variable(name: string, value: string): unknown;
}

/** Stands for the command that a text ends in: its programs and any open quote, as `_ curl '`. */
export function openCommand(text: string): string {
  const last = [...text.matchAll(KNOWN_COMMAND)].at(-1);
  if (!last || last.index + last[0].length < text.length) return '';
  const quote = /["']/.exec(last[0].replace(/"[^"]*"|'[^']*'/g, ''))?.[0] ?? '';
  return ['_', ...new Set(last[0].match(PROGRAMS)), quote].join(' ');
}

/** Whether the last of these arguments is `mysql`'s `-p`. */
function endsInLogin(list: unknown[]): boolean {
  const line = list
    .map((item) => (typeof item === 'string' ? item.replace(/[\s"'`;&|()\\]/g, '_') : '_'))
    .join(' ');
  return line.replace(MYSQL_LOGIN, '$1').endsWith(' -p');
}

function insideQuotes(word: string, map: (text: string) => string): string {
  const quote = /^["']/.exec(word)?.[0];
  if (!quote) return map(word);
  const end = word.length > 1 && word.endsWith(quote) ? quote : '';
  return quote + map(word.slice(1, word.length - end.length)) + end;
}

export class Commands {
  constructor(
    private readonly secrets: Secrets,
    private readonly rules: CommandRules,
  ) {}

  line(line: string): string {
    return this.#flags(this.#logins(this.rules.text(line)), true);
  }

  /** In prose or a log, only the flags of a few programs are sure of their meaning. */
  inProse(text: string): string {
    if (text.search(PROGRAMS) < 0) return text;
    return this.#logins(text)
      .replace(CURL, (line) => this.#flags(line, true))
      .replace(DOCKER, (line) => this.#flags(line, false));
  }

  /** One argument of a list, which is whole whatever spaces it holds. */
  argument(list: unknown[], at: number, item: string): unknown {
    const [earlier, before] = [list[at - 2], list[at - 1]].map((each) =>
      typeof each === 'string' ? each : '',
    ) as [string, string];
    const [, lead, joined = ''] = JOINED.exec(item) ?? [];
    if (lead) return lead + this.#after(lead.replace(/=$/, ''), joined);
    if (item.startsWith('-p') && endsInLogin(list.slice(Math.max(0, at - 16), at + 1)))
      return `-p${this.#password(item.slice(2))}`;
    if (item.startsWith('-')) return this.line(item);
    if (OTHER_MEANING.get(before)?.test(`${String(list[0])} `)) return this.line(item);
    if (HEADER_FLAG.test(earlier) && this.secrets.names.isCredentialHeader(before))
      if (!SETTING.test(before)) return this.rules.header(before, item);
    return this.#after(before, item);
  }

  /** The flags whose own name does not mark a credential: all of them, or only `-e`. */
  #flags(line: string, readsAll: boolean): string {
    return line.replace(
      FLAG_AND_WORD,
      (whole, flag: string, gap: string, word: string, at: number) => {
        if (!readsAll && !VARIABLE_FLAG.test(flag)) return whole;
        if (OTHER_MEANING.get(flag)?.test(line.slice(Math.max(0, at - 256), at))) return whole;
        return flag + gap + insideQuotes(word, (value) => this.#value(flag, value));
      },
    );
  }

  #logins(line: string): string {
    const mask = (_: string, lead: string, word: string): string =>
      lead + insideQuotes(word, (password) => this.#password(password));
    return line.replace(CURL, (curl) => curl.replace(CURL_LOGIN, mask)).replace(MYSQL_LOGIN, mask);
  }

  #password(password: string): string {
    if (/^(?:<\w+>|\[password\]|)$/i.test(password) || FROM_THE_SHELL.test(password))
      return password;
    learnField('password', password, this.secrets);
    return REDACTED;
  }

  #after(flag: string, value: string): string {
    const kind = /^(?!--no-)-[\w.-]+$/.test(flag) ? this.secrets.names.fieldKind(flag) : '';
    if (kind.startsWith('credential') || kind === 'suspect')
      return String(this.rules.field(flag, value));
    return this.line(this.#value(flag, value));
  }

  #value(flag: string, value: string): string {
    if (flag === '--key' && isOpaque(value)) return String(this.rules.field('apiKey', value));
    if (/^(?:-u|--user)$/.test(flag) && /^[^:]*:(?!\d+$|\/\/|\$)/.test(value)) {
      const [user = ''] = value.split(':', 1);
      return `${user}:${this.#password(value.slice(user.length + 1))}`;
    }
    const [, name, separator = '', setting = ''] = SETTING.exec(value) ?? [];
    const isHeader = HEADER_FLAG.test(flag);
    if (!name || !(isHeader || (VARIABLE_FLAG.test(flag) && separator[0] === '='))) return value;
    if (FROM_THE_SHELL.test(setting)) return value;
    const map = (text: string): string =>
      String(isHeader ? this.rules.header(name, text) : this.rules.variable(name, text));
    return name + separator + insideQuotes(setting, map);
  }
}
