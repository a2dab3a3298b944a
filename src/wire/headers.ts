/** Names and values alternate, in Latin-1, with the order, case and repeats that were sent. */
export type RawHeaders = string[];

const connectionHeaders = new Set(['connection', 'keep-alive', 'proxy-connection', 'upgrade']);
const hopByHop = new Set([...connectionHeaders, 'te', 'transfer-encoding']);
/**
 * These are kept even if `Connection` lists them, since the message cannot be read without them.
 */
const framingHeaders = new Set(['content-length', 'host', 'te', 'transfer-encoding']);

const isNamed = (found: string, name: string): boolean =>
  found.length === name.length && found.toLowerCase() === name;

/** The value of a header, given its name in lower case. Repeats are joined with commas. */
export function headerValue(headers: RawHeaders, name: string): string | undefined {
  let value: string | undefined;
  for (let at = 0; at < headers.length; at += 2) {
    if (!isNamed(headers[at] as string, name)) continue;
    value = value === undefined ? headers[at + 1] : `${value}, ${headers[at + 1]}`;
  }
  return value;
}

export function headerPairs(headers: RawHeaders): [name: string, value: string][] {
  const pairs: [string, string][] = [];
  for (let at = 0; at < headers.length; at += 2) {
    pairs.push([headers[at] as string, headers[at + 1] as string]);
  }
  return pairs;
}

export function withoutHeaders(headers: RawHeaders, names: ReadonlySet<string>): RawHeaders {
  const kept: RawHeaders = [];
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    if (!names.has(name.toLowerCase())) kept.push(name, headers[at + 1] as string);
  }
  return kept;
}

/** The items of a comma-separated header, in lower case. */
export function headerTokens(headers: RawHeaders, name: string): string[] {
  const items = headerValue(headers, name)?.toLowerCase().split(',') ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

/** Formats headers for the wire. The result must be written as Latin-1. */
export function headerLines(headers: RawHeaders): string {
  let lines = '';
  for (let at = 0; at < headers.length; at += 2) {
    const line = `${headers[at]}: ${headers[at + 1]}`;
    if (/[\0\n\r\u0100-\uffff]/.test(line))
      throw new Error('a header holds a character that HTTP cannot carry');
    lines += `${line}\r\n`;
  }
  return lines;
}

/**
 * Drops the hop-by-hop headers: the standard ones, and those that `Connection` lists. Pass 'with
 * codings' when the body is forwarded as it came, so that `Transfer-Encoding` and `TE` are kept.
 */
export function endToEnd(headers: RawHeaders, keep?: 'with codings'): RawHeaders {
  const standard = keep ? connectionHeaders : hopByHop;
  const listed = headerValue(headers, 'connection');
  if (listed === undefined || listed === 'keep-alive' || listed === 'close') {
    return withoutHeaders(headers, standard);
  }
  const named = headerTokens(headers, 'connection').filter((name) => !framingHeaders.has(name));
  return withoutHeaders(headers, new Set([...standard, ...named]));
}

/**
 * A body's content codings and transfer codings (except `chunked`), as one `Content-Encoding`
 * value.
 */
export function bodyCoding(headers: RawHeaders): string | undefined {
  const content = headerValue(headers, 'content-encoding');
  const transfer = headerTokens(headers, 'transfer-encoding').filter((name) => name !== 'chunked');
  if (transfer.length === 0) return content;
  return (content === undefined ? transfer : [content, ...transfer]).join(', ');
}

/**
 * The length that a head gives its body, read as curl reads it: a transfer coding overrides it, the last
 * header counts, and only its leading digits do. A number that is too large to count gives no length.
 */
export function contentLength(headers: RawHeaders): number | undefined {
  let at = headers.length - 2;
  while (at >= 0 && !isNamed(headers[at] as string, 'content-length')) at -= 2;
  if (at < 0 || headerValue(headers, 'transfer-encoding') !== undefined) return undefined;
  const length = Number.parseInt(headers[at + 1] as string, 10);
  return Number.isSafeInteger(length) && length >= 0 ? length : undefined;
}

const bodyHeaders = new Set([
  'content-length',
  'content-encoding',
  'content-md5',
  'content-digest',
  'repr-digest',
  'digest',
  'etag',
  'trailer',
  'transfer-encoding',
]);

/**
 * The headers for a replacement body, which is uncompressed. Those that described the old bytes are
 * dropped.
 */
export function headersForBody(headers: RawHeaders, length: number | undefined): RawHeaders {
  const kept = withoutHeaders(headers, bodyHeaders);
  return length === undefined ? kept : [...kept, 'content-length', String(length)];
}

export function isJsonType(contentType: string | undefined): boolean {
  return contentType !== undefined && /^[^;]*[/+]json\s*(;|$)/i.test(contentType);
}

export function isEventStreamType(contentType: string | undefined): boolean {
  return contentType !== undefined && /^text\/event-stream\s*(;|$)/i.test(contentType);
}

export function isNdjsonType(contentType: string | undefined): boolean {
  const names =
    /^(application|text)\/(x-)?(ndjson|jsonl|jsonlines|json-lines|stream\+json)\s*(;|$)/i;
  return contentType !== undefined && names.test(contentType);
}

/** The `Upgrade` headers of a 426. They are hop-by-hop, but that reply must have them (RFC 9110, 15.5.22). */
export function requiredUpgrade(status: number, headers: RawHeaders): RawHeaders {
  if (status !== 426) return [];
  return headerPairs(headers).flatMap((pair) => (pair[0].toLowerCase() === 'upgrade' ? pair : []));
}
