/**
 * HACKS. Everything here relies on a part of Node that is private or undocumented.
 *
 * Node's HTTP server is built for an application, so it tidies up after odd clients and servers. A
 * transparent proxy must pass their behaviour on instead, and Node has no option for these cases.
 * If a new version of Node breaks the socket tests, look here first.
 */
import { IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { hasBody } from './request-head.js';

/**
 * Node hands over a request that asks for an upgrade as a bare socket, with its body unparsed. A request
 * that has a body, such as a POST with `Upgrade: h2c`, must stay an ordinary request so that we can
 * read and label it. Node decides by the private `upgrade` property, so this class overrides that.
 */
export class RequestWithBodyNeverUpgrades extends IncomingMessage {
  declare private asksUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksUpgrade && !hasBody(this.rawHeaders);
  }

  set upgrade(asks: boolean) {
    this.asksUpgrade = asks;
  }
}

/** Without this undocumented flag, Node hangs up on a client that has finished sending and awaits its reply. */
export function allowHalfOpenClients(server: Server): void {
  Object.assign(server, { httpAllowHalfOpen: true });
}

/**
 * We write replies straight to the socket and never call `response.end()`. Node's own listener for
 * `finish` is what frees the request and lets the connection carry the next one, so we emit that event.
 */
export function markResponseFinished(response: ServerResponse): void {
  response.emit('finish');
}

/**
 * Ends the body of a request whose client stopped sending early. Node would destroy the socket along
 * with an incomplete request, and the client could then not get the upstream's answer.
 */
export function endIncompleteRequest(request: IncomingMessage): void {
  request.complete = true;
  request.push(null);
}

/**
 * The TCP socket under a TLS socket that was made from one, or else the socket itself. Only a TCP socket
 * can be reset, and Node keeps it in the private `_parent`.
 */
export function tcpSocketOf(socket: Socket): Socket {
  return (socket as Socket & { _parent: Socket | null })._parent ?? socket;
}

/** Calls back once the event loop has polled every socket for data. */
export function afterReading(then: () => void): void {
  setImmediate(() => setImmediate(then));
}

/**
 * A server may answer an upload and close without reading it. Node destroys a socket as soon as a write
 * fails, with that answer still unread. This wraps the socket's internal write methods to delay the
 * failure until the socket has been read.
 */
export function readBeforeFailing(socket: Socket): Socket {
  type Done = (error?: Error | null) => void;
  const late =
    (done: Done): Done =>
    (error) =>
      error ? afterReading(() => done(error)) : done();
  const [write, writev] = [socket._write.bind(socket), socket._writev?.bind(socket)];
  return Object.assign<Socket, Pick<Socket, '_write' | '_writev'>>(socket, {
    _write: (chunk: Buffer, encoding, done) => write(chunk, encoding, late(done)),
    _writev: (chunks, done) => writev?.(chunks, late(done)),
  });
}
