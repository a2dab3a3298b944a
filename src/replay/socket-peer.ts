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
import type { Script } from './script.js';

const WEBSOCKET_GUID = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const HANDSHAKE_HEADERS = new Set(['sec-websocket-accept', 'sec-websocket-extensions']);

export function isClientsOwn({ direction, action }: RecordOf<'message'>): boolean {
  return direction === 'to-upstream' && action !== 'inject' && action !== 'duplicate';
}

export interface Listener {
  /** Recorded `id`s of calls, and the client's own. */
  callIds: Map<string, string>;
  mismatch(kind: string, text: string): void;
  /** The client has sent more. */
  heard(hasClosed: boolean): void;
}

/** The listening end of a replayed WebSocket. It compares each message with the one recorded in its place. */
export class SocketPeer {
  /** How many messages the client has sent. */
  heard = 0;

  constructor(
    private readonly script: Script,
    private readonly request: WireRequest,
    private readonly secrets: Secrets,
    private readonly listener: Listener,
  ) {}

  accept({ status, headers }: ReplyHead, messages: RecordOf<'message'>[]): ReplyHead {
    const key = headerValue(this.request.headers, 'sec-websocket-key') ?? '';
    const accept = createHash('sha1')
      .update(key + WEBSOCKET_GUID)
      .digest('base64');
    const incoming = new WebSocketFramer('client');
    const expected = messages.filter(isClientsOwn);
    const tunnel = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        for (const piece of incoming.split(chunk))
          if (piece.kind === 'message') this.#hear(piece.message.content, expected[this.heard++]);
        this.listener.heard(incoming.sawClose);
        done();
      },
    });
    return {
      status,
      tunnel,
      headers: [...withoutHeaders(headers, HANDSHAKE_HEADERS), 'sec-websocket-accept', accept],
    };
  }

  #hear(content: Content, recorded: RecordOf<'message'> | undefined): void {
    const { script, secrets, listener } = this;
    const { ignored, name } = script.recording;
    const say = (kind: string, cite = ''): void =>
      listener.mismatch(kind, `its message ${this.heard} ${kind.replace('%', cite)}`);
    if (!recorded) return say('is more than was recorded, and gets no answer');
    const cite = `${name}:L${recorded.seq}`;
    // Redacted as the recorded one was, so that a credential makes no difference.
    const scope = secrets.policy.scopeOf(splitTarget(this.request.target).path);
    const is = storeBody(content, undefined, freeTextScope(scope), secrets);
    const was = recorded.native ?? recorded;
    if (is.uninspected || was.uninspected) return say('could not be compared with %', cite);
    const comparison = script.ids.compare(
      fieldsOfBody(textOf(was), ignored),
      fieldsOfBody(textOf(is), ignored),
    );
    const { differences, pairs, callIds } = comparison;
    script.ids.adopt(comparison);
    for (const [from, to] of callIds) listener.callIds.set(from, to);
    if (differences > 0) say('differs from %', cite);
    else if (pairs.size + callIds.size > 0)
      say('differs from % only in IDs, which are mapped', cite);
  }
}
