/**
 * A connection to the upstream, which belongs to one client connection. Whatever a careless server leaves
 * on it, such as an unread request body, can only affect the client that would be affected with no proxy.
 * When either connection closes, so does the other.
 */
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { UPSTREAM_CLOSED, type Sender } from '../../../wire/http.js';
import { afterReading, readBeforeFailing } from '../node-hacks.js';
import { checkForReset, resetSocket } from '../sockets.js';

/** Bytes outside any reply have no flow control, so past this many the connection is closed. */
const MAX_STRAY_BYTES = 4 * 1024 * 1024;

/** A request that has been written to the connection. */
export interface PendingRequest {
  /** Returns how many of the bytes belonged to its reply. */
  onBytes(bytes: Buffer): number;
  onEnd(): void;
  onError(error: Error): void;
}

function connect(url: URL): Socket {
  const isSecure = url.protocol === 'https:';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const options = { host, port: Number(url.port) || (isSecure ? 443 : 80), allowHalfOpen: true };
  if (!isSecure) return net.connect(options);
  const servername = net.isIP(host) ? undefined : host;
  return tls.connect({ ...options, servername, ALPNProtocols: ['http/1.1'] });
}

export class UpstreamConnection {
  readonly socket: Socket;
  /** The requests that await their replies, oldest first. A client that pipelines has several. */
  readonly #pending: PendingRequest[] = [];
  #isRetired = false;
  #isClosed = false;
  #strayBytes = 0;

  constructor(
    url: URL,
    /** The sender of the latest request. */
    private sender: Sender,
  ) {
    const socket = readBeforeFailing(connect(url)).setNoDelay(true).setKeepAlive(true, 60_000);
    this.socket = socket;
    socket.on('data', (bytes: Buffer) => this.#read(bytes));
    socket.on('end', () => {
      // The check cannot get past a stalled upload. But a reset would make that upload fail, so just
      // wait for it.
      if (socket.writableLength > 0) afterReading(() => afterReading(() => this.#ended()));
      else checkForReset(socket, () => this.#ended());
    });
    socket.on('error', (error) => this.#ended(error));
  }

  get isUsable(): boolean {
    return !this.#isRetired && this.socket.writable;
  }

  add(request: PendingRequest, sender: Sender): void {
    this.#pending.push(request);
    this.sender = sender;
  }

  /** The oldest request has its whole reply. `isLast` means that the connection cannot carry another. */
  answered(isLast: boolean): void {
    this.#pending.shift();
    this.#isRetired ||= isLast;
    this.socket.resume();
  }

  /** Closes the connection in the way that the client closed its own. */
  close(): void {
    this.#isClosed = true;
    if (this.sender.wasReset) resetSocket(this.socket);
    else this.socket.destroy();
    for (const request of this.#pending.splice(0)) request.onError(closedByProxy());
  }

  clientClosed(): void {
    // If requests are pending, their exchanges abort them.
    if (this.#pending.length === 0) this.close();
  }

  #read(bytes: Buffer): void {
    let rest = bytes;
    while (rest.length > 0 && !this.#isClosed) {
      const request = this.#pending[0];
      if (!request) return this.#passStrayBytes(rest);
      rest = rest.subarray(request.onBytes(rest));
    }
  }

  #passStrayBytes(bytes: Buffer): void {
    this.sender.passStrayBytes(bytes);
    this.#strayBytes += bytes.length;
    if (this.#strayBytes > MAX_STRAY_BYTES) this.#ended();
  }

  #ended(error?: Error): void {
    if (this.#isClosed) return;
    if (this.#pending.length === 0) {
      this.close();
      return this.sender.passClose(error ? 'reset' : 'end');
    }
    for (const request of this.#pending.slice()) {
      if (error) request.onError(error);
      else request.onEnd();
    }
  }
}

function closedByProxy(): Error {
  const message = 'the connection was closed along with an earlier request that it carried';
  return Object.assign(new Error(message), { code: UPSTREAM_CLOSED.code });
}
