import type { Framer } from './framing.js';
import { headerValue, isNdjsonType } from './headers.js';
import type { ReplyHead } from './http.js';
import { LineFramer } from './lines.js';
import { SseFramer } from './sse.js';
import { WebSocketFramer } from './websocket.js';

/** Chooses the framer for a streaming reply, from its status and content type. */
export function framerFor({ status, headers }: ReplyHead): Framer {
  if (status === 101) return new WebSocketFramer('server');
  return isNdjsonType(headerValue(headers, 'content-type')) ? new LineFramer() : new SseFramer();
}
