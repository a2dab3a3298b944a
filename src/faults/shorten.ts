/** Ways to send only the start of a body, for `truncate`. */
import { streamDecoders, type StreamDecoder } from '../wire/codings.js';
import { bodyCoding, headersForBody, headerValue } from '../wire/headers.js';
import { closeFrame, NORMAL_CLOSURE, WebSocketFramer } from '../wire/websocket.js';
import { CannotApply, type RealReply, type Reply } from './action.js';

/** The first bytes of a body, or all of it if `isDisarmed` turns true first. Returns whether it was cut. */
export async function* firstBytes(
  body: Reply['body'],
  bytes: number,
  isDisarmed: () => boolean,
): AsyncGenerator<Buffer, boolean> {
  let left = bytes;
  for await (const chunk of left > 0 ? body : []) {
    // A stream can outlive the attempt that armed the rule. Its later bytes must pass untouched.
    if (isDisarmed()) left = Infinity;
    yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) return true;
  }
  return left <= 0 || !isDisarmed();
}

async function* decoded(body: Reply['body'], decoder: StreamDecoder): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of body) yield (await decoder.decode(chunk)).plain;
  } finally {
    decoder.close();
  }
}

/** A Close frame cannot interrupt a message, so only the messages that fit whole are sent. */
async function* firstMessages(
  body: Reply['body'],
  bytes: number,
  isDisarmed: () => boolean,
): AsyncGenerator<Buffer> {
  const framer = new WebSocketFramer('server');
  const parts: Buffer[] = [];
  let left = bytes;
  for await (const chunk of body) {
    if (isDisarmed()) left = Infinity;
    for (const piece of framer.split(chunk)) {
      left -= piece.bytes.length;
      if (left < 0) {
        yield closeFrame(NORMAL_CLOSURE) as Buffer;
        return;
      }
      parts.push(piece.bytes);
      const isUnfinished = piece.kind === 'part' || (piece.kind === 'ping' && parts.length > 1);
      if (!isUnfinished) yield* parts.splice(0);
    }
  }
}

/** A stream that ends properly after `bytes`. A compressed one is decompressed first. */
export function shortenedStream(
  { head, body }: RealReply,
  bytes: number,
  isDisarmed: () => boolean,
): Reply {
  if (head.tunnel) {
    if (headerValue(head.headers, 'upgrade')?.toLowerCase() !== 'websocket')
      throw new CannotApply('only a WebSocket upgrade can be ended cleanly');
    return { head, body: firstMessages(body, bytes, isDisarmed) };
  }
  const coding = bodyCoding(head.headers)?.trim().toLowerCase() ?? 'identity';
  const decoder = streamDecoders.get(coding)?.();
  if (!decoder && coding !== 'identity')
    throw new CannotApply('the stream is not compressed with gzip, deflate or br');
  return {
    head: { ...head, headers: headersForBody(head.headers, undefined) },
    body: firstBytes(decoder ? decoded(body, decoder) : body, bytes, isDisarmed),
  };
}
