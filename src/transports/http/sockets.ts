import type { Socket } from 'node:net';

const NOTHING = Buffer.alloc(0);

export function resetSocket(socket: Socket): void {
  // Node cannot reset a socket that is half shut down, or one that is under TLS.
  if (socket.writable && !socket.connecting && !('encrypted' in socket)) socket.resetAndDestroy();
  else socket.destroy();
}

/**
 * Makes a socket that the peer has reset fail, or else calls `intact`. Node reads nothing after an
 * end, and takes a reset that comes together with data for one; only a write tells, even of nothing.
 */
export function checkForReset(socket: Socket, intact?: () => void): void {
  if (socket.writable) socket.write(NOTHING, (error) => error || intact?.());
  else intact?.();
}

/** Calls back once every socket has had a turn to be read. */
export function afterReading(then: () => void): void {
  setImmediate(() => setImmediate(then));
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
