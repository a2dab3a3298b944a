import type { Readable, Writable } from 'node:stream';
import type { Direction } from '../../model/match.js';
import type { Framer } from '../../wire/framing.js';
import { contentLength, headerValue } from '../../wire/headers.js';
import type { FaultTag, ReplyHead } from '../../wire/http.js';
import { SseFramer } from '../../wire/sse.js';
import { WebSocketFramer } from '../../wire/websocket.js';
import type { Call, Ending } from '../../engine/call.js';
import { MessageRecord } from '../../engine/message-record.js';
import { MessageRelay, type RelayEnds } from '../../engine/message-relay.js';
import type { Run } from '../../engine/run.js';

/** What the streams need of their exchange. */
export interface StreamHost {
  readonly run: Run;
  readonly call: Call;
  pacedBy: FaultTag | undefined;
  send(bytes: Buffer): boolean;
  resumeUpstream(): void;
  finish(ending: Ending): void;
}

/** Why a stream's messages cannot be told apart, if that is so. */
export function unframed({ tunnel, headers }: ReplyHead): string | undefined {
  if (tunnel) {
    const isWebSocket = headerValue(headers, 'upgrade')?.toLowerCase() === 'websocket';
    return isWebSocket ? undefined : 'an upgrade to a protocol other than WebSocket';
  }
  const coding = headerValue(headers, 'content-encoding') ?? 'identity';
  return coding.toLowerCase() === 'identity' ? undefined : 'a compressed event stream';
}

function relay(
  host: StreamHost,
  direction: Direction,
  framer: Framer,
  ends: Omit<RelayEnds, 'cut'>,
): MessageRelay {
  const record = new MessageRecord(host.run, host.call, direction);
  const cut = (): void => host.finish({ outcome: 'reset' });
  return new MessageRelay(host.run, framer, record, { ...ends, cut });
}

export function relayToClient(host: StreamHost, head: ReplyHead): MessageRelay {
  const hasLength = !head.tunnel && contentLength(head.headers) !== undefined;
  return relay(host, 'to-client', head.tunnel ? new WebSocketFramer('server') : new SseFramer(), {
    write: (bytes) => host.send(bytes),
    resumeSender: () => host.resumeUpstream(),
    unalterable: hasLength ? 'the stream has a Content-Length' : undefined,
    pacedBy: host.pacedBy,
  });
}

export function relayToUpstream(
  host: StreamHost,
  client: Readable,
  tunnel: Writable,
): MessageRelay {
  const framer = new WebSocketFramer('client');
  const messages = relay(host, 'to-upstream', framer, {
    write: (bytes) => !tunnel.writable || tunnel.write(bytes),
    resumeSender: () => client.resume(),
  });
  tunnel.on('drain', () => messages.hasRoom && client.resume());
  client.on('data', (chunk: Buffer) => messages.push(chunk) || client.pause());
  client.on('end', () => {
    if (framer.sawClose) messages.end(() => tunnel.end());
    else host.finish({ outcome: 'client-abort' });
  });
  return messages;
}
