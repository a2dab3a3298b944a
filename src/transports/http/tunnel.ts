import type { Readable, Writable } from 'node:stream';
import type { Ending } from '../../engine/call.js';
import { MessageRecord } from '../../engine/message-record.js';
import { MessageRelay } from '../../engine/message-relay.js';
import {
  closeFrame,
  NO_CLOSE_FRAME,
  NORMAL_CLOSURE,
  WebSocketFramer,
} from '../../wire/websocket.js';
import { CLIENT_ABORT, type ClientSide } from './client-side.js';
import type { StreamHost } from './streams.js';

/**
 * Carries an upgraded connection from the client to the upstream, and handles a half-close by either
 * side.
 */
export class Tunnel {
  /** Undefined if the protocol is not WebSocket. The bytes are then piped through unread. */
  readonly #messages: MessageRelay | undefined;
  /** How many bytes the client had been sent when it stopped sending without a Close frame. */
  #sentBeforeEnd: number | undefined;

  constructor(
    private readonly host: StreamHost,
    private readonly client: ClientSide,
    incoming: Readable,
    private readonly upstream: Writable,
  ) {
    if (host.call.uninspected === undefined) this.#messages = this.#relay(incoming);
    else incoming.pipe(upstream);
  }

  /**
   * Called when the upstream has finished sending. Returns true if the exchange stays open for the
   * client to send more.
   */
  outlivesReply(): boolean {
    const { host, client, upstream } = this;
    if (this.#messages || !upstream.writable) return false;
    client.onGone = () => {
      if (!client.socket.readableEnded) host.finish(CLIENT_ABORT);
    };
    upstream.once('close', () => host.finish({ outcome: 'complete' }));
    client.socket.end();
    return true;
  }

  /**
   * Returns the ending to record. If the client stopped first, it aborted, whatever the upstream did
   * next.
   */
  close(ending: Ending): Ending {
    const { run, call } = this.host;
    this.#messages?.close();
    if (this.#sentBeforeEnd === undefined) return ending;
    if (call.replyTap?.bytes !== this.#sentBeforeEnd) {
      const reason = 'a WebSocket had messages for a client that may have left';
      for (const attempt of run.attempts.open.keys())
        run.gaps.raise(attempt, { about: 'messages', line: call.request.seq, reason });
    }
    const isUpstreams = ending.outcome === 'complete' || ending.outcome === 'upstream-error';
    return isUpstreams ? { ...ending, ...CLIENT_ABORT } : ending;
  }

  /** Tells both sides that the WebSocket has ended normally. */
  sendCloseFrames(toClient: MessageRelay): void {
    toClient.reserve()(closeFrame(NORMAL_CLOSURE) as Buffer);
    this.#messages?.reserve()(closeFrame(NORMAL_CLOSURE, 'client') as Buffer);
    toClient.flush();
    this.#messages?.flush();
    this.host.call.close = { ...NORMAL_CLOSURE, first: 'upstream' };
  }

  #relay(incoming: Readable): MessageRelay {
    const { host, upstream } = this;
    const { run, call } = host;
    const framer = new WebSocketFramer('client', () => {
      call.close ??= { code: NO_CLOSE_FRAME, first: 'client' };
    });
    const messages = new MessageRelay(run, framer, new MessageRecord(run, call, 'to-upstream'), {
      cut: (ending) => host.cut(ending),
      write: (bytes) => !upstream.writable || upstream.write(bytes),
      resumeSender: () => incoming.resume(),
    });
    upstream.on('drain', () => messages.hasRoom && incoming.resume());
    incoming.on('data', (chunk: Buffer) => messages.push(chunk) || incoming.pause());
    incoming.on('end', () => {
      if (framer.sawClose) messages.end(() => upstream.end());
      else this.#clientEnded();
    });
    return messages;
  }

  /** The client may still be reading, so pass its half-close on and let the upstream end the exchange. */
  #clientEnded(): void {
    const { host, upstream } = this;
    const { call } = host;
    // A fault or a replay may never write again, so we might never find out. Assume that the client has
    // left.
    if (call.tag || call.lastMessageFault || call.endpoint.upstream.isReplay)
      return host.finish(CLIENT_ABORT);
    this.#sentBeforeEnd = call.replyTap?.bytes;
    call.close ??= { code: NO_CLOSE_FRAME, first: 'client' };
    this.#messages?.end(() => upstream.end());
  }
}
