// Credentials on a command line, whether it is a list of arguments or one string.
import { CURL, CURL_LOGIN, DOCKER, endsInLogin, MYSQL_LOGIN, PROGRAMS } from './known-programs.js';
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

export interface CommandRules {
  text(text: string): string;
  field(name: string, value: string): unknown;
  header(name: string, value: string): unknown;
  variable(name: string, value: string): unknown;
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
