import { errorFacts } from '../model/errors.js';
import type { RecordedHeaders, RecordOf } from '../model/records.js';
import type { Secrets } from '../redaction/secrets.js';
import { framerFor } from '../wire/framers.js';
import {
  headerLines,
  headerPairs,
  headersForBody,
  headerValue,
  isEventStreamType,
  type RawHeaders,
} from '../wire/headers.js';
import {
  isBodyless,
  type FaultTag,
  type Flow,
  type ReplySink,
  type WireRequest,
} from '../wire/http.js';
import { closeFrame, type Close } from '../wire/websocket.js';
import { textOf } from './fields.js';
import { omissionOf } from './omissions.js';
import type { Recorded } from './one-attempt.js';
import type { Match, Script } from './script.js';
import { isClientsOwn, SocketPeer } from './socket-peer.js';
import { Translator } from './translator.js';

/** Heartbeats are not recorded, and a client gives up on a silent stream. */
const HEARTBEAT_MS = 15_000;
const NORMAL_CLOSE: Close = { code: 1000 };

function tagOf({ rule, action }: { rule?: string; action?: string } = {}): FaultTag | undefined {
  return rule === undefined ? undefined : { rule, action: action ?? '' };
}

/** Plays one recorded exchange to one client. It moves when the client does, never by the clock. */
export class Playback implements Flow {
  /** Yields whenever it must wait, and is woken to look again. */
  #steps: Generator<void>;
  #paused = false;
  #over = false;
  #running = false;
  #hasClosed = false;
  #mismatches = new Set<string>();
  #peer: SocketPeer;
  #translator: Translator;
  private readonly recorded: Recorded;
  #heartbeat: NodeJS.Timeout | undefined;
  #wake = (): void => {
    if (this.#running || this.#over) return;
    this.#running = true;
    if (this.#steps.next().done) this.script.watchers.delete(this.#wake);
    this.#running = false;
  };

  constructor(
    match: Match,
    private readonly script: Script,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
    secrets: Secrets,
  ) {
    this.recorded = match.recorded;
    this.#translator = new Translator(match, script, request.headers);
    this.#peer = new SocketPeer(script, request, secrets, {
      callIds: this.#translator.callIds,
      mismatch: (kind, text) => this.#mismatch(kind, text),
      heard: (hasClosed) => {
        this.#wake();
        if (hasClosed && !this.#over) this.#answerClose();
      },
    });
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
    const omission = omissionOf(recorded);
    if (omission) sink.asRecorded({ mismatch: `${this.#cite(recorded.request)} ${omission}` });
    if (start) yield* this.#stream(start);
    else if (response?.status !== undefined) this.#reply(response, response.status);
    if (!response) return;
    if (start?.status === 101) yield* this.#closeFirst(response);
    // What the client gave up on, or what never ended, stays open until the client gives up again.
    if (response.cutBy || ['client-abort', 'shutdown'].includes(response.outcome)) return;
    if (start) yield* this.#until(() => script.isDue(response.seq));
    clearInterval(this.#heartbeat);
    if (response.outcome !== 'complete')
      return response.error ? sink.fail(response.error) : sink.reset();
    const trailers = this.#translator.headers(response.trailers);
    try {
      headerLines(trailers);
    } catch (error) {
      return sink.fail(errorFacts(error));
    }
    sink.end(trailers);
  }

  /** Each kind is said once, however long the stream. */
  #mismatch(kind: string, mismatch: string): void {
    if (!this.#mismatches.has(kind)) this.sink.asRecorded({ mismatch });
    this.#mismatches.add(kind);
  }

  #cite({ seq }: { seq: number }): string {
    return `${this.script.recording.name}:L${seq}`;
  }

  /** Closes a WebSocket that the server closed, and never returns for one that the client did. */
  *#closeFirst({ close, outcome, seq }: RecordOf<'response'>): Generator<void> {
    // Where the capture does not say, whoever had the last word most likely closed it too.
    const wasClients = close
      ? close.first === 'client'
      : outcome !== 'reset' && this.recorded.messages.at(-1)?.direction !== 'to-client';
    yield* this.#until(() => !wasClients && this.script.isDue(seq));
    if (close ? outcome !== 'reset' : outcome === 'complete') this.#close(close);
  }

  #answerClose(): void {
    const { close, outcome } = this.recorded.response ?? {};
    this.#close(close?.first === 'client' && outcome === 'complete' ? close : undefined);
    this.sink.end();
  }

  #close(close = NORMAL_CLOSE): void {
    const frame = this.#hasClosed ? undefined : closeFrame(close);
    this.#hasClosed = true;
    if (frame) this.sink.data(frame);
  }

  #bytesOf(stored: RecordOf<'response' | 'message'>): Buffer {
    if (this.script.ids.isAmbiguous(textOf(stored)))
      this.#mismatch('ID', `${this.#cite(stored)} has an ID that now stands for another too`);
    return this.#translator.body(stored);
  }

  /** The `ETag` stays, so that a client's next request can be the recorded one. */
  #headersFor(recorded: RecordedHeaders | undefined, length?: number): RawHeaders {
    const headers = this.#translator.headers(recorded);
    const names = this.recorded.response?.trailers ? ['etag', 'trailer'] : ['etag'];
    const kept = headerPairs(headers).filter(([name]) => names.includes(name));
    return [...headersForBody(headers, length), ...kept.flat()];
  }

  #reply(response: RecordOf<'response'>, status: number): void {
    const body = this.#bytesOf(response);
    // A reply that broke off is sent with no length, so it cannot look whole. Trailers need chunks too.
    const length = response.outcome === 'complete' && !response.trailers ? body.length : undefined;
    const bodyless = isBodyless(this.request.method, status);
    this.sink.head({
      status,
      headers: bodyless
        ? this.#translator.headers(response.headers)
        : this.#headersFor(response.headers, length),
    });
    if (body.length > 0) this.sink.data(body);
  }

  *#stream({ status, headers }: RecordOf<'response.start'>): Generator<void> {
    const { sink, script } = this;
    const head = { status, headers: this.#headersFor(headers) };
    const sentHead = status === 101 ? this.#peer.accept(head, this.recorded.messages) : head;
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
      yield* this.#until(() => script.isDue(message.seq) && this.#peer.heard >= spoken);
      if (message.delivered === false || message.uninspected) {
        if (tag) sink.asRecorded({ fault: tag });
        if (message.delivered !== false)
          this.#mismatch(
            'unstored',
            `the message at ${this.#cite(message)} is left out: it was not stored (${message.uninspected})`,
          );
        continue;
      }
      const fields = message.fields && script.ids.toLive(message.fields);
      sent++;
      if (tag) sink.asRecorded({ fault: tag, message: sent });
      this.#paused = !sink.data(framer.encode(this.#bytesOf(message), { ...message, fields }));
    }
    yield* this.#until(() => this.#peer.heard >= spoken);
  }
}
