import { Agent, ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { errorFacts } from '../../../model/errors.js';
import { limits } from '../../../model/limits.js';
import { contentLength, headerPairs, headerValue } from '../../../wire/headers.js';
import type { Flow, ReplyHead, ReplySink, WireRequest } from '../../../wire/http.js';

/** undici gives these a `Content-Length: 0` when they have none, and takes it from all others. */
const payloadMethods = new Set(['POST', 'PUT', 'PATCH', 'QUERY', 'PROPFIND', 'PROPPATCH']);

/** Whether undici would refuse this request, reframe it, or keep its head back. */
export function needsVerbatim({ method, target, headers, upgrade }: WireRequest): boolean {
  if (upgrade || !target.startsWith('/') || headerValue(headers, 'expect') !== undefined)
    return true;
  const length = contentLength(headers);
  if (length !== undefined) return length === 0 && !payloadMethods.has(method);
  return payloadMethods.has(method) || headerValue(headers, 'transfer-encoding') !== undefined;
}

/** Node would frame a POST that has no body as chunked. Here only the client's headers frame it. */
class VerbatimRequest extends ClientRequest {}
Object.defineProperty(VerbatimRequest.prototype, 'useChunkedEncodingByDefault', {
  get: () => false,
  set() {},
});

function open(url: URL, { method, target, headers, upgrade }: WireRequest): ClientRequest {
  const isSecure = url.protocol === 'https:';
  return new VerbatimRequest({
    protocol: url.protocol,
    agent: isSecure ? new https.Agent() : new Agent(),
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: url.port || (isSecure ? 443 : 80),
    method,
    path: target,
    headers: ['Host', url.host, ...headers, ...(upgrade ? [] : ['Connection', 'close'])],
    setHost: false,
    maxHeaderSize: limits.headerBytes,
  });
}

function headOf(
  reply: Pick<IncomingMessage, 'statusCode' | 'statusMessage' | 'rawHeaders'>,
): ReplyHead {
  return {
    status: reply.statusCode ?? 0,
    statusText: reply.statusMessage,
    headers: reply.rawHeaders,
  };
}

function sendBody(outgoing: ClientRequest, { body, trailers }: WireRequest): void {
  const end = (last?: Buffer): void => {
    outgoing.addTrailers(headerPairs(trailers()));
    outgoing.end(last);
  };
  if (body === undefined || Buffer.isBuffer(body)) return end(body);
  outgoing.write('', 'latin1');
  body.once('end', () => end()).pipe(outgoing, { end: false });
}

/** Sends one request on a connection of its own, exactly as it came. */
export function sendVerbatim(url: URL, request: WireRequest, sink: ReplySink): Flow {
  let source: Readable | undefined;
  let tunnel: Socket | undefined;
  let outgoing: ClientRequest | undefined;
  let done = false;
  const fail = (error: unknown): void => {
    if (!done) sink.fail(errorFacts(error));
    done = true;
  };
  const relay = (head: ReplyHead, body: Readable, trailers?: () => string[]): void => {
    source = body;
    sink.head(head);
    body.on('error', fail);
    body.on('data', (chunk: Buffer) => done || sink.data(chunk) || body.pause());
    body.on('end', () => {
      if (!done) sink.end(trailers?.());
      done = true;
    });
  };

  try {
    outgoing = open(url, request);
    outgoing.maxHeadersCount = 0;
    outgoing.on('error', fail);
    outgoing.on('socket', (socket) => socket.setNoDelay(true));
    outgoing.on('information', (reply) => sink.interim(headOf(reply)));
    outgoing.on('response', (reply) => relay(headOf(reply), reply, () => reply.rawTrailers));
    outgoing.on('upgrade', (reply, socket, early) => {
      tunnel = socket.on('error', fail);
      if (!request.upgrade) return fail(new Error('the upstream switched protocols unasked'));
      if (early.length > 0) socket.unshift(early);
      relay({ ...headOf(reply), tunnel }, socket);
    });
    sendBody(outgoing, request);
  } catch (error) {
    queueMicrotask(() => fail(error));
  }
  return {
    resume: () => source?.resume(),
    abort() {
      done = true;
      // What the client sent before it left still reaches the upstream, unless that has stalled.
      if (tunnel?.writableLength === 0) tunnel.resume().destroySoon();
      else (tunnel ?? outgoing)?.destroy();
    },
  };
}
