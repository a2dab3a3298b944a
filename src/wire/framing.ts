/**
 * A framer splits a stream into pieces, so that a rule can act on one message while every other
 * byte passes unchanged. For example, the SSE chunks `data: a` and `b⏎⏎: hi⏎` give a `part`, then a
 * `message` whose text is "ab", then a `heartbeat`.
 */
import type { Content } from './content.js';

export interface WireMessage {
  content: Content;
  /** SSE: the `event:` field. */
  name?: string;
  /** SSE: every line but `data:` and comments, to keep when the data is replaced. */
  fields?: string;
  /** NDJSON: the line ended in CRLF. */
  crlf?: boolean;
  /** WebSocket: sent as binary, not text. */
  binary?: boolean;
  /**
   * WebSocket: compressed against earlier messages, so it decodes only if all of those were
   * delivered.
   */
  compressed?: boolean;
}

/** A slice of a stream. Joined in order, the pieces give back the stream's exact bytes. */
export type Piece =
  /** The start or middle of something whose end has not arrived. */
  | { kind: 'part'; bytes: Buffer }
  /** The end of a message. */
  | { kind: 'message'; bytes: Buffer; message: WireMessage }
  /** The end of a keep-alive, such as an SSE comment. It may overtake a held message. */
  | { kind: 'heartbeat'; bytes: Buffer }
  /** A whole heartbeat that may sit between the parts of a message. */
  | { kind: 'ping'; bytes: Buffer }
  /** The end of the stream, such as a Close frame. It never overtakes a held message. */
  | { kind: 'last'; bytes: Buffer }
  /** The end of anything else that must stay in order, such as an SSE block with no data. */
  | { kind: 'ordered'; bytes: Buffer };

export interface Framer {
  split(chunk: Buffer): Piece[];
  /** The bytes that were received but are not yet part of any piece. */
  rest(): Buffer;
  /** The message that the end of the stream completes, such as a last line with no line break. */
  lastMessage?(): WireMessage | undefined;
  /**
   * Frames a payload as a message, with the same SSE fields, line ending or frame type as `model`.
   */
  encode(payload: Buffer, model?: Omit<WireMessage, 'content'>): Buffer;
  /** Bytes that keep the stream alive, and that a receiver does not take for a message. */
  heartbeat(): Buffer;
  /**
   * Adds what only a message's content can tell, such as a JSON-RPC method. It is a step of its own,
   * because a large message is parsed some time after it is split off.
   */
  interpret?(message: WireMessage): WireMessage;
  /** SSE: the same message under another event name. */
  withEventName?(message: WireMessage, name: string): WireMessage;
}
