// In some configuration files, the place of a value shows that it is a credential and its own name
// does not: TOML or INI under `[env]`, TOML's `env.A = "X"`, and a `.netrc` file.
import { blankLines } from './line-prefixes.js';
import { learnField } from './hiding.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isPairValue, pairName } from './json-maps.js';

/** TOML's string of several lines. The closing quotes are optional, because a body can be cut short. */
export const LONG_STRING = String.raw`"""(?:\\[^]|(?!""")[^\\]){0,16384}(?:"""|(?![^]))|'''(?:(?!''')[^]){0,16384}(?:'''|(?![^]))`;
const STRING = String.raw`${LONG_STRING}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'`;
const KEY = String.raw`(?:[\w-]{1,64}|"[^"\n]{1,256}"|'[^'\n]{1,256}')`;
const NAME = String.raw`(?:(?:[\w.-]|"[^"\n]{1,256}"|'[^'\n]{1,256}'){1,256}|["'][\w.-]{1,256})`;
/** An array is matched whole, because a line of a nested array looks like a table's heading. */
const array = (depth: number): string =>
  String.raw`\[(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*\n|[^[\]"'#]${depth > 1 ? `|${array(depth - 1)}` : ''}){0,2048}\]`;
const HEADING = String.raw`[ \t\ufeff]*\[\[? *(?:[^\]\r\n]{0,256}\.)?"?([\w-]{1,64})"? *\]\]?[ \t]*(?:[#;].*)?\r?\n`;
const LINE = String.raw`(?:[ \t]*(?:${NAME}[ \t]*[=:](?: *(?:${LONG_STRING}|${array(4)}))?.*|[#;\]"'].*)?)(?:\r?\n|$)`;
/** A table of TOML or INI, to the next heading or the first line that is no part of a setting. */
const TABLE = new RegExp(`^(${HEADING})((?:${LINE}){1,999})`, 'gm');
const SETTING = new RegExp(
  String.raw`^([ \t]*(?:[#;] *(?=${NAME} *=))?(${NAME})[ \t]*(?:=|:(?= *\S+ *$))[ \t]*)(${STRING}|[^\s[].*)`,
  'gm',
);
/**
 * A dotted key such as `a.env.B = "c"`. The pattern starts at the `=` and looks back, which is
 * faster than trying every line. A line with `process.` or a final semicolon is source code.
 */
const DOTTED = new RegExp(
  String.raw`(=(?= *["'])(?<=^[ \t\ufeff]*(?!process\.)(?:${KEY}\.){0,8}([\w-]{1,64})\.(${KEY}) *=) *)(${STRING})(?=[ \t]*(?:#|$))`,
  'gm',
);
const NETRC =
  /^([ \t\ufeff]*(?:machine +\S{1,256}|default)(?:\s{1,64}(?:(?:login|account|port) +\S{1,256}|#.*)){0,8}\s{1,64}password +)("[^"\n]*"|\S+)(?= *$| +(?:login|account|port|machine|#))/gm;

export function unquoted(typed: string): string {
  const quote = /^(?:"""|'''|["'])/.exec(typed)?.[0] ?? '';
  const rest = typed.slice(quote.length);
  return quote && rest.endsWith(quote) ? rest.slice(0, -quote.length) : rest;
}

/** The `name` of a table such as `[[headers]]`, which says what its `value` is. */
function nameOfPair(lines: string): string | undefined {
  const settings = Array.from(
    lines.matchAll(SETTING),
    ([, , name = '', typed = '']) => [unquoted(name), unquoted(typed)] as const,
  );
  return pairName(Object.fromEntries(settings));
}

/** `redact` gives the new value of each setting in a table that holds credentials. */
export function maskConfigFile(
  text: string,
  secrets: Secrets,
  redact: (table: string, name: string, value: string) => string,
): string {
  const maskValue = (table: string, name: string, typed: string): string => {
    // `key` is checked in every table, because it is a credential in some, such as `[tls]`.
    if (!secrets.names.holdsSecrets(table) && name !== 'key') return typed;
    const value = unquoted(typed).trim();
    const masked = redact(table, name, value);
    if (masked === value) return typed;
    return typed.replace(value, () => (masked === REDACTED ? blankLines(value) : masked));
  };
  const maskTable = (_: string, heading: string, table: string, lines: string): string => {
    const pair = heading.includes('[[') ? nameOfPair(lines) : undefined;
    const maskSetting = (setting: string, lead: string, key: string, typed: string): string => {
      const name = unquoted(key);
      if (unquoted(typed) === pair) return setting;
      return lead + maskValue(table, isPairValue(name) ? (pair ?? name) : name, typed);
    };
    return heading + lines.replace(SETTING, maskSetting);
  };
  const tables = text.includes(']') ? text.replace(TABLE, maskTable) : text;
  const masked = tables.replace(
    DOTTED,
    (_, lead: string, table: string, name: string, typed: string) =>
      lead + maskValue(table, unquoted(name), typed),
  );
  if (!masked.includes('password ')) return masked;
  return masked.replace(NETRC, (_, lead: string, password: string) => {
    learnField('password', password, secrets);
    return lead + REDACTED;
  });
}
