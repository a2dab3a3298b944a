// Settings files that mark a credential by where it stands, and not by a sign after its name.
import { blankLines } from './gutters.js';
import { learnField } from './learning.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isPairValue, pairName } from './shapes.js';

export const LONG_STRING = String.raw`"""(?:\\[^]|[^\\]){0,16384}?"""|'''[^]{0,16384}?'''`;
const STRING = String.raw`${LONG_STRING}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'`;
const HEADING = String.raw`[ \t\ufeff]*\[\[? *(?:[^\]\r\n]{0,256}\.)?"?([\w-]{1,64})"? *\]\]?[ \t]*(?:[#;].*)?\r?\n`;
const LINE = String.raw`(?:[ \t]*(?:[\w."'-]{1,256}[ \t]*[=:](?: *(?:${LONG_STRING}))?.*|[#;\]"'].*)?)(?:\r?\n|$)`;
/** A table of TOML or INI, to the next heading or the first line that is no part of a setting. */
const TABLE = new RegExp(`^(${HEADING})((?:${LINE}){1,999})`, 'gm');
const SETTING = new RegExp(
  String.raw`^([ \t]*(?:[#;] *(?=\S+ *=))?["']?([\w.-]+)["']?[ \t]*(?:=|:(?= *\S+ *$))[ \t]*)(${STRING}|[^\s[].*)`,
  'gm',
);
/** `a.env.B = "c"`. Source code has `process` before it, or a semicolon after. */
const DOTTED = new RegExp(
  String.raw`^([ \t\ufeff]*(?!process\.)(?:[\w-]+\.|"[^"\n]+"\.){0,8}([\w-]+)\.["']?([\w-]+)["']? *= *)(${STRING})(?=[ \t]*(?:#|$))`,
  'gm',
);
const NETRC =
  /^([ \t\ufeff]*(?:machine +\S{1,256}|default)(?:\s{1,64}(?:(?:login|account|port) +\S{1,256}|#.*)){0,8}\s{1,64}password +)("[^"\n]*"|\S+)(?= *$| +(?:login|account|port|machine|#))/gm;

function unquoted(typed: string): [value: string, quote: string] {
  const quote = /^(?:"""|'''|["'])/.exec(typed)?.[0] ?? '';
  return [typed.slice(quote.length, typed.length - quote.length), quote];
}

/** In `[[headers]]`, the name that the table's `value` goes by. */
function pairIn(lines: string): string | undefined {
  const settings = Array.from(
    lines.matchAll(SETTING),
    ([, , name = '', typed = '']) => [name, unquoted(typed)[0]] as const,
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
    const [value, quote] = unquoted(typed);
    const masked = shown(table, name, value.trim());
    return masked === value.trim()
      ? typed
      : quote + (masked === REDACTED ? blankLines(value) : masked) + quote;
  };
  const maskTable = (_: string, heading: string, table: string, lines: string): string => {
    const pair = heading.includes('[[') ? pairIn(lines) : undefined;
    const maskSetting = (setting: string, lead: string, name: string, typed: string): string => {
      if (unquoted(typed)[0] === pair) return setting;
      return lead + maskValue(table, isPairValue(name) ? (pair ?? name) : name, typed);
    };
    return heading + lines.replace(SETTING, maskSetting);
  };
  const maskDotted = (
    _: string,
    lead: string,
    table: string,
    name: string,
    typed: string,
  ): string => lead + maskValue(table, name, typed);
  const masked = (text.includes(']') ? text.replace(TABLE, maskTable) : text).replace(
    DOTTED,
    maskDotted,
  );
  if (!masked.includes('password ')) return masked;
  return masked.replace(NETRC, (_, lead: string, password: string) => {
    learnField('password', password, secrets);
    return lead + REDACTED;
  });
}
