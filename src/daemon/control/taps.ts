import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { FaultlineError } from '../../model/errors.js';
import { direction, type Direction } from '../../model/match.js';
import { AgentConnection } from '../../transports/stdio/connection.js';
import { DIRECTION_HEADER, TAP_HEADER } from '../../transports/stdio/link.js';
import { isAuthorised, refuseForeigners } from './guards.js';
import type { Controlled } from './route.js';

/** Takes each tap's two links, which it opens with CONNECT, and joins them into one connection. */
export function acceptTaps(server: Server, proxy: Controlled, token: string | undefined): void {
  const halves = new Map<string, Partial<Record<Direction, Socket>>>();

  const accept = ({ headers }: IncomingMessage, socket: Socket): void => {
    refuseForeigners(headers, token);
    if (!isAuthorised(headers, token))
      throw new FaultlineError('unauthorized', 'it needs its control token in FAULTLINE_TOKEN');
    const [tap, { data: way }] = [
      headers[TAP_HEADER],
      direction.safeParse(headers[DIRECTION_HEADER]),
    ];
    if (typeof tap !== 'string' || !way || halves.get(tap)?.[way])
      throw new FaultlineError('invalid', 'only faultline stdio may use CONNECT here');
    if (proxy.run.journal.closed) throw new FaultlineError('conflict', 'the run has ended');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('close', () => halves.delete(tap));
    const sockets = { ...halves.get(tap), [way]: socket };
    const { 'to-client': toClient, 'to-upstream': toUpstream } = sockets;
    if (!toClient || !toUpstream) {
      halves.set(tap, sockets);
      return void socket.once('end', () => socket.destroy());
    }
    halves.delete(tap);
    new AgentConnection(proxy.run, proxy.endpoints[0], {
      'to-client': toClient,
      'to-upstream': toUpstream,
    });
  };

  server.on('connect', (request: IncomingMessage, socket: Socket) => {
    socket.on('error', () => socket.destroy());
    try {
      accept(request, socket);
    } catch (error) {
      if (!(error instanceof FaultlineError)) throw error;
      socket.end(`HTTP/1.1 ${error.status} ${error.message}\r\nConnection: close\r\n\r\n`);
    }
  });
}
