import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { Link } from './link.js';
import type { Sockets } from './attach.js';

/** The client or the agent: the stream that it writes, and the stream that it reads. */
export interface Party {
  says: Readable;
  hears: Writable;
}

/** Why the connection through the proxy broke. */
export type Breakage = 'reset' | 'proxy-gone';

/** Sends a stream to the proxy, and writes what comes back to the receiver. */
function carry(
  from: Readable,
  socket: Socket,
  to: Writable,
  onEnd: () => void,
  onBreak: (why: Breakage) => void,
): void {
  const link: Link = new Link(socket, {
    data: (bytes) => !to.writable || to.write(bytes),
    drain: () => from.resume(),
    end: onEnd,
    reset: () => onBreak('reset'),
    gone: () => onBreak('proxy-gone'),
  });
  to.on('drain', () => link.resume());
  // If the receiver has gone, close the sender's stream, so that it finds out as it would with no tap.
  to.on('error', () => {
    link.resume();
    from.destroy();
  });
  from.on('data', (chunk: Buffer) => link.write(chunk) || from.pause());
  let hasEnded = from.readableEnded;
  if (hasEnded) link.end();
  for (const event of ['end', 'error', 'close']) {
    from.on(event, () => {
      if (!hasEnded) link.end();
      hasEnded = true;
    });
  }
}

/**
 * Connects a client to its agent, with every byte going through the proxy. `outputEnded` resolves when
 * all of the agent's output has been passed on, and `broken` resolves if the proxy ends the connection.
 */
export function tap(
  sockets: Sockets,
  client: Party,
  agent: Party,
): { outputEnded: Promise<void>; broken: Promise<Breakage> } {
  let onBreak: (why: Breakage) => void = () => undefined;
  const broken = new Promise<Breakage>((resolve) => (onBreak = resolve));
  carry(client.says, sockets['to-upstream'], agent.hears, () => agent.hears.end(), onBreak);
  const outputEnded = new Promise<void>((resolve) =>
    carry(agent.says, sockets['to-client'], client.hears, resolve, onBreak),
  );
  return { outputEnded, broken };
}
