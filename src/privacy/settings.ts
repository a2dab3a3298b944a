// Settings files that mark a credential by where it stands, and not by a sign after its name.
import { learnField } from './learning.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';

const HEADING = String.raw`[ \t\ufeff]*\[ *(?:[^\]\r\n]{0,256}\.)?"?([\w-]{1,64})"? *\][ \t]*(?:[#;].*)?\r?\n`;
const LINE = String.raw`(?:[ \t]*(?:[\w."'-]{1,256}[ \t]*[=:].*|[#;\]"'].*)?)(?:\r?\n|$)`;
/** A table of TOML or INI, to the next heading or the first line that is no part of a setting. */
const TABLE = new RegExp(`^(${HEADING})((?:${LINE}){1,999})`, 'gm');
const SETTING =
  /^([ \t]*(?:[#;] *(?=\S+ *=))?["']?([\w.-]+)["']?[ \t]*(?:=|:(?= *\S+ *$))[ \t]*)("(?:\\.|[^"\\\n])*"|'[^'\n]*'|[^\s[].*)/gm;
const NETRC =
  /^([ \t\ufeff]*(?:machine +\S{1,256}|default)(?:\s{1,64}(?:(?:login|account|port) +\S{1,256}|#.*)){0,8}\s{1,64}password +)("[^"\n]*"|\S+)(?= *$| +(?:login|account|port|machine|#))/gm;

/** `shown` is asked for each setting of a table whose name says that it holds credentials. */
export function maskSettings(
  text: string,
  secrets: Secrets,
  shown: (table: string, name: string, value: string) => string,
): string {
  const maskTable = (_: string, heading: string, table: string, lines: string): string => {
    const isSecret = secrets.names.holdsSecrets(table);
    const maskSetting = (setting: string, lead: string, name: string, typed: string): string => {
      // Its table can make a credential of this name alone, as `[tls]` does.
      if (!isSecret && name !== 'key') return setting;
      const quote = /^["']/.exec(typed)?.[0] ?? '';
      const value = typed.slice(quote.length, typed.length - quote.length);
      const masked = shown(table, name, value);
      return masked === value ? setting : lead + quote + masked + quote;
    };
    return heading + lines.replace(SETTING, maskSetting);
  };
  const masked = text.includes(']') ? text.replace(TABLE, maskTable) : text;
  if (!masked.includes('password ')) return masked;
  return masked.replace(NETRC, (_, lead: string, password: string) => {
    learnField('password', password, secrets);
    return lead + REDACTED;
  });
}
