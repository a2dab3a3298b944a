import { limits } from '../model/limits.js';
import { joinChunks } from '../wire/content.js';
import type { Framer, Piece, WireMessage } from '../wire/framing.js';

/** A piece of a stream that a relay handles as a whole: a message, a part of one, or a heartbeat. */
export interface Unit {
  kind: Exclude<Piece['kind'], 'ping'>;
  bytes: Buffer;
  message?: WireMessage;
  /** Its first bytes have already been sent, so the rest must follow unchanged. */
  begun: boolean;
  /** WebSocket pings that arrived between its fragments. They must be sent even if it is dropped. */
  pings?: Buffer;
}

/**
 * Splits chunks into units. While no rule could fire, the parts of a message are passed on as they
 * arrive. Otherwise they are kept until the message is complete, which the receiver has to wait for
 * anyway.
 */
export class UnitReader {
  #parts: Buffer[] = [];
  #pings: Buffer[] = [];
  #size = 0;
  #begun = false;

  constructor(
    private readonly framer: Framer,
    private readonly needsWholeMessages: () => boolean,
  ) {}

  /** Hands over each unit before making the next, because a rule that it triggers affects the next. */
  read(chunk: Buffer, accept: (unit: Unit) => void): void {
    for (const piece of this.framer.split(chunk)) {
      const unit = this.#add(piece);
      if (unit) accept(unit);
    }
  }

  /** What is left when the stream ends in mid-message. */
  rest(): Unit {
    this.#parts.push(this.framer.rest());
    return this.#take('last', this.framer.lastMessage?.());
  }

  /** Stops waiting for the rest of a message, and returns the part that has arrived. */
  giveUpPart(): Unit | undefined {
    if (this.#parts.length === 0) return undefined;
    this.#begun = true;
    return this.#take('part');
  }

  #add(piece: Piece): Unit | undefined {
    const { kind, bytes } = piece;
    const begun = this.#begun;
    if (kind === 'ping' && this.#parts.length === 0)
      return { kind: begun ? 'part' : 'heartbeat', bytes, begun };
    if (kind === 'message' && this.#parts.length === 0 && !begun)
      return { kind, bytes, message: piece.message, begun };
    this.#parts.push(bytes);
    this.#size += bytes.length;
    if (kind === 'ping') this.#pings.push(bytes);
    if (kind === 'part' || kind === 'ping') {
      const waits = !begun && this.#size <= limits.messageBytes && this.needsWholeMessages();
      return waits ? undefined : this.giveUpPart();
    }
    const unit = this.#take(kind, kind === 'message' ? piece.message : undefined);
    this.#begun = false;
    return unit;
  }

  #take(kind: Unit['kind'], message?: WireMessage): Unit {
    const pings = this.#pings.length > 0 ? joinChunks(this.#pings.splice(0)) : undefined;
    const bytes = joinChunks(this.#parts);
    this.#parts = [];
    this.#size = 0;
    return { kind, bytes, message, begun: this.#begun, pings };
  }
}
