// Hides the credentials that a command's flags give. programs.ts says which flags those are.
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { learnField } from './hiding.js';
import { REDACTED } from './names.js';
import {
  COMMON_FLAGS,
  isNameArgument,
  mysqlPasswordFlags,
  PROGRAMS,
  type Flag,
  type ValueKind,
} from './programs.js';
import { matchAt } from './search.js';
import type { Secrets } from './secrets.js';
import { commandWords, insideQuotes, wordAt } from './shell.js';
import { looksGenerated } from './values.js';

/** Stands for a piece that was taken out of a text, such as JSON. It is never removed or moved. */
export const HOLE = '\uffff';

const NAME_AND_VALUE = /^([\w.-]+)([:=](?!\/\/) *)(.*)$/s;
const SHELL_VARIABLE = /^"?(?:\w+ )?\$(?:[A-Z_]+|\{\w+\})"?$/;
const PASSWORD_PLACEHOLDER = /^(?:<\w+>|\[password\]|)$/i;
const FLAG_WITH_VALUE = /^(--[\w.-]+=|-H(?=\w))(.+)$/s;
/** The rest of a value that holds a separator and was not quoted, as in `-u me:abc;def`. */
const UNQUOTED_REST = /[;|&`](?:"[^"\n]+"|'[^'\n]+'|\S*[^\s;|&`"'.,)])/y;
const BEFORE_STRAY_MARK = /^["']?[^"';|`]+(?:(?<=[:=])["'][^"']+)?(?=["';|`])/;
const LONG_VALUE = 1024;
const MYSQL_PASSWORD = /"[^"\n]+"|'[^'\n]+'|[^\s"'`;]+/y;

/** How the JSON walker redacts each thing that a command can hold. */
export interface CommandParts {
  text(text: string): string;
  field(name: string, value: string): unknown;
  header(name: string, value: string): unknown;
  variable(name: string, value: string): unknown;
}

/** The common flag that a whole argument spells, if it has its usual meaning to this program. */
function commonFlag(argument: string, program = ''): Flag | undefined {
  const spelt = `${argument} `;
  return COMMON_FLAGS.find(
    ({ pattern, except }) => spelt.match(pattern)?.[0] === spelt && !except?.test(`${program} `),
  );
}

/** Whether the last of these arguments is MySQL's `-pPASSWORD`. */
function endsInMysqlPassword(list: unknown[]): boolean {
  const line = list
    .map((item) => (typeof item === 'string' ? item.replace(/[\s"'`;&|()\\]/g, '_') : '_'))
    .join(' ');
  return mysqlPasswordFlags(line).some(({ end }) => end === line.length);
}

/** Leaves out the start and the end that stay the same, where another edit may have work to do. */
function smallestEdit(start: number, before: string, after: string): Edit {
  const [from, to] = [after.indexOf(REDACTED), after.lastIndexOf(REDACTED) + REDACTED.length];
  const head = from > 0 && before.startsWith(after.slice(0, from)) ? from : 0;
  const tail = from >= 0 && before.slice(head).endsWith(after.slice(to)) ? after.length - to : 0;
  return [start + head, start + before.length - tail, after.slice(head, after.length - tail)];
}

export class CommandRedactor {
  constructor(
    private readonly secrets: Secrets,
    private readonly parts: CommandParts,
  ) {}

  /** Redacts a string that is known to be a command. */
  line(line: string): string {
    const text = this.parts.text(line);
    return applyEdits(text, [...this.#programEdits(text), ...this.#flagEdits(text, COMMON_FLAGS)]);
  }

  /** Redacts the commands of the known programs, wherever they are in a text. */
  inText(text: string): string {
    return applyEdits(text, this.#programEdits(text));
  }

  /** Redacts `item`, which is at index `at` in a command's list of arguments. */
  argument(list: unknown[], at: number, item: string): unknown {
    const textAt = (index: number): string => (typeof list[index] === 'string' ? list[index] : '');
    const [, flag, value = ''] = FLAG_WITH_VALUE.exec(item) ?? [];
    if (flag) return flag + this.#argumentAfter(flag.replace(/=$/, ''), value);
    if (item.startsWith('-p') && endsInMysqlPassword(list.slice(Math.max(0, at - 16), at + 1)))
      return `-p${this.#password(item.slice(2))}`;
    if (item.startsWith('-')) return this.line(item);
    const previous = textAt(at - 1);
    // Some programs take a header as two arguments: `--headers Authorization VALUE`.
    const followsHeaderName =
      commonFlag(textAt(at - 2))?.value === 'header' &&
      this.secrets.names.isCredentialHeader(previous) &&
      !NAME_AND_VALUE.test(previous);
    if (followsHeaderName) return this.parts.header(previous, item);
    return this.#argumentAfter(previous, item, textAt(0));
  }

  #argumentAfter(flag: string, value: string, program?: string): string {
    if (this.secrets.names.isCredentialFlag(flag)) return String(this.parts.field(flag, value));
    const kind = commonFlag(flag, program)?.value;
    return this.line(kind ? this.#value(kind, value) : value);
  }

  #programEdits(text: string): Edit[] {
    const edits = mysqlPasswordFlags(text).flatMap(({ start }) =>
      this.#valueEdits('password', start + 2, matchAt(MYSQL_PASSWORD, text, start + 2) ?? ''),
    );
    for (const { name, flags } of PROGRAMS) {
      let end = 0;
      for (const { index } of text.matchAll(name)) {
        if (index + LONG_VALUE <= end || isNameArgument(text, index)) continue;
        // A stray quote can make one command seem to contain the start of the next.
        const rest = index < end ? text.slice(0, index + LONG_VALUE) : text;
        const commandEnd = commandWords(rest, index).at(-1)?.end ?? index;
        if (commandEnd <= end) continue;
        end = commandEnd;
        for (const edit of this.#flagEdits(text.slice(index, end), flags, index)) edits.push(edit);
      }
    }
    return edits;
  }

  /**
   * A flag also counts inside quotes, which may hold another command: `sh -c "srv -e A=1"`.
   * `offset` is where the command starts in the text that will be edited.
   */
  #flagEdits(command: string, flags: Flag[], offset = 0): Edit[] {
    const edits: Edit[] = [];
    for (const { pattern, value: kind, except } of flags) {
      let skipTo = 0;
      for (const { 0: flag, index } of command.matchAll(pattern)) {
        const before = command.slice(Math.max(0, index - 256), index);
        if (index < skipTo || except?.test(before.slice(before.lastIndexOf(HOLE) + 1))) continue;
        const word = wordAt(command, index + flag.length);
        const typed = word.text + (matchAt(UNQUOTED_REST, command, word.end) ?? '');
        // Reading a long value again for each flag inside it would take quadratic time.
        if (typed.length > LONG_VALUE) skipTo = word.start + typed.length;
        edits.push(...this.#valueEdits(kind, offset + word.start, typed));
      }
    }
    return edits;
  }

  #valueEdits(kind: ValueKind, start: number, typed: string): Edit[] {
    const [word = ''] = typed.split(HOLE, 1);
    // A quote or a separator inside the word may be where the value ends, so read it both ways.
    const shorter = BEFORE_STRAY_MARK.exec(word) ?? [];
    return [word, ...shorter].flatMap((reading) => {
      const shown = insideQuotes(reading, (value) => this.#value(kind, value));
      return shown === reading ? [] : [smallestEdit(start, reading, shown)];
    });
  }

  #value(kind: ValueKind, value: string): string {
    switch (kind) {
      case 'header':
      case 'variable':
        return this.#namedValue(kind, value);
      case 'login':
        return this.#login(value);
      case 'user':
        return /^[^:]*:(?!\d+$|\/\/|\$)/.test(value) ? this.#login(value) : value;
      case 'key':
        return looksGenerated(value) ? String(this.parts.field('apiKey', value)) : value;
      case 'password':
        return this.#password(value);
    }
  }

  #namedValue(kind: 'header' | 'variable', pair: string): string {
    const [, name, sign = '', value = ''] = NAME_AND_VALUE.exec(pair) ?? [];
    if (!name || (kind === 'variable' && sign[0] !== '=') || SHELL_VARIABLE.test(value))
      return pair;
    return name + sign + insideQuotes(value, (text) => String(this.parts[kind](name, text)));
  }

  #login(login: string): string {
    const start = login.indexOf(':') + 1;
    if (start === 0) return login;
    return login.slice(0, start) + insideQuotes(login.slice(start), (it) => this.#password(it));
  }

  #password(password: string): string {
    if (PASSWORD_PLACEHOLDER.test(password) || SHELL_VARIABLE.test(password)) return password;
    // After a stray quote the word can run on into later flags, which scrubbing would then destroy.
    if (!/["'][^"']*\s-/.test(password)) learnField('password', password, this.secrets);
    return REDACTED;
  }
}
