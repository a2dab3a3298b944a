import type { Socket } from 'node:net';

/** How a tap asks a control port for one of its two links. */
export const LINK_REQUEST = { method: 'CONNECT', path: 'stdio:0' } as const;
export const TAP_HEADER = 'faultline-tap';
export const UPSTREAM_HEADER = 'faultline-upstream';
export const DIRECTION_HEADER = 'faultline-direction';

const HEAD_BYTES = 5;
const [DATA, END, RESET] = [0, 1, 2];

export interface LinkEvents {
  /** False asks for a pause, until `resume`. */
  data(bytes: Buffer): boolean;
  end(): void;
  /** A rule has broken the connection. */
  reset(): void;
  /** The socket has closed, cleanly or not. */
  gone(): void;
  drain(): void;
}

/**
 * The socket that carries one direction of an agent's stdio from a tap to its proxy and back. Data is
 * sent in frames with a type and a length. We need an explicit END frame, because a closed socket looks
 * the same whether the process finished or died.
 */
export class Link {
  #head = Buffer.alloc(0);
  #remaining = 0;

  constructor(
    private readonly socket: Socket,
    private readonly events: LinkEvents,
  ) {
    socket.setNoDelay(true);
    socket.on('data', (chunk: Buffer) => this.#read(chunk));
    socket.on('drain', () => events.drain());
    socket.on('error', () => socket.destroy());
    socket.on('end', () => socket.destroy());
    socket.on('close', () => events.gone());
  }

  write(bytes: Buffer): boolean {
    return this.#send(DATA, bytes);
  }

  end(): void {
    this.#send(END);
  }

  reset(): void {
    this.#send(RESET);
  }

  resume(): void {
    this.socket.resume();
  }

  /** Closes the socket after sending what was already written. */
  close(): void {
    this.socket.resume().end();
  }

  #send(type: number, bytes: Buffer = Buffer.alloc(0)): boolean {
    const head = Buffer.from([type, 0, 0, 0, 0]);
    head.writeUInt32BE(bytes.length, 1);
    return !this.socket.writable || this.socket.write(Buffer.concat([head, bytes]));
  }

  #read(chunk: Buffer): void {
    for (let at = 0; at < chunk.length;) {
      const isPayload = this.#remaining > 0;
      const bytes = chunk.subarray(at, at + (this.#remaining || HEAD_BYTES - this.#head.length));
      at += bytes.length;
      if (isPayload) {
        this.#remaining -= bytes.length;
        if (!this.events.data(bytes)) this.socket.pause();
        continue;
      }
      this.#head = Buffer.concat([this.#head, bytes]);
      if (this.#head.length < HEAD_BYTES) return;
      const [type] = this.#head;
      this.#remaining = this.#head.readUInt32BE(1);
      this.#head = Buffer.alloc(0);
      if (type === END) this.events.end();
      if (type === RESET) this.events.reset();
    }
  }
}
