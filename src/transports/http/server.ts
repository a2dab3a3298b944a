import { IncomingMessage, METHODS, ServerResponse, type Server } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import httpProxy from '@fastify/http-proxy';
import fastify, { type FastifyInstance } from 'fastify';
import { awaitBody, needsBody } from '../../engine/begin.js';
import type { Run } from '../../engine/run.js';
import { limits } from '../../model/limits.js';
import { arrive, hasBody, readBody } from './arrival.js';
import { ClientSide, resetSocket } from './client-side.js';
import { Exchange } from './exchange.js';

const methods = METHODS.filter((method) => method !== 'CONNECT');

/**
 * Node hands an upgrade over as a bare socket, body and all. A request that has a body, such as a
 * POST with `Upgrade: h2c`, must stay an ordinary request to be read and labelled.
 */
class ProxiedRequest extends IncomingMessage {
  declare private asksUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksUpgrade && !hasBody(this.rawHeaders);
  }

  set upgrade(asks: boolean) {
    this.asksUpgrade = asks;
  }
}

function upgradingClient(request: IncomingMessage, socket: Socket, early: Buffer): ClientSide {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  response.on('finish', () => socket.destroySoon());
  const client = new ClientSide(request, response);
  const incoming = new PassThrough();
  client.incoming = incoming;
  if (early.length > 0) socket.unshift(early);
  socket.pipe(incoming);
  // Before the 101 nothing reads `incoming`, and a client that stops sending has left.
  socket.on('end', () => incoming.readableFlowing === null && socket.destroy());
  return client;
}

function acceptOddRequests(
  server: Server,
  receive: (client: ClientSide, target: string) => void,
): void {
  server.maxHeadersCount = 0;
  // Left alone, Node would answer an Expect header itself.
  for (const event of ['checkContinue', 'checkExpectation']) {
    server.on(event, (request: IncomingMessage, response: ServerResponse) => {
      server.emit('request', request, response);
    });
  }
  server.on('upgrade', (request: IncomingMessage, socket: Socket, early: Buffer) => {
    socket.on('error', () => socket.destroy());
    // An upgrade pipelined behind an unanswered request has no socket to take over.
    if (Reflect.get(socket, '_httpMessage')) return resetSocket(socket);
    receive(upgradingClient(request, socket, early), request.url ?? '/');
  });
}

/** The proxy's port. fastify and @fastify/http-proxy mount one route, and forwarding is ours. */
export async function createProxyServer(
  currentRun: () => Run,
  warn: (message: string) => void,
): Promise<FastifyInstance> {
  const receive = (client: ClientSide, target: string): void => {
    const arrival = arrive(client.request, target);
    const open = (): void => {
      const run = currentRun();
      // What cannot be recorded is not forwarded.
      if (run.journal.closed) resetSocket(client.socket);
      else new Exchange(run, client, arrival).start();
    };
    if (!arrival.hasBody || !needsBody(currentRun(), arrival.subject)) return open();
    const hasCome = awaitBody(currentRun(), arrival.subject);
    readBody(arrival, client, () => {
      hasCome();
      open();
    });
  };

  const app = fastify({
    // The router would decode, normalise or refuse a target, so it never sees one.
    rewriteUrl: () => '/',
    keepAliveTimeout: 0,
    return503OnClosing: false,
    exposeHeadRoutes: false,
    http: {
      IncomingMessage: ProxiedRequest,
      maxHeaderSize: limits.headerBytes,
      requireHostHeader: false,
      keepAlive: true,
      keepAliveInitialDelay: 60_000,
    },
    clientErrorHandler(error, socket) {
      if (error.code.startsWith('HPE_') && error.code !== 'HPE_INVALID_EOF_STATE') {
        warn(`reset a connection that did not speak valid HTTP/1.1 (${error.code})`);
      }
      resetSocket(socket);
    },
  });
  // fastify parses no body, and refuses no content type, for a method that it thinks has no body.
  for (const method of methods)
    app.addHttpMethod(method, { hasBody: false, overrideExisting: true });
  await app.register(httpProxy, {
    upstream: '',
    routes: ['/'],
    httpMethods: methods,
    proxyPayloads: false,
    replyOptions: { getUpstream: () => '' },
    handler(request, reply) {
      reply.hijack();
      receive(new ClientSide(request.raw, reply.raw), request.originalUrl);
    },
  });
  acceptOddRequests(app.server, receive);
  return app;
}
