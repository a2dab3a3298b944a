import type { Socket } from 'node:net';
import type { Ending } from '../../engine/call.js';
import type { FaultTag } from '../../wire/http.js';
import { checkForReset } from './sockets.js';

const LONGEST_CHECK_MS = 250;

/** An exchange's place on its connection. */
export interface Turn {
  /** The fault on an earlier exchange that kept this one waiting, or took its connection. */
  heldUpBy: FaultTag | undefined;
  /** Whether the upstream may work on it and its neighbours at once. */
  isIndependent: boolean;
  onTurn: (() => void) | undefined;
  onGone: (() => void) | undefined;
  /** Sends a byte that the client can take at this point, if there is one. */
  probe(): void;
  halfClosed(): void;
  /** Makes its reply the connection's last. False if its own request is not whole. */
  closeAfterReply(): boolean;
}

const connections = new WeakMap<Socket, Connection>();

/** A client's connection, and the exchanges that wait to be answered on it, oldest first. */
export class Connection {
  readonly turns: Turn[] = [];
  /** How the exchanges still waiting end, when it is not the client that closes. */
  ending: Ending | undefined;
  wasReset = false;
  isHalfClosed = false;

  static of(socket: Socket): Connection {
    let connection = connections.get(socket);
    if (!connection) connections.set(socket, (connection = new Connection(socket)));
    return connection;
  }

  private constructor(private readonly socket: Socket) {
    // A client that had closed in order, and resets what it is sent later, gives EPIPE.
    socket.on(
      'error',
      ({ code }: NodeJS.ErrnoException) => (this.wasReset ||= code === 'ECONNRESET'),
    );
    socket.on('end', () => this.#askWhetherGone());
    socket.on('close', () => this.turns.forEach((turn) => turn.onGone?.()));
  }

  /** The oldest exchange has been answered. */
  advance(): void {
    this.turns.shift();
    const next = this.turns[0];
    if (next) process.nextTick(() => next.onTurn?.());
  }

  /**
   * A client that has left and one that has only finished sending look the same, until they are sent
   * something: the first answers with a reset, which closes the socket.
   */
  #askWhetherGone(): void {
    checkForReset(this.socket, () => {
      if (!this.ending) this.turns[0]?.probe();
      checkForReset(this.socket, () => {
        this.isHalfClosed = true;
        for (const turn of this.turns.slice()) turn.halfClosed();
        this.#keepChecking(1);
      });
    });
  }

  #keepChecking(ms: number): void {
    if (!this.socket.writable) return;
    const again = (): void => this.#keepChecking(Math.min(2 * ms, LONGEST_CHECK_MS));
    setTimeout(() => checkForReset(this.socket, again), ms).unref();
  }
}
