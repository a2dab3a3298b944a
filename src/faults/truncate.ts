import { z } from 'zod';
import { limits } from '../model/limits.js';
import { contentLength } from '../wire/headers.js';
import {
  BreakConnection,
  CannotApply,
  defineAction,
  type ExchangeContext,
  type RealReply,
} from './action.js';
import { replyWithBody } from './rewrite.js';

async function fitsWithin(real: RealReply, bytes: number): Promise<boolean> {
  const length = contentLength(real.head.headers);
  if (length !== undefined) return length <= bytes;
  return (
    !real.isStream && (await real.wholeWithin(Math.min(bytes, limits.bodyBytes))) !== undefined
  );
}

async function* firstBytes(
  { body }: RealReply,
  bytes: number,
  context: ExchangeContext,
): AsyncGenerator<Buffer> {
  let left = bytes;
  for await (const chunk of left > 0 ? body : []) {
    // A stream can outlive the attempt that armed the rule. Its later bytes must pass untouched.
    if (context.isDisarmed()) left = Infinity;
    yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) break;
  }
  if (left <= 0 || !context.isDisarmed()) throw new BreakConnection();
}

/** Sends the first bytes of the real body, and then breaks the connection. */
export const truncate = defineAction(
  'truncate',
  { bytes: z.int().min(0) },
  {
    async onExchange({ bytes }, context) {
      const real = await replyWithBody(context);
      if (await fitsWithin(real, bytes)) throw new CannotApply(`the reply fits in ${bytes} bytes`);
      context.fire();
      // An HTTP/1.0 body can end with a close, so a cut would look complete. HTTP/1.1 chunks reveal
      // it.
      const head = real.head.version === '1.0' ? { ...real.head, version: '1.1' } : real.head;
      return { head, body: firstBytes(real, bytes, context) };
    },
  },
);
