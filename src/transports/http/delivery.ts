/**
 * A reset discards whatever our kernel has not yet delivered, and many clients also drop the bytes that
 * arrive together with it. Node cannot ask a socket how much is undelivered, but Linux lists that in /proc.
 */
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkForReset, resetSocket } from './sockets.js';

const READING_TIME_MS = 50;

const hexPort = (port = 0): string => port.toString(16).toUpperCase().padStart(4, '0');

/** Whether the kernel holds bytes that the peer has not acknowledged. False where it does not say. */
async function hasUndeliveredBytes({
  localPort,
  remotePort,
  remoteFamily,
}: Socket): Promise<boolean> {
  const table = remoteFamily === 'IPv6' ? '/proc/net/tcp6' : '/proc/net/tcp';
  const rows = await readFile(table, 'latin1').catch(() => '');
  // A row has the local address, the remote address, the state (01 is established) and the send queue.
  const row = new RegExp(`:${hexPort(localPort)} \\w+:${hexPort(remotePort)} 01 0*[1-9A-F]`);
  return row.test(rows);
}

async function waitAndReset(socket: Socket): Promise<void> {
  while (!socket.destroyed && (await hasUndeliveredBytes(socket))) await sleep(READING_TIME_MS);
  await sleep(READING_TIME_MS);
  resetSocket(socket);
}

/** Resets a socket once its peer has received what was written, and has had a moment to read it. */
export function resetAfterDelivery(socket: Socket): void {
  checkForReset(socket, () => void waitAndReset(socket));
}
