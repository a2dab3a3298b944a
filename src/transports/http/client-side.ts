import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Ending } from '../../engine/call.js';
import {
  contentLength,
  endToEnd,
  headerLines,
  headerTokens,
  headerValue,
  requiredUpgrade,
  type RawHeaders,
} from '../../wire/headers.js';
import { UPSTREAM_CLOSED, type FaultTag, type ReplyHead, type Sender } from '../../wire/http.js';
import { Connection, type QueuedRequest } from './connection.js';
import { endIncompleteRequest, markResponseFinished } from './node-hacks.js';
import { expectsContinue, hasBody } from './request-head.js';
import { resetAfterDelivery } from './delivery.js';
import { resetSocket, writeChunk } from './sockets.js';

/** How long a broken reply's last bytes may wait for a client that is not reading. */
const LINGER_MS = 1000;
/** How long an upload that has been answered may pause before its connection is closed. */
const UPLOAD_SILENCE_MS = 5000;
/** How many of a connection's pipelined requests are forwarded at once. Their replies may be buffered. */
const MAX_PARALLEL_REQUESTS = 64;
const safeMethods = new Set(['GET', 'HEAD', 'OPTIONS']);

export const CLIENT_ABORT: Ending = { outcome: 'client-abort' };
export const CLOSED_BY_UPSTREAM: Ending = { outcome: 'upstream-error', error: UPSTREAM_CLOSED };

function rawHead({ version = '1.1', status, statusText }: ReplyHead, headers: RawHeaders): string {
  const reason = statusText ?? STATUS_CODES[status] ?? '';
  return `HTTP/${version} ${status} ${reason}\r\n${headerLines(headers)}\r\n`;
}

/**
 * The client's end of one exchange, and the only code that writes to the client. The reply goes straight
 * to the socket, because Node's ServerResponse would re-encode or refuse some heads.
 */
export class ClientSide implements QueuedRequest, Sender {
  readonly socket: Socket;
  readonly connection: Connection;
  /** On an upgrade, what the client sends after its request. */
  incoming: Readable | undefined;
  /** What the proxy had to change although no rule fired. It goes on the `response` line. */
  adaptations: string[] | undefined;
  heldUpBy: FaultTag | undefined;
  isIndependent: boolean;
  onFirst: (() => void) | undefined;
  onGone: (() => void) | undefined;
  /**
   * The client has stopped sending, and we cannot write a probe to tell a half-close from a disconnect.
   */
  onCannotProbe: (() => void) | undefined;
  /** The connection ends with this reply. */
  closes: boolean;
  /** The client stopped sending before the end of its body. */
  isCutShort = false;
  /** A rule changed or delayed the reply. */
  isFaulted = false;
  usesRealAddress = false;

  #framing: 'length' | 'chunks' | 'close' | 'tunnel' | undefined;
  #unsentHead = '';
  #partialHead = '';
  #isAnswered = false;
  /** What the upstream did after its reply, while that reply was still on its way to the client. */
  #strayBytes: Buffer[] = [];
  #upstreamClose: 'end' | 'reset' | undefined;
  #wrote = false;
  #sentFirstByte = false;
  #probed = false;
  #continued: 'by-proxy' | 'by-upstream' | undefined;
  #onHalfClose: (() => void) | undefined;
  #onDrain: (() => void) | undefined;

  /** An upgrade has no `response`. */
  constructor(
    readonly request: IncomingMessage,
    private readonly response?: ServerResponse,
  ) {
    this.socket = request.socket;
    this.closes = !response?.shouldKeepAlive;
    this.isIndependent =
      response !== undefined &&
      safeMethods.has(request.method ?? '') &&
      !hasBody(request.rawHeaders);
    this.connection = Connection.of(this.socket);
    this.connection.queue.push(this);
  }

  get isGone(): boolean {
    return this.socket.destroyed;
  }

  /** False while it is pipelined behind a request that is still to be answered. */
  get isFirst(): boolean {
    return this.connection.queue[0] === this;
  }

  /** Whether it can be forwarded before those ahead of it are answered. */
  get mayOvertake(): boolean {
    const { queue } = this.connection;
    return queue.length <= MAX_PARALLEL_REQUESTS && queue.every((queued) => queued.isIndependent);
  }

  get wasReset(): boolean {
    return this.connection.wasReset;
  }

