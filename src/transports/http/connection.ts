import type { Socket } from 'node:net';
import type { Ending } from '../../engine/call.js';
import type { FaultTag } from '../../wire/http.js';
import { checkForReset } from './sockets.js';

const MAX_CHECK_INTERVAL_MS = 250;

/** A request that awaits its reply on a connection. A client that pipelines has several at once. */
export interface QueuedRequest {
  /** The fault on an earlier exchange that delayed this one or broke its connection. */
  heldUpBy: FaultTag | undefined;
  /** Whether the upstream may work on it at the same time as its neighbours. */
  isIndependent: boolean;
  /** Called when all the requests ahead of it have been answered. */
  onFirst: (() => void) | undefined;
  onGone: (() => void) | undefined;
  /** Sends the next byte of the reply early, if we know what that byte will be. */
  probe(): void;
  halfClosed(): void;
  /**
   * Closes the connection after this reply. Returns false, and does nothing, if the request is
   * incomplete.
   */
  closeAfterReply(): boolean;
}

const connections = new WeakMap<Socket, Connection>();

/** A client's connection, and the exchanges that wait to be answered on it, oldest first. */
export class Connection {
  readonly queue: QueuedRequest[] = [];
  /**
   * The ending for the exchanges that are still queued, if it is not the client that closes the
   * connection.
   */
  ending: Ending | undefined;
  wasReset = false;
  isHalfClosed = false;
  /** The request whose reply was sent last. */
  lastAnswered: QueuedRequest | undefined;
  /** The upstream has sent bytes outside any reply, which the client may take for part of the next. */
  hasStrayBytes = false;

  static of(socket: Socket): Connection {
    let connection = connections.get(socket);
    if (!connection) connections.set(socket, (connection = new Connection(socket)));
    return connection;
  }

  private constructor(private readonly socket: Socket) {
    // A client that closed normally and then rejects our write gives EPIPE, which is not a reset of its
    // own.
    socket.on(
      'error',
      ({ code }: NodeJS.ErrnoException) => (this.wasReset ||= code === 'ECONNRESET'),
    );
    socket.on('end', () => this.#detectDisconnect());
    socket.on('close', () => this.queue.forEach((request) => request.onGone?.()));
  }

  whenClosed(listener: () => void): void {
    this.socket.once('close', listener);
  }

  /** The oldest exchange has been answered. */
  advance(): void {
    this.lastAnswered = this.queue.shift();
    const next = this.queue[0];
    if (next) process.nextTick(() => next.onFirst?.());
  }

  /**
   * A disconnect and a half-close look the same until we write something. A client that has disconnected
   * answers the write with a reset, which closes the socket.
   */
  #detectDisconnect(): void {
    checkForReset(this.socket, () => {
      if (!this.ending) this.queue[0]?.probe();
      checkForReset(this.socket, () => {
        this.isHalfClosed = true;
        for (const request of this.queue.slice()) request.halfClosed();
        this.#keepChecking(1);
      });
    });
  }

  #keepChecking(ms: number): void {
    if (!this.socket.writable) return;
    const again = (): void => this.#keepChecking(Math.min(2 * ms, MAX_CHECK_INTERVAL_MS));
    setTimeout(() => checkForReset(this.socket, again), ms).unref();
  }
}
