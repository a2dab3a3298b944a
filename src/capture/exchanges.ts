import type { CaptureLine, RecordedHeaders, RecordOf, StoredBody } from '../model/records.js';
import type { RawHeaders } from '../wire/headers.js';

/** All the lines of one exchange. */
export interface GatheredExchange {
  request: RecordOf<'request'>;
  /** The fault on the exchange as a whole, not on a message. */
  fault?: RecordOf<'fault'>;
  release?: RecordOf<'release'>;
  start?: RecordOf<'response.start'>;
  messages: RecordOf<'message'>[];
  response?: RecordOf<'response'>;
}

/** Groups a capture's lines by exchange as they are read. */
export class ExchangeGatherer {
  readonly open = new Map<number, GatheredExchange>();

  /** Returns the exchange if this record is its last line. */
  add(record: CaptureLine): GatheredExchange | undefined {
    if (record.type === 'request')
      this.open.set(record.exchange, { request: record, messages: [] });
    const exchange = 'exchange' in record ? this.open.get(record.exchange) : undefined;
    if (!exchange) return undefined;
    if (record.type === 'fault' && !record.direction && !exchange.start) exchange.fault = record;
    if (record.type === 'release' && !exchange.start) exchange.release = record;
    if (record.type === 'response.start') exchange.start = record;
    if (record.type === 'message') exchange.messages.push(record);
    if (record.type !== 'response') return undefined;
    this.open.delete(record.exchange);
    exchange.response = record;
    return exchange;
  }
}

export function rawHeadersOf(headers: RecordedHeaders = {}): RawHeaders {
  return Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => [name, value]),
  );
}

/** Converts a stored body back to bytes. JSON loses its original spacing. */
export function storedBytes({ body, bodyEncoding }: StoredBody): Buffer {
  if (bodyEncoding === 'json') return Buffer.from(JSON.stringify(body));
  return Buffer.from(
    typeof body === 'string' ? body : '',
    bodyEncoding === 'base64' ? 'base64' : 'utf8',
  );
}
