// Converts exchanges to HAR entries. HAR allows custom fields if their names start with `_`.
import { STATUS_CODES } from 'node:http';
import { rawHeadersOf, storedBytes, type GatheredExchange } from '../capture/exchanges.js';
import { roundMs } from '../model/duration.js';
import type { JsonObject } from '../model/json.js';
import type { RecordedHeaders, RecordOf, StoredBody } from '../model/records.js';
import { headerPairs, headerValue, isEventStreamType } from '../wire/headers.js';
import { splitTarget } from '../wire/http.js';

const UNKNOWN_SIZE = -1;

const nameValueList = (pairs: Iterable<[string, string]>): JsonObject[] =>
  [...pairs].map(([name, value]) => ({ name, value }));

function headerOf(headers: RecordedHeaders | undefined, name: string): string | undefined {
  return headerValue(rawHeadersOf(headers), name);
}

/** HAR requires a valid URL, while a request target may hold any character. */
function escapePath(path: string): string {
  const escape = (found: string): string =>
    `%${found.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return path.replace(/%(?![\da-f]{2})|[^\w\-.~!$&'()*+,;=:@/?%]/gi, escape);
}

/** A call on stdio never went to the upstream, so it is named by its connection and method. */
function urlOf({ transport, connection, method, url }: RecordOf<'request'>, base: URL): string {
  if (transport) return `${transport}://${connection}/${escapePath(method)}`;
  const path = url.startsWith('/') ? url : `/${url}`;
  return base.origin + escapePath(base.pathname.replace(/\/+$/, '') + path);
}

function textOf(stored: StoredBody): { text?: string; encoding?: 'base64' } {
  if (!stored.bodyEncoding) return {};
  if (stored.bodyEncoding !== 'base64') return { text: storedBytes(stored).toString() };
  return { text: storedBytes(stored).toString('base64'), encoding: 'base64' };
}

function commonParts(headers: RecordedHeaders | undefined): JsonObject {
  const all = nameValueList(headerPairs(rawHeadersOf(headers)));
  return { httpVersion: 'HTTP/1.1', cookies: [], headers: all, headersSize: UNKNOWN_SIZE };
}

function harRequest({ request, response }: GatheredExchange, base: URL): JsonObject {
  const streamed = { body: response?.requestBody, bodyEncoding: response?.requestBodyEncoding };
  const { text, encoding } = textOf(request.bodyEncoding ? request : streamed);
  const mimeType = headerOf(request.headers, 'content-type') ?? '';
  return {
    method: request.method,
    url: urlOf(request, base),
    ...commonParts(request.headers),
    queryString: nameValueList(new URLSearchParams(splitTarget(request.url).query)),
    postData: text === undefined ? undefined : { mimeType, text, _encoding: encoding },
    bodySize: UNKNOWN_SIZE,
  };
}

/** Rebuilds the text of a streamed reply from the stored messages that reached the client. */
function streamText({ start, messages }: GatheredExchange): string | undefined {
  if (!start || start.status === 101) return undefined;
  const isSse = isEventStreamType(start.contentType);
  const texts = messages
    .filter(({ delivered, bodyEncoding }) => delivered !== false && bodyEncoding)
    .map((message) => {
      const data = storedBytes(message).toString();
      if (!isSse) return `${data}\n`;
      const lines = data.split('\n').map((line) => `data: ${line}`);
      return `${[message.fields?.trimEnd(), ...lines].filter(Boolean).join('\n')}\n\n`;
    });
  return texts.join('') || undefined;
}

function harResponse(exchange: GatheredExchange): JsonObject {
  const { start, response } = exchange;
  const stream = streamText(exchange);
  const { status = 0, headers, contentType = 'x-unknown' } = response ?? start ?? {};
  const size = response?.bodyEncoding ? storedBytes(response).length : (response?.bytes ?? 0);
  return {
    status,
    statusText: STATUS_CODES[status] ?? '',
    ...commonParts(headers),
    content: stream
      ? { size: Buffer.byteLength(stream), mimeType: contentType, text: stream }
      : { size, mimeType: contentType, ...textOf(response ?? {}) },
    redirectURL: headerOf(headers, 'location') ?? '',
    bodySize: response?.bytes ?? UNKNOWN_SIZE,
    _error:
      response?.outcome === 'complete'
        ? undefined
        : (response?.error?.code ?? response?.outcome ?? 'no response'),
  };
}

function harMessage(message: RecordOf<'message'>): JsonObject {
  const { seq: line, direction, event, origin, injected, rule, action, delivered } = message;
  const wire = {
    type: direction === 'to-client' ? 'receive' : 'send',
    opcode: message.binary ? 2 : 1,
  };
  const time = Date.parse(message.time) / 1000;
  return {
    ...wire,
    time,
    data: textOf(message).text ?? '',
    line,
    event,
    kind: message.kind,
    facts: message.facts,
    origin,
    injected,
    rule,
    action,
    delivered,
  };
}

export function harEntry(exchange: GatheredExchange, base: URL, file: string): JsonObject {
  const { request, start, response, messages, fault } = exchange;
  const wait = roundMs(start ? start.t - request.t : (response?.durationMs ?? 0));
  const receive = roundMs(Math.max(0, (response?.durationMs ?? 0) - wait));
  const tag = response ?? fault;
  const cite = `${file}:L${request.seq}${response ? `-L${response.seq}` : ''}`;
  return {
    pageref: request.attempt,
    startedDateTime: request.time,
    time: roundMs(wait + receive),
    request: harRequest(exchange, base),
    response: harResponse(exchange),
    cache: {},
    timings: { send: 0, wait, receive },
    comment: [request.label, tag?.origin, tag?.rule, cite].filter(Boolean).join(' | '),
    _resourceType: start?.status === 101 ? 'websocket' : undefined,
    _upstream: request.upstream,
    _label: request.label,
    _origin: tag?.origin,
    _injected: response?.injected ?? fault !== undefined,
    _rule: tag?.rule,
    _outcome: response?.outcome,
    _direction: request.direction,
    _rpcError: response?.rpcError,
    _facts: { ...request.facts, ...response?.facts },
    _native: response?.native,
    _requestLine: request.seq,
    _responseLine: response?.seq,
    [start?.status === 101 ? '_webSocketMessages' : '_messages']: start && messages.map(harMessage),
  };
}

export type Notifications = [RecordOf<'message'>, ...RecordOf<'message'>[]];

/**
 * Notifications on stdio belong to no request, so they get an entry of their own, shaped like a
 * stream's.
 */
export function harNotifications(messages: Notifications, file: string): JsonObject {
  const [first] = messages;
  const last = messages.at(-1) ?? first;
  const tag = messages.find(({ injected }) => injected) ?? first;
  const receive = roundMs(last.t - first.t);
  const empty = { ...commonParts(undefined), bodySize: UNKNOWN_SIZE };
  const url = `${first.transport}://${first.exchange}/`;
  const content = { size: 0, mimeType: 'x-unknown' };
  const cite = `${file}:L${first.seq}${last === first ? '' : `-L${last.seq}`}`;
  return {
    pageref: first.attempt,
    startedDateTime: first.time,
    time: receive,
    request: { method: 'notifications', url, queryString: [], ...empty },
    response: { status: 0, statusText: '', content, redirectURL: '', ...empty },
    cache: {},
    timings: { send: 0, wait: 0, receive },
    comment: [tag.origin, tag.rule, cite].filter(Boolean).join(' | '),
    _upstream: first.upstream,
    _origin: tag.origin,
    _injected: tag.injected,
    _rule: tag.rule,
    _messages: messages.map(harMessage),
  };
}
