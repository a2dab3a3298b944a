/** Names and values in turn, as sent: order, letter case and repeats kept; one byte a character. */
export type RawHeaders = string[];

const hopByHop = new Set([
  'connection',
  'keep-alive',
  'proxy-connection',
  'te',
  'transfer-encoding',
  'upgrade',
]);

/** The value of a header, given its name in lower case. Repeats are joined with commas. */
export function headerValue(headers: RawHeaders, name: string): string | undefined {
  let value: string | undefined;
  for (let at = 0; at < headers.length; at += 2) {
    const found = headers[at] as string;
    if (found.length !== name.length || found.toLowerCase() !== name) continue;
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

/** Drops what describes one connection: the standard names, and those that `Connection` lists. */
export function endToEnd(headers: RawHeaders): RawHeaders {
  const listed = headerValue(headers, 'connection')?.toLowerCase();
  if (listed === undefined || listed === 'keep-alive' || listed === 'close') {
    return withoutHeaders(headers, hopByHop);
  }
  // The body's length is no hop's to take away.
  const named = listed.split(/\s*,\s*/).filter((name) => name !== 'content-length');
  return withoutHeaders(headers, new Set([...hopByHop, ...named]));
}

export function contentLength(headers: RawHeaders): number | undefined {
  const value = headerValue(headers, 'content-length');
  return value === undefined ? undefined : Number.parseInt(value, 10);
}

const describingBytes = new Set([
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

/** Headers for a new, uncompressed body: nothing is left that described the old bytes. */
export function headersForBody(headers: RawHeaders, length: number | undefined): RawHeaders {
  const kept = withoutHeaders(headers, describingBytes);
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
