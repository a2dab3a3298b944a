import { Pool, type Dispatcher } from 'undici';
import { errorFacts } from '../../../model/errors.js';
import { limits } from '../../../model/limits.js';
import { endToEnd, headerValue, withoutHeaders } from '../../../wire/headers.js';
import type { Flow, ReplySink, WireRequest } from '../../../wire/http.js';
import type { Upstream } from '../../../engine/upstream.js';
import { needsVerbatim, sendVerbatim } from './verbatim.js';

/** Well under a server's usual 5 s, so no request goes out on a connection that it is just closing. */
const IDLE_MS = 1000;
const HOST = new Set(['host']);

const latin1 = (parts: (Buffer | string)[]): string[] =>
  parts.map((part) => (typeof part === 'string' ? part : part.toString('latin1')));

/** Only undici's older callbacks give the headers raw, with their case and order. */
class Dispatch implements Dispatcher.DispatchHandler, Flow {
  #abort: ((error?: Error) => void) | undefined;
  #resume: (() => void) | undefined;
  #done = false;

  constructor(private readonly sink: ReplySink) {}

  resume(): void {
    if (!this.#done) this.#resume?.();
  }

  abort(): void {
    if (this.#done) return;
    this.#done = true;
    this.#abort?.();
  }

  onConnect(abort: (error?: Error) => void): void {
    if (this.#done) abort();
    else this.#abort = abort;
  }

  onHeaders(status: number, raw: Buffer[], resume: () => void, reason: string): boolean {
    const statusText = reason === 'OK' ? reason : Buffer.from(reason).toString('latin1');
    const head = { status, statusText, headers: latin1(raw) };
    this.#resume = resume;
    if (status >= 100 && status < 200) this.sink.interim(head);
    else this.sink.head(head);
    // undici would go on to fail these for lacking the body that their Content-Length describes.
    if (status === 304 || status === 204) this.onComplete(null);
    return true;
  }

  onData(chunk: Buffer): boolean {
    return this.#done || chunk.length === 0 || this.sink.data(chunk);
  }

  onComplete(trailers: string[] | null): void {
    if (this.#done) return;
    this.#done = true;
    this.sink.end(trailers?.length ? latin1(trailers) : undefined);
  }

  onError(error: Error): void {
    if (this.#done) return;
    this.#done = true;
    this.sink.fail(errorFacts(error));
  }
}

export class LiveUpstream implements Upstream {
  readonly isReplay = false;
  #url: URL;
  #prefix: string;
  #pool: Pool;

  constructor(readonly name: string) {
    this.#url = new URL(name);
    this.#prefix = this.#url.pathname.replace(/\/+$/, '');
    this.#pool = new Pool(this.#url.origin, {
      connections: null,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: { timeout: 0 },
      keepAliveTimeout: IDLE_MS,
      keepAliveMaxTimeout: IDLE_MS,
      maxHeaderSize: limits.headerBytes,
    });
  }

  send(request: WireRequest, sink: ReplySink): Flow {
    const { method, target, body, upgrade } = request;
    const path = target.startsWith('/') ? this.#prefix + target : target;
    const headers = withoutHeaders(upgrade ? request.headers : endToEnd(request.headers), HOST);
    if (needsVerbatim(request)) {
      const coding = headerValue(request.headers, 'transfer-encoding');
      if (coding !== undefined) headers.push('Transfer-Encoding', coding);
      return sendVerbatim(this.#url, { ...request, target: path, headers }, sink);
    }
    const dispatch = new Dispatch(sink);
    this.#pool.dispatch({ method, path, headers, body, idempotent: false }, dispatch);
    return dispatch;
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
