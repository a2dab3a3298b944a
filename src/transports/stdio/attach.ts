// A client starts a tap for each session. To start quickly, this file and tap.ts import nothing from the
// engine.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { errorFacts, FaultlineError } from '../../model/errors.js';
import type { Direction } from '../../model/match.js';
import { DIRECTION_HEADER, LINK_REQUEST, TAP_HEADER, UPSTREAM_HEADER } from './link.js';

const ATTACH_MS = 10_000;

export type Sockets = Record<Direction, Socket>;

/** Opens a tap's two links to a control port. The URL's path, if it has one, names the upstream. */
export async function attach(control: URL, token: string | undefined): Promise<Sockets> {
  const tap = randomUUID();
  const signal = AbortSignal.timeout(ATTACH_MS);
  const open = async (direction: Direction): Promise<Socket> => {
    const authorization = token ? { authorization: `Bearer ${token}` } : {};
    // Newer versions of Node would take a CONNECT's Host from its target.
    const headers = {
      host: control.host,
      [TAP_HEADER]: tap,
      [DIRECTION_HEADER]: direction,
      [UPSTREAM_HEADER]: control.pathname.replaceAll('/', ''),
      ...authorization,
    };
    const asking = request(control.origin, { ...LINK_REQUEST, headers, agent: false }).end();
    const [reply, socket] = (await once(asking, 'connect', { signal })) as [
      IncomingMessage,
      Socket,
    ];
    if (reply.statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`${reply.statusCode} ${reply.statusMessage}`);
  };
  try {
    const [toUpstream, toClient] = await Promise.all([open('to-upstream'), open('to-client')]);
    return { 'to-upstream': toUpstream, 'to-client': toClient };
  } catch (error) {
    const cause = signal.aborted ? 'it did not answer' : errorFacts(error).message;
    throw new FaultlineError('failed', `cannot attach to the proxy at ${control.origin}: ${cause}`);
  }
}
