// Settings files that mark a credential by where it stands, and not by a sign after its name.
import { learnField } from './learning.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';

/** A table of TOML or INI, to the next heading or the first line that sets nothing. */
const TABLE =
  /^([ \t]*\[(?:[^\]\r\n]{0,256}\.)?([\w-]{1,64})\][ \t]*\r?\n)((?:[ \t]*(?:[\w."'-]{1,256}[ \t]*=.*|[#;].*)?(?:\r?\n|$)){1,999})/gm;
const SETTING = /^([ \t]*["']?([\w.-]+)["']?[ \t]*=[ \t]*)("(?:\\.|[^"\\\n])*"|'[^'\n]*'|\S.*)/gm;
const NETRC = /(\bmachine[ \t]+\S{1,256}\s{1,64}login[ \t]+\S{1,256}\s{1,64}password[ \t]+)(\S+)/g;

/** `shown` is asked for each setting of a table whose name says that it holds credentials. */
export function maskSettings(
  text: string,
  secrets: Secrets,
  shown: (table: string, name: string, value: string) => string | undefined,
): string {
  const maskTable = (whole: string, heading: string, table: string, lines: string): string => {
    if (!secrets.names.holdsSecrets(table)) return whole;
    const maskSetting = (setting: string, lead: string, name: string, typed: string): string => {
      const quote = /^["']/.exec(typed)?.[0] ?? '';
      const value = typed.slice(quote.length, typed.length - quote.length);
      const masked = shown(table, name, value) ?? REDACTED;
      return masked === value ? setting : lead + quote + masked + quote;
    };
    return heading + lines.replace(SETTING, maskSetting);
  };
  return text.replace(TABLE, maskTable).replace(NETRC, (_, lead: string, password: string) => {
    learnField('password', password, secrets);
    return lead + REDACTED;
  });
}
