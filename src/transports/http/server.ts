import { IncomingMessage, METHODS, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import httpProxy from '@fastify/http-proxy';
import fastify, { type FastifyInstance } from 'fastify';
import { awaitBody, needsBody } from '../../engine/begin.js';
import { readLargeRequest } from '../../engine/large/request.js';
import type { Run } from '../../engine/run.js';
import { limits } from '../../model/limits.js';
import { arrive, hasBody, readBody } from './arrival.js';
import { ClientSide } from './client-side.js';
import { Connection } from './connection.js';
import { Exchange } from './exchange.js';
import { schemaless } from './schemaless.js';
import { resetSocket } from './sockets.js';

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
  const client = new ClientSide(request);
  const incoming = new PassThrough();
  client.incoming = incoming;
  if (early.length > 0) socket.unshift(early);
  socket.pipe(incoming);
  return client;
}

function acceptOddRequests(
  server: Server,
  receive: (client: ClientSide, target: string) => void,
): void {
  server.maxHeadersCount = 0;
  // How long a client may idle or dawdle is not the proxy's to say. As options, fastify reads 0 as unset.
  server.keepAliveTimeout = server.headersTimeout = server.requestTimeout = 0;
  // Left alone, Node would hang up on a client that has finished sending and awaits its reply.
  Object.assign(server, { httpAllowHalfOpen: true });
  // Left alone, Node would answer an Expect header itself.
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

/** The proxy's port. fastify and @fastify/http-proxy mount one route, and forwarding is ours. */
export async function createProxyServer(
  currentRun: () => Run,
  warn: (message: string) => void,
): Promise<FastifyInstance> {
  const receive = (client: ClientSide, target: string): void => {
    const arrival = arrive(client.request, target);
    const open = (): Exchange | undefined => {
      const run = currentRun();
      // What cannot be recorded is not forwarded.
      if (run.journal.closed) {
        resetSocket(client.socket);
        return undefined;
      }
      const exchange = new Exchange(run, client, arrival);
      exchange.start();
      return exchange;
    };
    if (!arrival.hasBody || !needsBody(currentRun(), arrival.subject)) return void open();
    const hasCome = awaitBody(currentRun(), arrival);
    readBody(currentRun(), arrival, client, (large) => {
      const proceed = (): Exchange | undefined => {
        hasCome();
        return open();
      };
      if (!large) return void proceed();
      readLargeRequest(currentRun(), arrival, large, () => ({
        call: proceed()?.call,
        isGone: client.isGone,
      }));
    });
  };

  const app = fastify({
    ...schemaless,
    // The router would decode, normalise or refuse a target, so it never sees one.
    rewriteUrl: () => '/',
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
      const isUnparsed = error.code.startsWith('HPE_');
      const last = isUnparsed ? Connection.of(socket).turns.at(-1) : undefined;
      // Whole requests that came before the bad bytes are still answered.
      if (last?.closeAfterReply()) return;
      if (error.code === 'HPE_INVALID_EOF_STATE') {
        // A body that stops short is the upstream's to answer. A head that does is no request yet.
        if (!last) socket.destroy();
        return;
      }
      if (isUnparsed) warn(`reset a connection that did not speak valid HTTP/1.1 (${error.code})`);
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
    // It never forwards, so it needs no undici.
    http: {},
    replyOptions: { getUpstream: () => '' },
    // The plugin's handler would first build three URLs, to check a destination that is not used.
    preHandler(request, reply) {
      reply.hijack();
      receive(new ClientSide(request.raw, reply.raw), request.originalUrl);
    },
  });
  acceptOddRequests(app.server, receive);
  return app;
}
