import { streamDecoders } from '../../wire/codings.js';
import { framerFor } from '../../wire/framers.js';
import { bodyCoding, contentLength, headerValue, isNdjsonType } from '../../wire/headers.js';
import type { ReplyHead } from '../../wire/http.js';
import { WebSocketFramer } from '../../wire/websocket.js';
import type { Call, Ending } from '../../engine/call.js';
import type { RunContext } from '../../engine/context.js';
import { MessageRecord, type RecordContext } from '../../engine/message-record.js';
import {
  MessageRelay,
  type Pace,
  type RelayContext,
  type RelayEnds,
} from '../../engine/message-relay.js';
import type { EarlyEnding } from '../../faults/endings.js';
import { CodedStream } from './coded-stream.js';

export type StreamContext = RecordContext & RelayContext & RunContext<'attempts'>;

/** What the streams need of their exchange. */
export interface StreamHost {
  readonly run: StreamContext;
  readonly call: Call;
  send(bytes: Buffer): boolean;
  resumeUpstream(): void;
  finish(ending: Ending): void;
  /** A rule ends the stream. */
  cut(ending: EarlyEnding): void;
}

/** A reply that stays open, as its exchange sees it: a `MessageRelay`, or a `CodedStream` around one. */
export interface ReplyStream {
  readonly hasRoom: boolean;
  push(chunk: Buffer): boolean;
  pace(pace: Pace): void;
  drained?(): void;
  end(onEnd: () => void): void;
  breakOff(onRead: () => void): void;
  close(): void;
}

function codingOf({ tunnel, headers }: ReplyHead): string {
  return (!tunnel && bodyCoding(headers)?.trim().toLowerCase()) || 'identity';
}

/** Why a stream cannot be split into messages, or undefined if it can. */
export function unframed(head: ReplyHead): string | undefined {
  const { tunnel, headers } = head;
  if (tunnel) {
    const isWebSocket = headerValue(headers, 'upgrade')?.toLowerCase() === 'websocket';
    return isWebSocket ? undefined : 'an upgrade to a protocol other than WebSocket';
  }
  const coding = codingOf(head);
  const isRead = coding === 'identity' || streamDecoders.has(coding);
  return isRead ? undefined : 'a stream compressed with other than one of gzip, deflate and br';
}

export function relayToClient(host: StreamHost, head: ReplyHead): ReplyStream {
  const { run, call } = host;
  const hasLength = !head.tunnel && contentLength(head.headers) !== undefined;
  // NDJSON lines are the route's own JSON, so they hold secrets in the same fields as its bodies.
  const isFreeText = !isNdjsonType(headerValue(head.headers, 'content-type'));
  const record = new MessageRecord(run, call, 'to-client', isFreeText);
  const framer = head.tunnel
    ? new WebSocketFramer('server', (close) => {
        call.close = { ...close, first: call.close?.first ?? 'upstream' };
      })
    : framerFor(head);
  const relay = (ends: RelayEnds): MessageRelay => new MessageRelay(run, framer, record, ends);
  const ends: RelayEnds = {
    write: (bytes) => host.send(bytes),
    resumeSender: () => host.resumeUpstream(),
    cut: (ending) => host.cut(ending),
    unalterable: () => (hasLength ? 'the stream has a Content-Length' : undefined),
  };
  const decoder = streamDecoders.get(codingOf(head))?.();
  if (!decoder) return relay(ends);
  const unreadable = (reason: string, wasAltered: boolean): void => {
    call.uninspected = `a compressed stream that could not be read on: ${reason}`;
    const error = { code: 'UNREADABLE', message: call.uninspected };
    if (wasAltered) host.finish({ outcome: 'upstream-error', error });
  };
  const isWatched = (): boolean => !hasLength && record.isWatched;
  const stopWatching = run.gaps.watch(() =>
    call.uninspected
      ? { about: 'messages', line: call.request.seq, reason: call.uninspected }
      : undefined,
  );
  return new CodedStream(decoder, { ...ends, isWatched, unreadable, closed: stopWatching }, relay);
}
