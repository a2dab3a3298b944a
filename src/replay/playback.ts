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
import type { RecordedExchange } from './one-attempt.js';
import type { Match, Matcher } from './matcher.js';
import { isFromClient, SocketPeer } from './socket-peer.js';
import { Translator } from './translator.js';

/** Heartbeats are not recorded, and a client gives up on a silent stream. */
const HEARTBEAT_MS = 15_000;
const NORMAL_CLOSE: Close = { code: 1000 };

function tagOf({ rule, action }: { rule?: string; action?: string } = {}): FaultTag | undefined {
  return rule === undefined ? undefined : { rule, action: action ?? '' };
}

/**
 * Plays one recorded exchange to one client. It advances when the client acts, never on a timer.
 */
export class Playback implements Flow {
  /**
   * The playback, as a generator that yields whenever it must wait. `#wake` resumes it to check
   * again.
   */
  #steps: Generator<void>;
  #paused = false;
  #over = false;
  #running = false;
  #hasClosed = false;
  #mismatches = new Set<string>();
  #peer: SocketPeer;
  #translator: Translator;
  private readonly recorded: RecordedExchange;
  #heartbeat: NodeJS.Timeout | undefined;
  #wake = (): void => {
    if (this.#running || this.#over) return;
    this.#running = true;
    if (this.#steps.next().done) this.matcher.watchers.delete(this.#wake);
    this.#running = false;
  };

  constructor(
    match: Match,
    private readonly matcher: Matcher,
    private readonly request: WireRequest,
    private readonly sink: ReplySink,
    secrets: Secrets,
  ) {
    const { recorded, substitute } = match;
    // A substitute gives only its reply. The client's progress is still that of the matched request.
    this.recorded = substitute
      ? {
          request: recorded.request,
          isSetUp: recorded.isSetUp,
          messages: [],
          response: substitute.response,
        }
      : recorded;
    this.#translator = new Translator(match, matcher, request);
    this.#peer = new SocketPeer(matcher, request, secrets, {
      callIds: this.#translator.callIds,
      mismatch: (kind, text) => this.#mismatch(kind, text),
      onData: (hasClosed) => {
        this.#wake();
        if (hasClosed && !this.#over) this.#answerClose();
      },
    });
    this.#steps = this.#play();
  }

  start(): void {
    if (this.#over) return;
    this.matcher.watchers.add(this.#wake);
    this.matcher.reach(this.recorded);
    this.#wake();
  }

  resume(): void {
    this.#paused = false;
    this.#wake();
  }

  abort(): void {
    this.#over = true;
    this.matcher.watchers.delete(this.#wake);
    clearInterval(this.#heartbeat);
  }

  *#until(isReady: () => boolean): Generator<void> {
    while (this.#paused || this.#over || !isReady()) yield;
  }

  *#play(): Generator<void> {
    const { recorded, matcher, sink } = this;
    const { fault, release, start, response } = recorded;
    const tag = tagOf(fault);
    if (tag) sink.asRecorded({ fault: tag });
    if (release) yield* this.#until(() => matcher.isDue(release.seq));
    const omission = omissionOf(recorded);
    if (omission) sink.asRecorded({ mismatch: `${this.#cite(recorded.request)} ${omission}` });
    if (start) yield* this.#stream(start);
    else if (response?.status !== undefined) this.#reply(response, response.status);
    if (!response) return;
    if (start?.status === 101) yield* this.#closeFirst(response);
    // If the recorded client gave up, or the reply never ended, stay open until the live client
    // gives up.
    if (response.cutBy || ['client-abort', 'shutdown'].includes(response.outcome)) return;
    if (start) yield* this.#until(() => matcher.isDue(response.seq));
    clearInterval(this.#heartbeat);
    if (response.outcome !== 'complete') {
      if (response.error) return sink.fail(response.error);
      return sink.reset(response.ending === 'reset' ? 'reset' : 'close');
    }
    const trailers = this.#translator.headers(response.trailers);
    try {
      headerLines(trailers);
    } catch (error) {
      return sink.fail(errorFacts(error));
    }
    sink.end(trailers);
  }

  /** Reports a mismatch, but only the first of each kind, however long the stream is. */
  #mismatch(kind: string, mismatch: string): void {
    if (!this.#mismatches.has(kind)) this.sink.asRecorded({ mismatch });
    this.#mismatches.add(kind);
  }

  #cite({ seq }: { seq: number }): string {
    return `${this.matcher.recording.name}:L${seq}`;
  }

  /**
   * Closes the WebSocket if the recorded server closed first. If the client did, this waits
   * forever, and `#answerClose` ends it.
   */
  *#closeFirst({ close, outcome, seq }: RecordOf<'response'>): Generator<void> {
    // If the capture does not say who closed first, assume that it was the side that sent the last
    // message.
    const clientClosedFirst = close
      ? close.first === 'client'
      : outcome !== 'reset' && this.recorded.messages.at(-1)?.direction !== 'to-client';
    yield* this.#until(() => !clientClosedFirst && this.matcher.isDue(seq));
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
    if (this.matcher.ids.isAmbiguous(textOf(stored)))
      this.#mismatch('ID', `${this.#cite(stored)} has an ID that now stands for another too`);
    return this.#translator.body(stored);
  }

  /**
   * Keeps the `ETag`, so that the client can send the same conditional request as the recorded one.
   */
  #headersFor(recorded: RecordedHeaders | undefined, length?: number): RawHeaders {
    const headers = this.#translator.headers(recorded);
    const names = this.recorded.response?.trailers ? ['etag', 'trailer'] : ['etag'];
    const kept = headerPairs(headers).filter(([name]) => names.includes(name));
    return [...headersForBody(headers, length), ...kept.flat()];
  }

  #reply(response: RecordOf<'response'>, status: number): void {
    const body = this.#bytesOf(response);
    // A reply that broke off is sent with no length, so that it cannot look complete. Trailers also
    // need chunked framing.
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
    const { sink, matcher } = this;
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
    let expectedFromClient = 0;
    let sent = 0;
    for (const message of this.recorded.messages) {
      const tag = tagOf(message);
      if (message.direction === 'to-upstream') {
        if (isFromClient(message)) expectedFromClient++;
        continue;
      }
      yield* this.#until(
        () => matcher.isDue(message.seq) && this.#peer.received >= expectedFromClient,
      );
      if (message.delivered === false || message.uninspected) {
        if (tag) sink.asRecorded({ fault: tag });
        if (message.delivered !== false)
          this.#mismatch(
            'unstored',
            `the message at ${this.#cite(message)} is left out: it was not stored (${message.uninspected})`,
          );
        continue;
      }
      const fields = message.fields && matcher.ids.toLive(message.fields);
      sent++;
      if (tag) sink.asRecorded({ fault: tag, message: sent });
      this.#paused = !sink.data(framer.encode(this.#bytesOf(message), { ...message, fields }));
    }
    yield* this.#until(() => this.#peer.received >= expectedFromClient);
  }
}
