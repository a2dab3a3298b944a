import type { AddressInfo, Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { Address } from './options.js';

/** How long a closing port lets its last replies leave before it destroys their sockets. */
const GRACE_MS = 250;
const BACKLOG = 4096;

const causes: Record<string, string> = {
  EADDRINUSE: 'the port is already in use',
  EACCES: 'permission denied',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'no such host',
};

export interface OpenPort {
  url: string;
  address: AddressInfo;
  close(): Promise<void>;
}

/** Opens a port. `flag` is the option that chose the address, for the error message. */
export async function listen(
  app: FastifyInstance,
  { host, port }: Address,
  flag: string,
): Promise<OpenPort> {
  const { server } = app;
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  await app.ready();
  await new Promise<void>((resolve, reject) => {
    server.on('error', (error) => {
      const { code, message } = errorFacts(error);
      const problem = `cannot listen on ${host}:${port} (${flag}): ${causes[code] ?? message} (${code})`;
      reject(new FaultlineError('failed', problem));
    });
    server.listen({ host, port, backlog: BACKLOG }, resolve);
  });
  const address = server.address() as AddressInfo;
  const shownHost = address.family === 'IPv6' ? `[${address.address}]` : address.address;
  return {
    url: `http://${shownHost}:${address.port}`,
    address,
    close: () =>
      new Promise((resolve) => {
        const timer = setTimeout(() => sockets.forEach((socket) => socket.destroy()), GRACE_MS);
        server.close(() => resolve(clearTimeout(timer)));
      }),
  };
}