  adapted(what: string): void {
    if (!this.adaptations?.includes(what)) (this.adaptations ??= []).push(what);
  }

  whenHalfClosed(listener: () => void): void {
    this.#onHalfClose = listener;
    if (this.connection.isHalfClosed) this.halfClosed();
  }

  halfClosed(): void {
    if (this.#probed) this.adapted('half-close');
    if (!this.request.complete && !this.incoming) this.#endBodyEarly();
    // A half-close comes after the client's last request, so only that request passes it to the
    // upstream.
    if (this.connection.queue.at(-1) === this) this.#onHalfClose?.();
  }

  closeAfterReply(): boolean {
    if (!this.request.complete) return false;
    if (!this.closes) this.adapted('close');
    return (this.closes = true);
  }

  passStrayBytes(bytes: Buffer): void {
    if (!this.#isAnswered) this.#strayBytes.push(bytes);
    else if (this.#isUndisturbed && this.socket.writable) {
      this.connection.hasStrayBytes = true;
      this.socket.write(bytes);
    }
  }

  passClose(how: 'end' | 'reset'): void {
    if (!this.#isAnswered) this.#upstreamClose = how;
    else if (this.#isUndisturbed) this.#closeAsUpstream(how);
  }

  passPartialHead(text: string): void {
    this.#partialHead = text;
  }

  /**
   * Whether the client's connection is as idle as the upstream's, and has been for as long. If a rule or
   * a later request has come between them, what the upstream does with its idle connection is not what it
   * would have done with no proxy. The client must not see that, and its next request gets a new one.
   */
  get #isUndisturbed(): boolean {
    const { lastAnswered, queue } = this.connection;
    return !this.isFaulted && lastAnswered === this && queue.length === 0;
  }

  probe(): void {
    if (!this.socket.writable || this.#framing === 'tunnel') return;
    if (this.#wrote && this.#framing !== 'chunks') return this.onCannotProbe?.();
    // Every head begins with an H, and any chunk's size may begin with a 0.
    this.socket.write(this.#wrote ? '0' : 'H');
    this.#sentFirstByte = !this.#wrote;
    this.#probed = true;
  }

  onDrain(listener: () => void): void {
    this.socket.on('drain', (this.#onDrain = listener));
  }

  /**
   * Answers `Expect: 100-continue` ourselves, when we must read the body before the upstream sees the
   * request.
   */
  askForBody(): void {
    if (this.request.httpVersion === '1.0') return;
    if (!this.isFirst) return void (this.onFirst = () => this.askForBody());
    this.interim({ status: 100, headers: [] });
    this.#continued = 'by-proxy';
    this.adapted('continue');
  }

  interim(head: ReplyHead): void {
    const isRepeat = head.status === 100 && this.#continued === 'by-proxy';
    if (head.status === 100) this.#continued = 'by-upstream';
    if (!isRepeat) this.#writeHead(rawHead(head, head.headers));
  }

  /** Nothing goes out until the first `write` or the `end`, except for a 101. */
  head(head: ReplyHead, bodyless: boolean): void {
    if (head.tunnel) {
      this.#framing = 'tunnel';
      this.#unsentHead = rawHead(head, head.headers);
      return this.flushHead();
    }
    const { httpVersion, rawHeaders } = this.request;
    const headers = endToEnd(head.headers, 'with codings');
    const codings = headerTokens(headers, 'transfer-encoding');
    const hasOddFraming =
      codings.length > 0 || headerValue(headers, 'content-length') !== undefined;
    if (bodyless || contentLength(headers) !== undefined) this.#framing = 'length';
    else if (codings.includes('chunked')) this.#framing = 'chunks';
    else if (httpVersion === '1.0' || head.version === '1.0' || hasOddFraming)
      this.#framing = 'close';
    else {
      // Use chunks, so that the client cannot mistake a broken body for a complete one.
      this.#framing = 'chunks';
      headers.push('Transfer-Encoding', 'chunked');
      if (head.closes) this.adapted('chunked');
    }
    // If the reply comes before `100 Continue`, we cannot know whether a body follows, so we must close.
    const mayStillSendBody =
      !this.#continued && !this.request.complete && expectsContinue(rawHeaders);
    // Node stops parsing a connection that asked for an upgrade, so it cannot carry another request.
    if (!this.response && !head.closes) this.adapted('close');
    this.closes ||= head.closes === true || this.#framing === 'close' || mayStillSendBody;
    // The upstream's idle timeout closes the client's connection too, so the client needs to know it.
    const keepAlive = headerValue(head.headers, 'keep-alive');
    if (keepAlive !== undefined) headers.push('Keep-Alive', keepAlive);
    const upgrade = requiredUpgrade(head.status, head.headers);
    const persistence = this.closes ? 'close' : 'keep-alive';
    headers.push(
      ...upgrade,
      'Connection',
      upgrade.length > 0 ? `Upgrade, ${persistence}` : persistence,
    );
    this.#unsentHead = rawHead(head, headers);
  }

  flushHead(): void {
    if (!this.#unsentHead) return;
    this.#writeHead(this.#unsentHead);
    this.#unsentHead = '';
    this.#wrote = true;
  }

  write(chunk: Buffer): boolean {
    const { socket } = this;
    if (!socket.writable) return true;
    // What is written in one tick leaves in one packet.
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    this.flushHead();
    return this.#framing === 'chunks' ? writeChunk(socket, chunk) : socket.write(chunk);
  }

  end(last: Buffer | undefined, trailers: RawHeaders = []): void {
    const { socket } = this;
    if (this.#onDrain) socket.off('drain', this.#onDrain);
    if (!socket.writable) return socket.destroySoon();
    socket.cork();
    this.flushHead();
    if (last) socket.write(last);
    if (this.#framing === 'chunks') socket.write(`0\r\n${headerLines(trailers)}\r\n`, 'latin1');
    const strayBytes = this.#strayBytes.splice(0);
    if (!this.isFaulted) for (const bytes of strayBytes) socket.write(bytes);
    this.connection.hasStrayBytes ||= !this.isFaulted && strayBytes.length > 0;
    socket.uncork();
    this.#isAnswered = true;
    if (this.closes) return this.#close();
    this.connection.advance();
    if (this.response) markResponseFinished(this.response);
    if (this.#upstreamClose && !this.isFaulted) this.#closeAsUpstream(this.#upstreamClose);
  }

  /**
   * Breaks the connection in the way that the upstream did, but never so that a partial reply looks
   * complete.
   */
  break({ error, resets: mustReset }: Ending): void {
    const { socket } = this;
    if (socket.destroyed) return;
    const wasClosed = error?.code === UPSTREAM_CLOSED.code;
    // TLS may have just sent session tickets, and some clients miss a reset that arrives with data.
    const reset = 'encrypted' in socket ? resetAfterDelivery : resetSocket;
    if (!this.#wrote && !wasClosed) return reset(socket);
    if (mustReset) return resetAfterDelivery(socket);
    if (this.#partialHead && this.isFirst) this.#writeHead(this.#partialHead);
    const linger = setTimeout(() => socket.destroy(), LINGER_MS).unref();
    socket.once('close', () => clearTimeout(linger));
    // A reset can destroy bytes that were already sent, so close normally where the client can still
    // tell.
    const resets = this.#framing === 'close' || error?.code === 'ECONNRESET';
    if (resets && socket.writable) socket.write('', () => resetSocket(socket));
    else socket.destroySoon();
  }

  /**
   * Forwards the part of the body that arrived, so that the upstream answers as it would with no proxy.
   */
  #endBodyEarly(): void {
    this.isCutShort = this.closes = true;
    endIncompleteRequest(this.request);
  }

  /**
   * Closing during an upload would reset the connection, and a client that reads only after sending
   * would lose its reply. So wait for the upload to end.
   */
  #close(): void {
    const { socket, request } = this;
    if (request.complete || this.incoming) return socket.destroySoon();
    socket.end().setTimeout(UPLOAD_SILENCE_MS, () => socket.destroy());
    request.once('end', () => socket.destroySoon());
  }

  /** We keep reading after an end, so that a request which crosses it still gets its lines. */
  #closeAsUpstream(how: 'end' | 'reset'): void {
    this.connection.ending ??= CLOSED_BY_UPSTREAM;
    if (how === 'reset') resetAfterDelivery(this.socket);
    else this.socket.end();
  }

  #writeHead(text: string): void {
    if (this.socket.writable)
      this.socket.write(this.#sentFirstByte ? text.slice(1) : text, 'latin1');
    this.#sentFirstByte = false;
  }
}
