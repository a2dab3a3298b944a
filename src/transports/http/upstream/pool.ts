import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { readBeforeFailing } from '../node-hacks.js';

/** Well under a server's usual 5 s, so no request goes out on a connection that it is just closing. */
const IDLE_MS = 1000;

/** Whether a `Keep-Alive` header says that the server may close before the pool would. */
export function closesSoon(keepAlive: string | undefined): boolean {
  const seconds = keepAlive && /\btimeout=(\d+)/i.exec(keepAlive)?.[1];
  return Boolean(seconds) && Number(seconds) * 1000 <= IDLE_MS;
}

export interface Borrower {
  onBytes(bytes: Buffer): void;
  onEnd(): void;
  onError(error: Error): void;
}

export interface Pooled {
  readonly socket: Socket;
  readonly idleTimer: NodeJS.Timeout;
  borrower: Borrower | undefined;
}

/** Connections to one origin, as many as are asked for, each carrying one exchange at a time. */
export class Pool {
  #sockets = new Set<Socket>();
  #idle: Pooled[] = [];

  constructor(private readonly url: URL) {}

  borrow(borrower: Borrower): Pooled {
    let pooled = this.#idle.pop();
    while (pooled?.socket.destroyed) pooled = this.#idle.pop();
    pooled ??= this.#open();
    pooled.borrower = borrower;
    return pooled;
  }

  giveBack(pooled: Pooled): void {
    pooled.borrower = undefined;
    pooled.socket.resume();
    pooled.idleTimer.refresh();
    this.#idle.push(pooled);
  }

  close(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #connect(): Socket {
    const isSecure = this.url.protocol === 'https:';
    const host = this.url.hostname.replace(/^\[|\]$/g, '');
    const options = {
      host,
      port: Number(this.url.port) || (isSecure ? 443 : 80),
      allowHalfOpen: true,
    };
    if (!isSecure) return net.connect(options);
    const servername = net.isIP(host) ? undefined : host;
    return tls.connect({ ...options, servername, ALPNProtocols: ['http/1.1'] });
  }

  #open(): Pooled {
    const socket = readBeforeFailing(this.#connect()).setNoDelay(true).setKeepAlive(true, 60_000);
    const idleTimer = setTimeout(() => pooled.borrower ?? socket.destroy(), IDLE_MS).unref();
    const pooled: Pooled = { socket, idleTimer, borrower: undefined };
    this.#sockets.add(socket);
    socket.on('data', (bytes: Buffer) =>
      pooled.borrower ? pooled.borrower.onBytes(bytes) : socket.destroy(),
    );
    socket.on('end', () => (pooled.borrower ? pooled.borrower.onEnd() : socket.destroy()));
    socket.on('error', (error) => pooled.borrower?.onError(error));
    socket.on('close', () => {
      clearTimeout(idleTimer);
      this.#sockets.delete(socket);
      const at = this.#idle.indexOf(pooled);
      if (at >= 0) this.#idle.splice(at, 1);
    });
    return pooled;
  }
}
