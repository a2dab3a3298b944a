/** What tells apart requests with one key and one body. It chooses among them, but stops no match. */
import { rawHeadersOf } from '../capture/exchanges.js';
import type { RecordOf } from '../model/records.js';
import { REDACTED, type Names } from '../redaction/names.js';
import { headerTokens } from '../wire/headers.js';
import { splitTarget } from '../wire/http.js';
import type { Recorded } from './one-attempt.js';
import { plainPairs } from './url-text.js';

/** A replay fits its reply to these itself. */
const ADAPTED = new Set(['accept-encoding', 'origin', 'host']);

/** A request as its line has it: redacted. */
export type Asked = Pick<RecordOf<'request'>, 'url' | 'headers'>;
export type Telling = `${string} ${'header' | 'parameter'}`;

const pairsOf = ({ url }: Asked): [string, string][] => plainPairs(splitTarget(url).query);

/** The headers that its reply varies by, and the parameters that its key leaves out as credentials. */
export function tellingOf(
  { request, start, response }: Recorded,
  names: Names,
  ignored: ReadonlySet<string>,
): Telling[] {
  const { status, headers } = start ?? response ?? {};
  const varied = headerTokens(rawHeadersOf(headers), 'vary');
  if (status === 401) varied.push('authorization');
  return [
    ...varied
      .filter((name) => !ADAPTED.has(name) && !ignored.has(name))
      .map((name): Telling => `${name} header`),
    ...pairsOf(request)
      .filter(([name]) => names.isCredentialParameter(name) && !ignored.has(name))
      .map(([name]): Telling => `${name} parameter`),
  ];
}

/** A request's values for each of `telling`. */
export function variantOf(asked: Asked, telling: ReadonlySet<Telling>): Map<Telling, string> {
  const variant = new Map([...telling].map((name) => [name, '']));
  if (variant.size === 0) return variant;
  const add = (name: Telling, value: string): void => {
    if (variant.has(name)) variant.set(name, `${variant.get(name)}=${value} `);
  };
  for (const [name, value] of pairsOf(asked)) add(`${name} parameter`, value);
  for (const [name, values] of Object.entries(asked.headers ?? {}))
    add(`${name} header`, [values].flat().join(', '));
  return variant;
}

/** What the two are known to differ in. A credential in a URL may come and go. */
export function unlikeIn(
  recorded: Map<Telling, string>,
  live: Map<Telling, string>,
): Telling | undefined {
  return [...recorded].find(([name, was]) => {
    const is = live.get(name) ?? '';
    return was !== is && (name.endsWith(' header') || !(was || is).includes(REDACTED));
  })?.[0];
}
