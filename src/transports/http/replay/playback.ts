import { createHash } from 'node:crypto';
import { Writable } from 'node:stream';
import { rawHeadersOf, storedBytes } from '../../../capture/exchanges.js';
import type { RecordedHeaders, RecordOf, StoredBody } from '../../../model/records.js';
import { framerFor } from '../../../wire/framers.js';
import {
  headersForBody,
  headerValue,
  isEventStreamType,
  withoutHeaders,
  type RawHeaders,
} from '../../../wire/headers.js';
import {
  isBodyless,
  type FaultTag,
  type Flow,
  type ReplyHead,
  type ReplySink,
  type WireRequest,
} from '../../../wire/http.js';
import { NORMAL_CLOSE, WebSocketFramer } from '../../../wire/websocket.js';
import { parseJson } from '../../../model/json.js';
import { fieldsOfBody, isCallId, textOf } from './fields.js';
import { changeLeaves } from './json-text.js';
import type { Recorded } from './one-attempt.js';
import { keepOnReplay, withOriginMoved } from './redirects.js';
import type { Match, Script } from './script.js';

/** Heartbeats are not recorded, and a client gives up on a silent stream. */
const HEARTBEAT_MS = 15_000;
const WEBSOCKET_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const HANDSHAKE_HEADERS = new Set(['sec-websocket-accept', 'sec-websocket-extensions']);

function tagOf({ rule, action }: { rule?: string; action?: string } = {}): FaultTag | undefined {
  return rule === undefined ? undefined : { rule, action: action ?? '' };
}

function isClientsOwn({ direction, action }: RecordOf<'message'>): boolean {
  return direction === 'to-upstream' && action !== 'inject' && action !== 'duplicate';
}

/** Plays one recorded exchange to one client. It moves when the client does, never by the clock. */
export class Playback implements Flow {
  /** Yields whenever it must wait, and is woken to look again. */
  #steps: Generator<void>;
  #paused = false;
  #over = false;
  #running = false;
  #heard = 0;
  private readonly recorded: Recorded;
  /** Recorded `id`s of calls on this exchange, and the client's own. */
  #callIds: Map<string, string>;
  #heartbeat: NodeJS.Timeout | undefined;
  #wake = (): void => {
    if (this.#running || this.#over) return;
    this.#running = true;
    if (this.#steps.next().done) this.script.watchers.delete(this.#wake);
    this.#running = false;
  };

  constructor(
    { recorded, comparison }: Match,
    private readonly script: Script,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
  ) {
    this.recorded = recorded;
    this.#callIds = comparison.callIds;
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
    if (tag) sink.asRecorded({ fault: tag });
    if (release) yield* this.#until(() => script.isDue(release.seq));
    if (start) yield* this.#stream(start);
    else if (response?.status !== undefined) this.#reply(response, response.status);
    // What the client gave up on, or what never ended, stays open until the client gives up again.
    if (!response || response.cutBy || ['client-abort', 'shutdown'].includes(response.outcome))
      return;
    if (start) yield* this.#until(() => script.isDue(response.seq));
    clearInterval(this.#heartbeat);
    if (response.outcome !== 'complete')
      return response.error ? sink.fail(response.error) : sink.reset();
    if (start?.status === 101) sink.data(NORMAL_CLOSE);
    sink.end();
  }

  /** A recorded body, with the client's IDs for the recorded ones. */
  #bytesOf(stored: RecordOf<'response' | 'message'>): Buffer {
    if (stored.bodyEncoding === 'base64') return storedBytes(stored);
    const { ids, times } = this.script;
    const text = ids.toLive(times.toLive(textOf(stored), stored.time));
    if (this.#callIds.size === 0 || parseJson(text) === undefined) return Buffer.from(text);
    return Buffer.from(
      changeLeaves(text, ({ path, source }) =>
        isCallId(path) ? this.#callIds.get(source) : undefined,
      ),
    );
  }

  #headersOf(headers: RecordedHeaders | undefined): RawHeaders {
    const { ids, recording } = this.script;
    const [asked, asks] = [rawHeadersOf(this.recorded.request.headers), this.request.headers];
    const live = rawHeadersOf(headers).map((text, at) => (at % 2 === 0 ? text : ids.toLive(text)));
    return keepOnReplay(
      withOriginMoved(live, headerValue(asked, 'origin'), headerValue(asks, 'origin')),
      {
        upstream: recording.upstream,
        recordedHost: headerValue(asked, 'host'),
        liveHost: headerValue(asks, 'host'),
      },
    );
  }

  #reply(response: RecordOf<'response'>, status: number): void {
    const body = this.#bytesOf(response);
    const recordedHeaders = this.#headersOf(response.headers);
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
    const head = { status, headers: headersForBody(this.#headersOf(headers), undefined) };
    const sentHead = status === 101 ? this.#accept(head) : head;
    const framer = framerFor(sentHead);
    sink.head(sentHead);
    if (isEventStreamType(headerValue(head.headers, 'content-type')) && !this.#over) {
      this.#heartbeat = setInterval(
        () => this.#paused || sink.data(Buffer.from(': heartbeat\n\n')),
        HEARTBEAT_MS,
      );
    }
    let spoken = 0;
    let sent = 0;
    for (const message of this.recorded.messages) {
      const tag = tagOf(message);
      if (message.direction === 'to-upstream') {
        if (isClientsOwn(message)) spoken++;
        continue;
      }
      yield* this.#until(() => script.isDue(message.seq) && this.#heard >= spoken);
      if (message.delivered === false || message.uninspected) {
        if (tag) sink.asRecorded({ fault: tag });
        continue;
      }
      const fields = message.fields && script.ids.toLive(message.fields);
      sent++;
      if (tag) sink.asRecorded({ fault: tag, message: sent });
      this.#paused = !sink.data(framer.encode(this.#bytesOf(message), { ...message, fields }));
    }
    yield* this.#until(() => this.#heard >= spoken);
    // A WebSocket whose last word was the client's was most likely closed by the client too.
    if (status === 101 && this.recorded.messages.at(-1)?.direction !== 'to-client')
      yield* this.#until(() => false);
  }

  #hear(text: string | undefined, recorded: StoredBody | undefined): void {
    if (text === undefined || !recorded) return;
    const {
      ids,
      recording: { ignored },
    } = this.script;
    const comparison = ids.compare(
      fieldsOfBody(textOf(recorded), ignored),
      fieldsOfBody(text, ignored),
    );
    ids.adopt(comparison);
    for (const [was, is] of comparison.callIds) this.#callIds.set(was, is);
  }

  #accept({ status, headers }: ReplyHead): ReplyHead {
    const key = headerValue(this.request.headers, 'sec-websocket-key') ?? '';
    const accept = createHash('sha1')
      .update(key + WEBSOCKET_GUID)
      .digest('base64');
    const incoming = new WebSocketFramer('client');
    const expected = this.recorded.messages.filter(isClientsOwn);
    const tunnel = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        for (const piece of incoming.split(chunk))
          if (piece.kind === 'message')
            this.#hear(piece.message.content.text, expected[this.#heard++]);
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
