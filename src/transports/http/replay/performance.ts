import { createHash } from 'node:crypto';
import { Writable } from 'node:stream';
import { rawHeadersOf, storedBytes } from '../../../capture/exchanges.js';
import type { RecordOf } from '../../../model/records.js';
import type { Framer } from '../../../wire/framing.js';
import { headersForBody, headerValue, withoutHeaders } from '../../../wire/headers.js';
import {
  isBodyless,
  RECORDED_RESET,
  type FaultTag,
  type Flow,
  type ReplyHead,
  type ReplySink,
  type WireRequest,
} from '../../../wire/http.js';
import { SseFramer } from '../../../wire/sse.js';
import { NORMAL_CLOSE, WebSocketFramer } from '../../../wire/websocket.js';
import type { Recorded } from './one-attempt.js';
import type { Script } from './script.js';

/** Heartbeats are not recorded, and a client gives up on a silent stream. */
const HEARTBEAT_MS = 15_000;
const WEBSOCKET_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const HANDSHAKE_HEADERS = new Set(['sec-websocket-accept', 'sec-websocket-extensions']);

/** The recorded fault behind each replayed message that had one. */
export const recordedFaults = new WeakMap<Buffer, FaultTag>();

function tagOf({ rule, action }: { rule?: string; action?: string } = {}): FaultTag | undefined {
  return rule === undefined ? undefined : { rule, action: action ?? '' };
}

/** Plays one recorded exchange to one client. It moves when the client does, never by the clock. */
export class Performance implements Flow {
  /** Yields whenever it must wait, and is woken to look again. */
  #steps: Generator<void>;
  #paused = false;
  #over = false;
  #running = false;
  #heard = 0;
  #heartbeat: NodeJS.Timeout | undefined;
  #wake = (): void => {
    if (this.#running || this.#over) return;
    this.#running = true;
    this.#steps.next();
    this.#running = false;
  };

  constructor(
    private readonly recorded: Recorded,
    private readonly script: Script,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
  ) {
    this.#steps = this.#play();
  }

  start(): void {
    if (this.#over) return;
    this.script.watchers.add(this.#wake);
    this.script.reach(this.recorded);
    this.#wake();
  }

  resume(): void {
    this.#paused = false;
    this.#wake();
  }

  abort(): void {
    this.#over = true;
    this.script.watchers.delete(this.#wake);
    clearInterval(this.#heartbeat);
  }

  *#until(isReady: () => boolean): Generator<void> {
    while (this.#paused || this.#over || !isReady()) yield;
  }

  *#play(): Generator<void> {
    const { recorded, script, sink } = this;
    const { fault, release, start, response } = recorded;
    const tag = tagOf(fault);
    if (tag) sink.wasInjected(tag);
    if (release) yield* this.#until(() => script.isDue(release.seq));
    if (start) yield* this.#stream(start);
    else if (response?.status !== undefined) this.#reply(response, response.status);
    // What the client gave up on, or what never ended, stays open until the client gives up again.
    if (!response || response.cutBy || ['client-abort', 'shutdown'].includes(response.outcome))
      return;
    if (start) yield* this.#until(() => script.isDue(response.seq));
    clearInterval(this.#heartbeat);
    if (response.outcome !== 'complete') return sink.fail(response.error ?? RECORDED_RESET);
    if (start?.status === 101) sink.data(NORMAL_CLOSE);
    sink.end();
  }

  #reply(response: RecordOf<'response'>, status: number): void {
    const body = storedBytes(response);
    const recordedHeaders = rawHeadersOf(response.headers);
    // A reply that broke off is sent with no length, so it cannot look whole.
    const length = response.outcome === 'complete' ? body.length : undefined;
    const bodyless = isBodyless(this.request.method, status);
    this.sink.head({
      status,
      headers: bodyless ? recordedHeaders : headersForBody(recordedHeaders, length),
    });
    if (body.length > 0) this.sink.data(body);
  }

  *#stream({ status, headers }: RecordOf<'response.start'>): Generator<void> {
    const { sink, script } = this;
    const head = { status, headers: headersForBody(rawHeadersOf(headers), undefined) };
    const framer: Framer = status === 101 ? new WebSocketFramer('server') : new SseFramer();
    sink.head(status === 101 ? this.#accept(head) : head);
    if (status !== 101 && !this.#over) {
      this.#heartbeat = setInterval(
        () => this.#paused || sink.data(Buffer.from(': heartbeat\n\n')),
        HEARTBEAT_MS,
      );
    }
    let spoken = 0;
    for (const message of this.recorded.messages) {
      const tag = tagOf(message);
      if (message.direction === 'to-upstream') {
        if (message.action !== 'inject' && message.action !== 'duplicate') spoken++;
        continue;
      }
      yield* this.#until(() => script.isDue(message.seq) && this.#heard >= spoken);
      if (message.delivered === false || message.uninspected) {
        if (tag) sink.wasInjected(tag);
        continue;
      }
      const chunk = framer.encode(storedBytes(message), message);
      if (tag) recordedFaults.set(chunk, tag);
      this.#paused = !sink.data(chunk);
    }
    yield* this.#until(() => this.#heard >= spoken);
    // A WebSocket whose last word was the client's was most likely closed by the client too.
    if (status === 101 && this.recorded.messages.at(-1)?.direction !== 'to-client')
      yield* this.#until(() => false);
  }

  #accept({ status, headers }: ReplyHead): ReplyHead {
    const key = headerValue(this.request.headers, 'sec-websocket-key') ?? '';
    const accept = createHash('sha1')
      .update(key + WEBSOCKET_GUID)
      .digest('base64');
    const incoming = new WebSocketFramer('client');
    const tunnel = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        this.#heard += incoming.split(chunk).filter(({ kind }) => kind === 'message').length;
        this.#wake();
        if (incoming.sawClose && !this.#over) {
          this.sink.data(NORMAL_CLOSE);
          this.sink.end();
        }
        done();
      },
    });
    return {
      status,
      tunnel,
      headers: [...withoutHeaders(headers, HANDSHAKE_HEADERS), 'sec-websocket-accept', accept],
    };
  }
}
