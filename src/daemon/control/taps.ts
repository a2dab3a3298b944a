import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Endpoint, Endpoints } from '../../engine/endpoint.js';
import { FaultlineError } from '../../model/errors.js';
import { direction, type Direction } from '../../model/match.js';
import { AgentConnection } from '../../transports/stdio/connection.js';
import { DIRECTION_HEADER, TAP_HEADER, UPSTREAM_HEADER } from '../../transports/stdio/link.js';
import { STDIO } from '../options.js';
import { isAuthorised, refuseForeigners } from './guards.js';
import type { Controlled } from './route.js';

/** A tap that names no upstream belongs to the first on stdio, or else to the first of all. */
function endpointOfTap(endpoints: Endpoints, wanted: unknown): Endpoint {
  if (!wanted || endpoints[0].name === undefined)
    return endpoints.find(({ upstream }) => upstream.name === STDIO) ?? endpoints[0];
  const found = endpoints.find(({ name }) => name === wanted);
  if (found) return found;
  const names = endpoints.map(({ name }) => name).join(', ');
  throw new FaultlineError('invalid', `it has no upstream of that name, only ${names}`);
}

/**
 * Accepts stdio taps. Each opens two sockets with CONNECT, one for each direction, and they are paired
 * by the tap's ID.
 */
export function acceptTaps(server: Server, proxy: Controlled, token: string | undefined): void {
  const unpaired = new Map<string, Partial<Record<Direction, Socket>>>();

  const accept = ({ headers }: IncomingMessage, socket: Socket): void => {
    refuseForeigners(headers, token);
    if (!isAuthorised(headers, token))
      throw new FaultlineError('unauthorized', 'it needs its control token in FAULTLINE_TOKEN');
    const [tap, { data: linkDirection }] = [
      headers[TAP_HEADER],
      direction.safeParse(headers[DIRECTION_HEADER]),
    ];
    if (typeof tap !== 'string' || !linkDirection || unpaired.get(tap)?.[linkDirection])
      throw new FaultlineError('invalid', 'only faultline stdio may use CONNECT here');
    if (proxy.run.journal.closed) throw new FaultlineError('conflict', 'the run has ended');
    const endpoint = endpointOfTap(proxy.endpoints, headers[UPSTREAM_HEADER]);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('close', () => unpaired.delete(tap));
    const sockets = { ...unpaired.get(tap), [linkDirection]: socket };
    const { 'to-client': toClient, 'to-upstream': toUpstream } = sockets;
    if (!toClient || !toUpstream) {
      unpaired.set(tap, sockets);
      return void socket.once('end', () => socket.destroy());
    }
    unpaired.delete(tap);
    new AgentConnection(proxy.run, endpoint, {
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
