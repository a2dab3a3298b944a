import type { Socket } from 'node:net';
import { tcpSocketOf } from './node-hacks.js';

const NOTHING = Buffer.alloc(0);

export function resetSocket(socket: Socket): void {
  const tcp = tcpSocketOf(socket);
  // Node cannot reset a socket that is half shut down, or a TLS connection that it made itself.
  if (socket.writable && !socket.connecting && !('encrypted' in tcp)) tcp.resetAndDestroy();
  socket.destroy();
}

/**
 * Makes the socket fail if the peer has reset it, and otherwise calls `intact`. Node stops reading after
 * an end, and reports a reset that arrives together with data as an end. Only a write reveals the reset,
 * and an empty write is enough.
 */
export function checkForReset(socket: Socket, intact?: () => void): void {
  if (socket.writable) socket.write(NOTHING, (error) => error || intact?.());
  else intact?.();
}

/** Writes one chunk of a chunked body. An empty one would end it. */
export function writeChunk(socket: Socket, bytes: Buffer): boolean {
  if (bytes.length === 0) return true;
  socket.cork();
  socket.write(`${bytes.length.toString(16)}\r\n`, 'latin1');
  socket.write(bytes);
  const hasRoom = socket.write('\r\n', 'latin1');
  socket.uncork();
  return hasRoom;
}
