// Settings files that mark a credential by where it stands, and not by a sign after its name.
import { blankLines } from './gutters.js';
import { learnField } from './learning.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isPairValue, pairName } from './shapes.js';

/** The end is optional, because a body can be cut. */
export const LONG_STRING = String.raw`"""(?:\\[^]|(?!""")[^\\]){0,16384}(?:"""|(?![^]))|'''(?:(?!''')[^]){0,16384}(?:'''|(?![^]))`;
const STRING = String.raw`${LONG_STRING}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'`;
const KEY = String.raw`(?:[\w-]{1,64}|"[^"\n]{1,256}"|'[^'\n]{1,256}')`;
const NAME = String.raw`(?:(?:[\w.-]|"[^"\n]{1,256}"|'[^'\n]{1,256}'){1,256}|["'][\w.-]{1,256})`;
/** Matched whole, because a line of a nested one looks like a heading. */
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
/** `a.env.B = "c"`, found by its sign, which is quick. Source code has `process` or a semicolon. */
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

/** In `[[headers]]`, the name that the table's `value` goes by. */
function pairIn(lines: string): string | undefined {
  const settings = Array.from(
    lines.matchAll(SETTING),
    ([, , name = '', typed = '']) => [unquoted(name), unquoted(typed)] as const,
  );
  return pairName(Object.fromEntries(settings));
}

/** `shown` is asked for each setting of a table whose name says that it holds credentials. */
export function maskSettings(
  text: string,
  secrets: Secrets,
  shown: (table: string, name: string, value: string) => string,
): string {
  const maskValue = (table: string, name: string, typed: string): string => {
    // Its table can make a credential of `key` alone, as `[tls]` does.
    if (!secrets.names.holdsSecrets(table) && name !== 'key') return typed;
    const value = unquoted(typed).trim();
    const masked = shown(table, name, value);
    if (masked === value) return typed;
    return typed.replace(value, () => (masked === REDACTED ? blankLines(value) : masked));
  };
  const maskTable = (_: string, heading: string, table: string, lines: string): string => {
    const pair = heading.includes('[[') ? pairIn(lines) : undefined;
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
