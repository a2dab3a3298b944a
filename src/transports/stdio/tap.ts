import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { Link } from './link.js';
import type { Sockets } from './attach.js';

/** How long the output of an agent that has exited may be silent before it counts as ended. */
const SILENCE_MS = 200;

/** One end of the conversation: what it says, and where it listens. */
export interface Party {
  says: Readable;
  hears: Writable;
}

/** Why nothing more can pass. */
export type Breakage = 'reset' | 'proxy-gone';

/** Sends a stream through the proxy, and what comes back to its receiver. */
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
  // A receiver that has gone takes nothing more, and the sender finds that out as it would have.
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

/** A descendant can hold an agent's output open, and with no tap its client would not wait for that. */
export function endWhenSilent(output: Readable): void {
  let heard = true;
  output.on('data', () => (heard = true));
  const timer = setInterval(() => {
    if (!heard && !output.isPaused()) output.destroy();
    heard = output.isPaused();
  }, SILENCE_MS).unref();
  output.once('close', () => clearInterval(timer));
}

/**
 * Stands between a client and its agent. No byte goes on but by way of the proxy. `outputEnded` settles
 * when all of the agent's output has been passed on, and `broken` if the proxy ends the conversation.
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
