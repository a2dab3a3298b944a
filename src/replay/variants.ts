/**
 * Requests with the same key and body can still get different replies, as when a reply has `Vary:
 * Accept`. A header or parameter that tells them apart is a discriminator, and a request's values
 * for those are its variant. The matcher prefers the same variant, but accepts another.
 */
import { rawHeadersOf } from '../capture/exchanges.js';
import type { RecordOf } from '../model/records.js';
import { REDACTED, type Names } from '../redaction/names.js';
import { headerTokens } from '../wire/headers.js';
import { splitTarget } from '../wire/http.js';
import type { RecordedExchange } from './one-attempt.js';
import { plainPairs } from './url-text.js';

/** A replay adapts its reply to these headers, so they need not match. */
const ADAPTED_HEADERS = new Set(['accept-encoding', 'origin', 'host']);

/** A request's URL and headers, redacted as they are in a capture. */
export type RedactedRequest = Pick<RecordOf<'request'>, 'url' | 'headers'>;
export type Discriminator = `${string} ${'header' | 'parameter'}`;

const pairsOf = ({ url }: RedactedRequest): [string, string][] =>
  plainPairs(splitTarget(url).query);

/**
 * The headers that an exchange's reply varies by, and the parameters that its key omits as
 * credentials.
 */
export function discriminatorsOf(
  { request, start, response }: RecordedExchange,
  names: Names,
  ignored: ReadonlySet<string>,
): Discriminator[] {
  const { status, headers } = start ?? response ?? {};
  const varied = headerTokens(rawHeadersOf(headers), 'vary');
  if (status === 401) varied.push('authorization');
  return [
    ...varied
      .filter((name) => !ADAPTED_HEADERS.has(name) && !ignored.has(name))
      .map((name): Discriminator => `${name} header`),
    ...pairsOf(request)
      .filter(([name]) => names.isCredentialParameter(name) && !ignored.has(name))
      .map(([name]): Discriminator => `${name} parameter`),
  ];
}

/** A request's value for each discriminator. */
export function variantOf(
  asked: RedactedRequest,
  discriminators: ReadonlySet<Discriminator>,
): Map<Discriminator, string> {
  const variant = new Map([...discriminators].map((name) => [name, '']));
  if (variant.size === 0) return variant;
  const add = (name: Discriminator, value: string): void => {
    if (variant.has(name)) variant.set(name, `${variant.get(name)}=${value} `);
  };
  for (const [name, value] of pairsOf(asked)) add(`${name} parameter`, value);
  for (const [name, values] of Object.entries(asked.headers ?? {}))
    add(`${name} header`, [values].flat().join(', '));
  return variant;
}

/**
 * The first discriminator in which two variants differ. A redacted URL parameter may be present in
 * only one.
 */
export function firstDifference(
  recorded: Map<Discriminator, string>,
  live: Map<Discriminator, string>,
): Discriminator | undefined {
  return [...recorded].find(([name, was]) => {
    const is = live.get(name) ?? '';
    return was !== is && (name.endsWith(' header') || !(was || is).includes(REDACTED));
  })?.[0];
}
