// Finds, in any text, the commands of the few programs whose short flags give a credential.

export const PROGRAMS = /curl|docker|podman|mysql|mariadb/g;

/** The text may end inside the quotes, where JSON was taken out of it. */
const QUOTED = String.raw`"(?:\\.|[^"\\\n]){0,4096}(?:"|$)|'[^'\n]{0,4096}(?:'|$)|\\"[^"\n]{0,4096}"|\([^)\n]{0,256}\)`;
/** A piece of one command. No text reads in two ways, so a search that fails is short. */
const PIECE = String.raw`${QUOTED}|\\\r?\n|\\[^"\r\n]|(?<!&)&(?![&\s])|[^\r\n|;&"'\\\x60()]`;
/** The `;` of `&quot;` ends nothing. */
const ARGUMENTS = String.raw` (?:&#?\w{1,8};|${PIECE}|[^\r\n|;&]){0,4096}`;

/** After `--name`, it is a container or a file. */
const program = (names: string): string => String.raw`(?:${names})(?<!-i?name[ =][\w-]{1,64})`;
export const CURL = new RegExp(program('curl') + ARGUMENTS, 'g');
export const DOCKER = new RegExp(program('docker(?:-compose)?|podman') + ARGUMENTS, 'g');
/** A program, and not a directory such as `/var/lib/mysql`. */
const MYSQL = program(String.raw`\b(?:mysql|mariadb)(?<!(?<!bin)/\w{5,7})[\w-]{0,32}`);
const KNOWN_COMMAND = new RegExp(`(?:${PROGRAMS.source})[a-z-]{0,16}${ARGUMENTS}`, 'g');
export const CURL_LOGIN =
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
export const MYSQL_LOGIN = new RegExp(
  String.raw`(${MYSQL}(?= )(?:${STARTS_COMMAND}|${LOGS_IN})${TO_FLAG}p)(?!${PORT})("[^"\n]+"|'[^'\n]+'|[^\s"'\x60;]+)`,
  'g',
);

/** Stands for the command that a text ends in: its programs and any open quote, as `_ curl '`. */
export function openCommand(text: string): string {
  const last = [...text.matchAll(KNOWN_COMMAND)].at(-1);
  if (!last || last.index + last[0].length < text.length) return '';
  const quote = /["']/.exec(last[0].replace(/"[^"]*"|'[^']*'/g, ''))?.[0] ?? '';
  return ['_', ...new Set(last[0].match(PROGRAMS)), quote].join(' ');
}

/** Whether the last of these arguments is `mysql`'s `-p`. */
export function endsInLogin(list: unknown[]): boolean {
  const line = list
    .map((item) => (typeof item === 'string' ? item.replace(/[\s"'`;&|()\\]/g, '_') : '_'))
    .join(' ');
  return line.replace(MYSQL_LOGIN, '$1').endsWith(' -p');
}
