/** Names and values in turn, as sent: order, letter case and repeats kept; one byte a character. */
export type RawHeaders = string[];

const ofConnection = new Set(['connection', 'keep-alive', 'proxy-connection', 'upgrade']);
const hopByHop = new Set([...ofConnection, 'te', 'transfer-encoding']);
/** How a body is framed and packed is no `Connection` header's to take away. */
const ofBody = new Set(['content-length', 'host', 'te', 'transfer-encoding']);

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

/** The items of a header that is a list, in lower case. */
export function headerTokens(headers: RawHeaders, name: string): string[] {
  const items = headerValue(headers, name)?.toLowerCase().split(',') ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

/** As they go on the wire, one byte a character. */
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
 * Drops what describes one connection: the standard names, and those that `Connection` lists. Transfer
 * codings must stay wherever the bytes stay as they were packed.
 */
export function endToEnd(headers: RawHeaders, keep?: 'with codings'): RawHeaders {
  const standard = keep ? ofConnection : hopByHop;
  const listed = headerValue(headers, 'connection');
  if (listed === undefined || listed === 'keep-alive' || listed === 'close') {
    return withoutHeaders(headers, standard);
  }
  const named = headerTokens(headers, 'connection').filter((name) => !ofBody.has(name));
  return withoutHeaders(headers, new Set([...standard, ...named]));
}

/** All that a body is packed with once its chunks are joined, in the form of a `Content-Encoding`. */
export function bodyCoding(headers: RawHeaders): string | undefined {
  const content = headerValue(headers, 'content-encoding');
  const transfer = headerTokens(headers, 'transfer-encoding').filter((name) => name !== 'chunked');
  if (transfer.length === 0) return content;
  return (content === undefined ? transfer : [content, ...transfer]).join(', ');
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
