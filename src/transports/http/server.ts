/**
 * The HTTP transport. Node parses each request, and the rest is done directly on the sockets, so that
 * both sides see the bytes, half-closes and resets that they would see with no proxy.
 *
 *     server.ts > receive.ts > Exchange > upstream/live.ts      the request
 *              ClientSide < Exchange < upstream/live.ts         the reply
 *
 * receive.ts reads the body first if the engine needs it. `Exchange` ties one request to the engine's
 * `Call`, and `ClientSide` writes to the client. A reply that stays open goes through streams.ts, and
 * the client's half of a WebSocket through tunnel.ts.
 */
import { METHODS, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import httpProxy from '@fastify/http-proxy';
import fastify, { type FastifyInstance } from 'fastify';
import type { Endpoint } from '../../engine/endpoint.js';
import { limits } from '../../model/limits.js';
import { ClientSide } from './client-side.js';
import { Connection } from './connection.js';
import { allowHalfOpenClients, RequestWithBodyNeverUpgrades } from './node-hacks.js';
import { receiveRequest, type HttpContext } from './receive.js';
import { schemaless } from './schemaless.js';
import { resetSocket } from './sockets.js';
import { CONNECT_WARNING, targetResolver } from './target.js';

const methods = METHODS.filter((method) => method !== 'CONNECT');

type Receive = (client: ClientSide, target: string) => void;

function upgradingClient(request: IncomingMessage, socket: Socket, early: Buffer): ClientSide {
  const client = new ClientSide(request);
  const incoming = new PassThrough();
  client.incoming = incoming;
  if (early.length > 0) socket.unshift(early);
  socket.pipe(incoming);
  return client;
}

function acceptOddRequests(server: Server, receive: Receive): void {
  server.maxHeadersCount = 0;
  // The proxy must not time out a slow client. These are set here because fastify treats an option of 0
  // as unset.
  server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0;
  allowHalfOpenClients(server);
  // Without these listeners, Node would answer an Expect header itself.
  for (const event of ['checkContinue', 'checkExpectation']) {
    server.on(event, (request: IncomingMessage, response: ServerResponse) => {
      server.emit('request', request, response);
    });
  }
  server.on('upgrade', (request: IncomingMessage, socket: Socket, early: Buffer) => {
    socket.on('error', () => socket.destroy());
    receive(upgradingClient(request, socket, early), request.url ?? '/');
  });
}

/** Makes the server for a port whose requests all go to one endpoint. */
export async function createProxyServer(
  currentRun: () => HttpContext,
  endpoint: Endpoint,
  warn: (message: string) => void,
): Promise<FastifyInstance> {
  const resolveTarget = targetResolver(endpoint, warn);
  const app = await createServer(
    (client, typed) => receiveRequest(currentRun, endpoint, client, resolveTarget(client, typed)),
    warn,
  );
  app.server.on('connect', (_request: IncomingMessage, socket: Socket) => {
    warn(CONNECT_WARNING);
    resetSocket(socket.on('error', () => socket.destroy()));
  });
  return app;
}

/** fastify and @fastify/http-proxy only mount one route, which hands every request to `receive`. */
export async function createServer(
  receive: Receive,
  warn: (message: string) => void,
): Promise<FastifyInstance> {
  const app = fastify({
    ...schemaless,
    // Hide the target from the router, which would decode, normalise or refuse it.
    rewriteUrl: () => '/',
    return503OnClosing: false,
    exposeHeadRoutes: false,
    http: {
      IncomingMessage: RequestWithBodyNeverUpgrades,
      maxHeaderSize: limits.headerBytes,
      requireHostHeader: false,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    },
    clientErrorHandler(error, socket) {
      const isUnparsed = error.code.startsWith('HPE_');
      const last = isUnparsed ? Connection.of(socket).queue.at(-1) : undefined;
      // Whole requests that came before the bad bytes are still answered.
      if (last?.closeAfterReply()) return;
      if (error.code === 'HPE_INVALID_EOF_STATE') {
        // The upstream gets to answer a body that ends early. A head that ends early is not a request at
        // all.
        if (!last) socket.destroy();
        return;
      }
      if (isUnparsed) warn(`reset a connection that did not speak valid HTTP/1.1 (${error.code})`);
      resetSocket(socket);
    },
  });
  // If fastify believes that a method has no body, it neither parses one nor checks its content type.
  for (const method of methods)
    app.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  await app.register(httpProxy, {
    upstream: '',
    routes: ['/'],
    httpMethods: methods,
    proxyPayloads: false,
    // The plugin never forwards anything, and this option keeps it from setting up undici.
    http: {},
    replyOptions: { getUpstream: () => '' },
    // Take over before the plugin's handler, which would build three URLs for a destination that we do
    // not use.
    preHandler(request, reply) {
      reply.hijack();
      receive(new ClientSide(request.raw, reply.raw), request.originalUrl);
    },
  });
  acceptOddRequests(app.server, receive);
  return app;
}
