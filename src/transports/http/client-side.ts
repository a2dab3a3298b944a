import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import {
  endToEnd,
  headerPairs,
  headerValue,
  withoutHeaders,
  type RawHeaders,
} from '../../wire/headers.js';
import type { ReplyHead } from '../../wire/http.js';

/** How long a broken reply's last bytes may wait for a client that is not reading. */
const LINGER_MS = 1000;
const TRAILER = new Set(['trailer']);
const CONTENT_LENGTH = new Set(['content-length']);

function rawHead({ status, statusText, headers }: ReplyHead): string {
  const lines = headerPairs(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  return `HTTP/1.1 ${status} ${statusText ?? STATUS_CODES[status] ?? ''}\r\n${lines.join('')}\r\n`;
}

export function resetSocket(socket: Socket): void {
  // A socket that is already half shut down cannot be reset.
  if (socket.writable) socket.resetAndDestroy();
  else socket.destroy();
}

/** The client's end of one exchange: the only code that writes to it. */
export class ClientSide {
  readonly socket: Socket;
  /** On an upgrade, what the client sends after its request. */
  incoming: Readable | undefined;
  #output: ServerResponse | Socket;
  #wrote = false;
  #continued = false;

  constructor(
    readonly request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {
    this.socket = request.socket;
    this.#output = response;
  }

  get isGone(): boolean {
    return this.socket.destroyed;
  }

  onGone(listener: () => void): void {
    const { response, socket } = this;
    response.on('close', listener);
    if (response.socket) return;
    // A pipelined request has no socket until its turn, so it would not hear of a close.
    socket.setMaxListeners(0).once('close', listener);
    response.once('finish', () => socket.off('close', listener));
  }

  onDrain(listener: () => void): void {
    (this.incoming ? this.socket : this.response).on('drain', listener);
  }

  interim(head: ReplyHead): void {
    if (this.request.httpVersion === '1.0') return;
    if (head.status !== 100) this.response.socket?.write(rawHead(head), 'latin1');
    else if (!this.#continued) this.response.writeContinue();
    this.#continued ||= head.status === 100;
  }

  /** Nothing goes out until the first `write` or the `end`, except for a 101. */
  head(head: ReplyHead, bodyless: boolean): void {
    if (head.tunnel) {
      this.#output = this.socket;
      this.#wrote = true;
      this.socket.write(rawHead(head), 'latin1');
      return;
    }
    let headers = endToEnd(head.headers);
    const length = headerValue(headers, 'content-length');
    if (length !== undefined || bodyless || this.request.httpVersion === '1.0') {
      // Node throws at a Trailer header on a reply that cannot have trailers.
      if (headerValue(headers, 'trailer') !== undefined) headers = withoutHeaders(headers, TRAILER);
    }
    if (
      length !== undefined &&
      /[\x80-\xff]/.test(headerValue(headers, 'content-disposition') ?? '')
    ) {
      // Node re-encodes this header's bytes if it comes after the length.
      headers = [...withoutHeaders(headers, CONTENT_LENGTH), 'Content-Length', length];
    }
    this.response.sendDate = false;
    this.response.writeHead(
      head.status,
      head.statusText ?? STATUS_CODES[head.status] ?? '',
      headers,
    );
  }

  flushHead(): void {
    // flushHeaders() would encode non-ASCII header bytes twice.
    if (!this.#wrote) this.response.write('', 'latin1');
    this.#wrote = true;
  }

  write(chunk: Buffer): boolean {
    this.#wrote = true;
    return this.#output.write(chunk);
  }

  end(last: Buffer | undefined, trailers: RawHeaders | undefined): void {
    if (this.#output === this.socket) return this.socket.destroySoon();
    if (trailers?.length) this.response.addTrailers(headerPairs(trailers));
    this.response.end(last);
  }

  /** Breaks the connection, so that the client cannot take what it got for a whole reply. */
  break(): void {
    const { socket, response } = this;
    if (socket.destroyed) return;
    if (!this.#wrote || !response.socket) return resetSocket(socket);
    // A reset could overtake the bytes already sent, so it is kept for when a close would look clean.
    const closeLooksClean = this.#output === response && this.request.httpVersion === '1.0';
    const linger = setTimeout(() => socket.destroy(), LINGER_MS).unref();
    socket.once('close', () => clearTimeout(linger));
    if (closeLooksClean) response.write('', () => resetSocket(socket));
    else socket.destroySoon();
  }
}
