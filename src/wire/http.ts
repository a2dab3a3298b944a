import type { Readable, Writable } from 'node:stream';
import type { ErrorFacts } from '../model/errors.js';
import {
  headerTokens,
  headerValue,
  isEventStreamType,
  isNdjsonType,
  type RawHeaders,
} from './headers.js';

/** The client's connection, as far as the upstream would have felt it with no proxy between. */
export interface Sender {
  readonly wasReset: boolean;
  /** It stopped sending before its body's end. */
  readonly isCutShort: boolean;
  whenHalfClosed(listener: () => void): void;
  /** Notes on the exchange's line something that could not be left as it was. */
  adapted(what: string): void;
}

export interface WireRequest {
  method: string;
  /** Of HTTP, such as `1.1`. */
  version: string;
  sender: Sender;
  /** The request target exactly as the client typed it. */
  target: string;
  headers: RawHeaders;
  body: Buffer | Readable | undefined;
  trailers: () => RawHeaders;
  /** The client asked to switch protocols. */
  upgrade: boolean;
  /** What its `request` line says of it. */
  place: { label?: string; session?: string; directory?: string; attribution?: string };
}

export interface ReplyHead {
  version?: string;
  /** The upstream closes its connection after this reply. */
  closes?: boolean;
  status: number;
  statusText?: string;
  headers: RawHeaders;
  /** After a 101: where the client's bytes go. The upstream's come as the reply's body. */
  tunnel?: Writable;
}

export const UPSTREAM_CLOSED: ErrorFacts = {
  code: 'UPSTREAM_CLOSED',
  message: 'the upstream closed the connection before its reply was whole',
};

export interface FaultTag {
  rule: string;
  action: string;
}

/** What a replay tells of a reply, before the bytes that it concerns. */
export interface ReplayNote {
  /** The rule that changed it when it was recorded. */
  fault?: FaultTag;
  /** Which of the stream's messages the fault changed, counted from 1. */
  message?: number;
  /** How the request is unlike the recorded one. */
  mismatch?: string;
}

/** Gets any `interim` heads, then `head`, `data` and `end`; or `fail` at any point. */
export interface ReplySink {
  interim(head: ReplyHead): void;
  head(head: ReplyHead): void;
  /** False asks for a pause, until `Flow.resume`. */
  data(chunk: Buffer): boolean;
  end(trailers?: RawHeaders): void;
  fail(error: ErrorFacts): void;
  /** From a replay: a rule had broken the connection here. */
  reset(): void;
  asRecorded(note: ReplayNote): void;
}

export interface Flow {
  resume(): void;
  abort(): void;
}

export function isSuccess(status: number | undefined): boolean {
  return status !== undefined && status >= 200 && status < 300;
}

export function isBodyless(method: string, status: number): boolean {
  return method === 'HEAD' || status === 204 || status === 304;
}

export function closesConnection({ version, headers }: ReplyHead): boolean {
  const options = headerTokens(headers, 'connection');
  return version === '1.0' ? !options.includes('keep-alive') : options.includes('close');
}

export function splitTarget(target: string): { path: string; query: string } {
  const mark = target.indexOf('?');
  if (mark < 0) return { path: target, query: '' };
  return { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

/** Percent-decodes, leaving malformed text as it is. */
export function percentDecode(text: string): string {
  if (!text.includes('%')) return text;
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** SSE, NDJSON or an upgraded connection: a reply that stays open. */
export function isStream(method: string, { status, headers, tunnel }: ReplyHead): boolean {
  if (tunnel) return true;
  const type = headerValue(headers, 'content-type');
  return (isEventStreamType(type) || isNdjsonType(type)) && !isBodyless(method, status);
}
