import { createHash } from 'node:crypto';
import { Writable } from 'node:stream';
import { freeTextScope } from '../engine/message-record.js';
import type { RecordOf } from '../model/records.js';
import { storeBody } from '../redaction/bodies.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Content } from '../wire/content.js';
import { headerValue, withoutHeaders } from '../wire/headers.js';
import { splitTarget, type ReplyHead, type WireRequest } from '../wire/http.js';
import { WebSocketFramer } from '../wire/websocket.js';
import { fieldsOfBody, textOf } from './fields.js';
import type { Matcher } from './matcher.js';

const WEBSOCKET_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const HANDSHAKE_HEADERS = new Set(['sec-websocket-accept', 'sec-websocket-extensions']);

/** Whether the recorded client sent this message itself, rather than a fault adding it. */
export function isFromClient({ direction, action }: RecordOf<'message'>): boolean {
  return direction === 'to-upstream' && action !== 'inject' && action !== 'duplicate';
}

export interface PeerCallbacks {
  /** Maps the `id` of each recorded call to the one that the live client used. */
  callIds: Map<string, string>;
  mismatch(kind: string, text: string): void;
  /** Called after each chunk that the client sends. */
  onData(hasClosed: boolean): void;
}

/**
 * The server's end of a replayed WebSocket. It compares each client message with the one recorded
 * at that position.
 */
export class SocketPeer {
  /** How many messages the client has sent. */
  received = 0;

  constructor(
    private readonly matcher: Matcher,
    private readonly request: WireRequest,
    private readonly secrets: Secrets,
    private readonly callbacks: PeerCallbacks,
  ) {}

  accept({ status, headers }: ReplyHead, messages: RecordOf<'message'>[]): ReplyHead {
    const key = headerValue(this.request.headers, 'sec-websocket-key') ?? '';
    const accept = createHash('sha1')
      .update(key + WEBSOCKET_GUID)
      .digest('base64');
    const incoming = new WebSocketFramer('client');
    const expected = messages.filter(isFromClient);
    const tunnel = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        for (const piece of incoming.split(chunk))
          if (piece.kind === 'message')
            this.#receive(piece.message.content, expected[this.received++]);
        this.callbacks.onData(incoming.sawClose);
        done();
      },
    });
    return {
      status,
      tunnel,
      headers: [...withoutHeaders(headers, HANDSHAKE_HEADERS), 'sec-websocket-accept', accept],
    };
  }

  #receive(content: Content, recorded: RecordOf<'message'> | undefined): void {
    const { matcher, secrets, callbacks } = this;
    const { ignored, name } = matcher.recording;
    const report = (kind: string, cite = ''): void =>
      callbacks.mismatch(kind, `its message ${this.received} ${kind.replace('%', cite)}`);
    if (!recorded) return report('is more than was recorded, and gets no answer');
    const cite = `${name}:L${recorded.seq}`;
    // Redact the message as the recorded one was, so that a different credential still matches.
    const scope = matcher.recording.scopeOf(splitTarget(this.request.target).path);
    const live = storeBody(content, undefined, freeTextScope(scope), secrets);
    const original = recorded.native ?? recorded;
    if (live.uninspected || original.uninspected)
      return report('could not be compared with %', cite);
    const comparison = matcher.ids.compare(
      fieldsOfBody(textOf(original), ignored),
      fieldsOfBody(textOf(live), ignored),
    );
    const { differences, pairs, callIds } = comparison;
    matcher.ids.adopt(comparison);
    for (const [from, to] of callIds) callbacks.callIds.set(from, to);
    if (differences > 0) report('differs from %', cite);
    else if (pairs.size + callIds.size > 0)
      report('differs from % only in IDs, which are mapped', cite);
  }
}
