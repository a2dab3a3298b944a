/**
 * Talks to a real server. Each request is written to a socket as the client sent it, and reply-parser.ts
 * reads the reply. connection.ts pairs each client connection with one to the server, and
 * addresses.ts changes the few headers that name the proxy or the server.
 *
 * An HTTP client library would not be transparent. undici changes or refuses many unusual exchanges.
 * node:http adds chunking to a POST with no body, turns HTTP/1.0 into 1.1, and refuses replies that
 * other clients accept.
 */
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Upstream } from '../../../engine/upstream.js';
import { errorFacts } from '../../../model/errors.js';
import {
  endToEnd,
  headerLines,
  headerTokens,
  headerValue,
  type RawHeaders,
} from '../../../wire/headers.js';
import {
  closesConnection,
  UPSTREAM_CLOSED,
  type Flow,
  type ReplyHead,
  type ReplySink,
  type Sender,
  type WireRequest,
} from '../../../wire/http.js';
import { writeChunk } from '../sockets.js';
import { Addresses } from './addresses.js';
import { UpstreamConnection, type PendingRequest } from './connection.js';
import { InvalidReply, ReplyParser, type ReplyParts } from './reply-parser.js';

/** Keeps only the client's wish to close or keep the connection, out of its hop-by-hop headers. */
function forwardedHeaders({ headers, upgrade }: WireRequest): RawHeaders {
  if (upgrade) return [...headers];
  const kept = endToEnd(headers, 'with codings');
  const options = headerTokens(headers, 'connection');
  const persistence = ['close', 'keep-alive'].find((option) => options.includes(option));
  if (persistence) kept.push('Connection', persistence);
  return kept;
}

/** One request and its reply. */
class UpstreamRequest implements Flow, PendingRequest, ReplyParts {
  readonly #socket: Socket;
  readonly #parser: ReplyParser;
  #isSent = false;
  #closes = false;
  #isTunnel = false;
  #isOver = false;

  constructor(
    private readonly connection: UpstreamConnection,
    private readonly addresses: Addresses,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
  ) {
    this.#parser = new ReplyParser(request.method, this);
    this.#socket = connection.socket;
    connection.add(this, request.sender);
  }

  send(): this {
    const { request, addresses } = this;
    const { method, version, body } = request;
    const socket = this.#socket;
    const headers = forwardedHeaders(request);
    addresses.toUpstream(headers, request);
    const head = `${method} ${addresses.target(request)} HTTP/${version}\r\n${headerLines(headers)}\r\n`;
    const isChunked = body !== undefined && headerValue(headers, 'transfer-encoding') !== undefined;
    socket.cork();
    socket.write(head, 'latin1');
    if (body === undefined || Buffer.isBuffer(body)) {
      if (body) this.#write(body, isChunked);
      this.#endRequest(isChunked);
    } else this.#stream(body, isChunked);
    socket.uncork();
    return this;
  }

  resume(): void {
    if (!this.#isOver) this.#socket.resume();
  }

  abort(): void {
    if (this.#isOver && !this.#isTunnel) return;
    this.#isOver = true;
    const socket = this.#socket;
    const isFlushedTunnel = this.#isTunnel && socket.writableLength === 0;
    // What the client sent before it left still reaches the upstream, unless that has stalled.
    if (isFlushedTunnel && !this.request.sender.wasReset) socket.resume().destroySoon();
    else this.connection.close();
  }

  onBytes(bytes: Buffer): number {
    try {
      const used = this.#isOver ? bytes.length : this.#parser.push(bytes);
      if (this.#parser.isComplete) this.#complete();
      return used;
    } catch (error) {
      this.onError(error);
      return bytes.length;
    }
  }

  onEnd(): void {
    if (this.#parser.endsByClosing) return this.#complete();
    this.request.sender.passPartialHead(this.#parser.partialHead);
    this.onError(Object.assign(new Error(UPSTREAM_CLOSED.message), UPSTREAM_CLOSED));
  }

  onError(error: unknown): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.sink.fail(errorFacts(error));
    this.connection.close();
  }

  interim(head: ReplyHead): void {
    if (!this.#isOver) this.sink.interim(head);
  }

  head(head: ReplyHead): void {
    if (this.#isOver) return;
    const { request } = this;
    if (head.status === 101) {
      if (!request.upgrade) throw new InvalidReply('the upstream switched protocols unasked');
      this.#isTunnel = true;
      head.tunnel = this.#socket;
    }
    head.closes = this.#parser.endsByClosing || closesConnection(head);
    this.#closes = head.closes;
    this.addresses.toClient(head.headers, request);
    this.sink.head(head);
  }

  data(chunk: Buffer): void {
    if (!this.#isOver && !this.sink.data(chunk)) this.#socket.pause();
  }

  #write(bytes: Buffer, isChunked: boolean): boolean {
    return isChunked ? writeChunk(this.#socket, bytes) : this.#socket.write(bytes);
  }

  #stream(body: Readable, isChunked: boolean): void {
    body.on('data', (chunk: Buffer) => {
      if (this.#isOver || this.#write(chunk, isChunked) || body.isPaused()) return;
      body.pause();
      this.#socket.once('drain', () => body.resume());
    });
    body.once('end', () => this.#isOver || this.#endRequest(isChunked));
  }

  #endRequest(isChunked: boolean): void {
    const { trailers, sender, upgrade } = this.request;
    if (isChunked && !sender.isCutShort)
      this.#socket.write(`0\r\n${headerLines(trailers())}\r\n`, 'latin1');
    this.#isSent = true;
    // A tunnel passes on the half-close itself, after the client's remaining bytes.
    if (!upgrade) sender.whenHalfClosed(() => this.#isOver || this.#socket.end());
  }

  #complete(): void {
    if (this.#isOver) return;
    this.#isOver = true;
    if (!this.#isTunnel) this.connection.answered(this.#closes);
    if (!this.#isSent) {
      this.request.sender.adapted('upload');
      // The upstream would take the next request for the rest of this one's body.
      if (!this.#isTunnel) this.connection.close();
    }
    this.sink.end(this.#parser.trailers);
  }
}

export class LiveUpstream implements Upstream {
  readonly isReplay = false;
  readonly #url: URL;
  readonly #addresses: Addresses;
  /** Each upstream has its own map, so a client connection can be paired with several origins. */
  readonly #connections = new Map<Sender['connection'], UpstreamConnection>();

  constructor(readonly name: string) {
    this.#url = new URL(name);
    this.#addresses = new Addresses(this.#url);
  }

  send(request: WireRequest, sink: ReplySink): Flow {
    const connection = this.#connectionFor(request.sender);
    return new UpstreamRequest(connection, this.#addresses, request, sink).send();
  }

  close(): Promise<void> {
    for (const connection of this.#connections.values()) connection.socket.destroy();
    return Promise.resolve();
  }

  /** A client connection outlives its upstream connection only if the proxy disturbed the pair. */
  #connectionFor(sender: Sender): UpstreamConnection {
    const client = sender.connection;
    const earlier = this.#connections.get(client);
    if (earlier?.isUsable) return earlier;
    if (earlier) {
      earlier.close();
      sender.adapted('reconnect');
    } else {
      client.whenClosed(() => {
        this.#connections.get(client)?.clientClosed();
        this.#connections.delete(client);
      });
    }
    const connection = new UpstreamConnection(this.#url, sender);
    this.#connections.set(client, connection);
    return connection;
  }
}
