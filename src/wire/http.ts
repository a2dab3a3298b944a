/**
 * This folder knows the formats that cross the network. It opens no socket and writes no file.
 *
 * This file has the types in which an exchange travels through the proxy. A transport gives an
 * upstream (live or replayed) a `WireRequest` and a `ReplySink`, and gets back a `Flow`. The
 * upstream pushes the reply into the sink, and the transport uses the flow to resume or abort it.
 *
 * The proxy forwards the sender's own bytes, and reads a copy:
 * - headers.ts reads and filters headers without changing their order or case.
 * - content.ts decompresses and parses a whole body; codings.ts decompresses a stream.
 * - framing.ts splits a stream into messages, with sse.ts, lines.ts or websocket.ts.
 * - json-text.ts edits JSON, and leaves the rest of its text as it was.
 */
import type { Readable, Writable } from 'node:stream';
import type { ErrorFacts } from '../model/errors.js';
import {
  headerTokens,
  headerValue,
  isEventStreamType,
  isNdjsonType,
  type RawHeaders,
} from './headers.js';

/** The state of the client's connection, so that each side can be shown what the other does. */
export interface Sender {
  readonly wasReset: boolean;
  /** The client stopped sending before the end of its body. */
  readonly isCutShort: boolean;
  /** The client asked a forward proxy for the upstream's own address, so no address needs translating. */
  readonly usesRealAddress: boolean;
  /** The same object for all the requests of one client connection. */
  readonly connection: { whenClosed(listener: () => void): void };
  /** The upstream sent bytes that are not part of a reply. */
  passStrayBytes(bytes: Buffer): void;
  /** The upstream closed its connection after its reply to this request. */
  passClose(how: 'end' | 'reset'): void;
  /** The upstream closed its connection after this much of a reply's head. */
  passPartialHead(text: string): void;
  whenHalfClosed(listener: () => void): void;
  /** Records, in the `adapted` field of the response line, a change that the proxy had to make. */
  adapted(what: string): void;
}

export interface WireRequest {
  method: string;
  /** The HTTP version, such as `1.1`. */
  version: string;
  sender: Sender;
  /** The request target, exactly as the client sent it. */
  target: string;
  headers: RawHeaders;
  body: Buffer | Readable | undefined;
  trailers: () => RawHeaders;
  /** The client asked to switch protocols. */
  upgrade: boolean;
  /** The request's label, and the session and directory that it belongs to. */
  place: { label?: string; session?: string; directory?: string; attribution?: string };
}

export interface ReplyHead {
  version?: string;
  /** The upstream closes its connection after this reply. */
  closes?: boolean;
  status: number;
  statusText?: string;
  headers: RawHeaders;
  /**
   * After a 101, the client's bytes are written here. The upstream's arrive as the reply's body.
   */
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

/** What a replay reports about a reply. It is sent before the bytes that it describes. */
export interface ReplayNote {
  /** The rule that changed the reply when it was recorded. */
  fault?: FaultTag;
  /** Which of the stream's messages the fault changed, counted from 1. */
  message?: number;
  /** How the request differs from the recorded one. */
  mismatch?: string;
}

/**
 * Receives a reply: any `interim` heads, then `head`, `data` and `end`. `fail` can come at any
 * point.
 */
export interface ReplySink {
  interim(head: ReplyHead): void;
  head(head: ReplyHead): void;
  /** Returns false to pause the upstream until `Flow.resume` is called. */
  data(chunk: Buffer): boolean;
  end(trailers?: RawHeaders): void;
  fail(error: ErrorFacts): void;
  /** Called by a replay at the point where a rule broke the recorded connection, in the same way. */
  reset(ending: 'close' | 'reset'): void;
  asRecorded(note: ReplayNote): void;
}

/** Controls a reply that is being sent to a `ReplySink`. */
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

/** Whether a reply stays open to carry messages: SSE, NDJSON or an upgraded connection. */
export function isStream(method: string, { status, headers, tunnel }: ReplyHead): boolean {
  if (tunnel) return true;
  const type = headerValue(headers, 'content-type');
  return (isEventStreamType(type) || isNdjsonType(type)) && !isBodyless(method, status);
}
