/**
 * Talks to a real server. Each request is written to a socket as the client sent it, and reply-parser.ts
 * reads the reply. addresses.ts changes the few headers that name the proxy or the server.
 *
 * An HTTP client library would not be transparent. undici changes or refuses many unusual exchanges.
 * node:http adds chunking to a POST with no body, turns HTTP/1.0 into 1.1, and refuses replies that
 * other clients accept.
 */
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Upstream } from '../../../engine/upstream.js';
import { errorFacts } from '../../../model/errors.js';
import { endToEnd, headerLines, headerValue } from '../../../wire/headers.js';
import {
  closesConnection,
  UPSTREAM_CLOSED,
  type Flow,
  type ReplyHead,
  type ReplySink,
  type WireRequest,
} from '../../../wire/http.js';
import { afterReading, checkForReset, resetSocket, writeChunk } from '../sockets.js';
import { Addresses } from './addresses.js';
import { closesSoon, Pool, type Borrower, type Pooled } from './pool.js';
import { InvalidReply, ReplyParser, type ReplyParts } from './reply-parser.js';

/** One request and its reply, on a socket of its own. */
class UpstreamRequest implements Flow, Borrower, ReplyParts {
  readonly #pooled: Pooled;
  readonly #socket: Socket;
  readonly #parser: ReplyParser;
  #isSent = false;
  #isReusable = false;
  #isTunnel = false;
  #isOver = false;

  constructor(
    private readonly pool: Pool,
    private readonly addresses: Addresses,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
  ) {
    this.#parser = new ReplyParser(request.method, this);
    this.#pooled = pool.borrow(this);
    this.#socket = this.#pooled.socket;
  }

  send(): this {
    const { request, addresses } = this;
    const { method, target, version, body, upgrade } = request;
    const socket = this.#socket;
    const headers = upgrade ? [...request.headers] : endToEnd(request.headers, 'with codings');
    addresses.toUpstream(headers, request);
    const head = `${method} ${addresses.target(target)} HTTP/${version}\r\n${headerLines(headers)}\r\n`;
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
    if (this.request.sender.wasReset) resetSocket(socket);
    // What the client sent before it left still reaches the upstream, unless that has stalled.
    else if (this.#isTunnel && socket.writableLength === 0) socket.resume().destroySoon();
    else socket.destroy();
  }

  onBytes(bytes: Buffer): void {
    if (this.#isOver) return;
    let used: number;
    try {
      used = this.#parser.push(bytes);
    } catch (error) {
      return this.onError(error);
    }
    if (this.#parser.isComplete) this.#complete(used === bytes.length);
  }

  onEnd(): void {
    const ended = (): void => {
      if (this.#parser.endsByClosing) this.#complete(false);
      else this.onError(Object.assign(new Error(UPSTREAM_CLOSED.message), UPSTREAM_CLOSED));
    };
    // The check cannot get past a stalled upload. But a reset would make that upload fail, so just wait
    // for it.
    if (this.#socket.writableLength > 0) afterReading(() => afterReading(ended));
    else checkForReset(this.#socket, ended);
  }

  onError(error: unknown): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#socket.destroy();
    this.sink.fail(errorFacts(error));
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
    this.#isReusable =
      !head.closes &&
      !request.upgrade &&
      request.version === '1.1' &&
      !closesSoon(headerValue(head.headers, 'keep-alive'));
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

  #complete(isClean: boolean): void {
    if (this.#isOver) return;
    this.#isOver = true;
    const socket = this.#socket;
    if (!this.#isSent) this.request.sender.adapted('upload');
    if (isClean && this.#isSent && this.#isReusable && socket.writable && !socket.writableLength)
      this.pool.giveBack(this.#pooled);
    else if (!this.#isTunnel) socket.destroy();
    this.sink.end(this.#parser.trailers);
  }
}

export class LiveUpstream implements Upstream {
  readonly isReplay = false;
  readonly #pool: Pool;
  readonly #addresses: Addresses;

  constructor(readonly name: string) {
    const url = new URL(name);
    this.#pool = new Pool(url);
    this.#addresses = new Addresses(url);
  }

  send(request: WireRequest, sink: ReplySink): Flow {
    return new UpstreamRequest(this.#pool, this.#addresses, request, sink).send();
  }

  close(): Promise<void> {
    this.#pool.close();
    return Promise.resolve();
  }
}
