/**
 * The forward-proxy port, for clients that can only be redirected with HTTP_PROXY and HTTPS_PROXY. Such
 * a client names the server that it wants, in one of two ways:
 *
 *     GET http://example.com/a HTTP/1.1      a whole URL
 *     CONNECT example.com:443 HTTP/1.1       a tunnel, in which it then sends GET /a
 *
 * routes.ts finds the upstream with that origin, and from there the request is handled as on any other
 * HTTP port. tunnels.ts ends a tunnel's TLS, with a certificate from certificates.ts.
 *
 * Nothing here opens a connection or looks up a name. What the client names only selects among the
 * upstreams that the user gave, so this cannot be used as an open proxy.
 */
import { STATUS_CODES, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { headerLines, withoutHeaders, type RawHeaders } from '../../wire/headers.js';
import type { ClientSide } from '../http/client-side.js';
import { Connection } from '../http/connection.js';
import { receiveRequest, type HttpContext } from '../http/receive.js';
import { createServer } from '../http/server.js';
import { resetSocket } from '../http/sockets.js';
import { parseAbsoluteForm } from '../http/target.js';
import type { Certificates } from './certificates.js';
import { authorityOf, findRoute, parseAuthority, whyRefused, type Route } from './routes.js';
import { Tunnels } from './tunnels.js';

/** These are addressed to the proxy, so neither the upstream nor the capture gets them. */
const PROXY_HEADERS = new Set(['proxy-authorization', 'proxy-connection']);
/** A client that cannot read the proxy's files, as outside its container, downloads the authority here. */
const CA_PATH = '/ca.pem';
const NOT_PROXIED =
  'refused a request that names no server. Give the forward port to the client as HTTP_PROXY and HTTPS_PROXY, and not as its base URL';

export interface ForwardSettings {
  routes: Route[];
  certificates: Certificates;
  /** Where the authority's certificate is saved, for messages. */
  caFile: string;
  warn: (message: string) => void;
}

function headersFor(body: Buffer): RawHeaders {
  return ['Content-Type', 'text/plain; charset=utf-8', 'Content-Length', String(body.length)];
}

/** Sends a reply of the proxy's own, after those to any earlier requests, and closes the connection. */
function answer(client: ClientSide, status: number, text: string): void {
  const body = Buffer.from(text);
  const isBodyless = client.request.method === 'HEAD';
  const send = (): void => {
    client.head({ status, headers: headersFor(body), closes: true }, isBodyless);
    client.end(isBodyless ? undefined : body);
  };
  client.request.resume();
  // A request that is pipelined behind this one will get no reply, so it must not be forwarded either.
  client.isIndependent = false;
  if (client.isFirst) send();
  else client.onFirst = send;
}

function answerConnect(socket: Socket, status: number, text: string): void {
  const body = Buffer.from(text);
  const headers = headerLines([...headersFor(body), 'Connection', 'close']);
  socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n`);
  socket.resume().end(body);
}

export async function createForwardServer(
  currentRun: () => HttpContext,
  { routes, certificates, caFile, warn }: ForwardSettings,
): Promise<FastifyInstance> {
  /** Warns the user, and returns the same words as a body for the client. */
  function refusal(message: string): string {
    warn(message);
    return `faultline: ${message}\n`;
  }

  function receive(client: ClientSide, typed: string): void {
    const { request, socket } = client;
    tunnels.sawRequest(socket);
    const { origin, target } = parseAbsoluteForm(typed) ?? {
      origin: tunnels.originOf(socket),
      target: typed,
    };
    if (!origin && target === CA_PATH) return answer(client, 200, certificates.ca);
    if (!origin) return answer(client, 400, refusal(NOT_PROXIED));
    const route = findRoute(routes, origin, target);
    if (!route) return answer(client, 403, refusal(whyRefused(routes, origin.origin)));
    request.rawHeaders = withoutHeaders(request.rawHeaders, PROXY_HEADERS);
    client.usesRealAddress = route.isRealAddress;
    receiveRequest(currentRun, route.endpoint, client, target);
  }

  function connect(request: IncomingMessage, socket: Socket, early: Buffer): void {
    socket.on('error', () => socket.destroy());
    // Our answer would be mixed up with the replies that this connection still awaits.
    if (Connection.of(socket).queue.length > 0) return resetSocket(socket);
    if (tunnels.originOf(socket))
      return answerConnect(socket, 403, refusal('refused a CONNECT request inside a tunnel'));
    const wanted = parseAuthority(request.url ?? '');
    if (!wanted)
      return answerConnect(socket, 400, refusal('refused a CONNECT request with no HOST:PORT'));
    const authority = authorityOf(wanted);
    if (routes.some(({ url }) => authorityOf(url) === authority))
      return tunnels.open(socket, authority, early);
    // CONNECT does not say which scheme the client will use.
    const likelyOrigin = wanted.port === '80' ? `http://${wanted.hostname}` : wanted.origin;
    const caveat = ['', '80'].includes(wanted.port) ? '' : ' (with http:// if it has no TLS)';
    answerConnect(socket, 403, refusal(whyRefused(routes, likelyOrigin) + caveat));
  }

  const app = await createServer(receive, warn);
  const tunnels = new Tunnels(app.server, certificates, caFile, warn);
  app.server.on('connect', connect);
  return app;
}
