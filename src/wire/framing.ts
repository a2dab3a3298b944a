import type { Content } from './content.js';

export interface WireMessage {
  content: Content;
  /** SSE: the `event:` field. */
  name?: string;
  /** SSE: every line but `data:` and comments, to keep when the data is replaced. */
  fields?: string;
  /** Lines: it ended in CRLF. */
  crlf?: boolean;
  /** WebSocket: sent as binary, not text. */
  binary?: boolean;
  /** WebSocket: its bytes refer to earlier messages, so they hold only while all of those pass. */
  compressed?: boolean;
}

/** A run of a stream's bytes. In order, the pieces of a stream are the stream. */
export type Piece =
  /** The start or middle of something whose end has not arrived. */
  | { kind: 'part'; bytes: Buffer }
  /** The end of a message. */
  | { kind: 'message'; bytes: Buffer; message: WireMessage }
  /** The end of something that only keeps the stream alive, and may pass a held message. */
  | { kind: 'heartbeat'; bytes: Buffer }
  /** A whole heartbeat that may sit between the parts of a message. */
  | { kind: 'ping'; bytes: Buffer }
  /** The stream's last word, such as a close frame. It passes no held message. */
  | { kind: 'last'; bytes: Buffer }
  /** The end of something else that must keep its place. */
  | { kind: 'ordered'; bytes: Buffer };

export interface Framer {
  split(chunk: Buffer): Piece[];
  /** Bytes taken in that no piece has covered yet. */
  rest(): Buffer;
  /** The message that the stream's end completes, where an end can. */
  lastMessage?(): WireMessage | undefined;
  /** The wire form of a message with this payload, dressed like `model`. */
  encode(payload: Buffer, model?: Omit<WireMessage, 'content'>): Buffer;
}
