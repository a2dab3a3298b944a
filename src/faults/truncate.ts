import { z } from 'zod';
import { limits } from '../model/limits.js';
import { bodyCoding, contentLength, headersForBody } from '../wire/headers.js';
import {
  BreakConnection,
  CannotApply,
  defineAction,
  type ExchangeContext,
  type RealReply,
  type Reply,
} from './action.js';
import { ending as earlyEnding } from './endings.js';
import { hasEnd, replyWithBody, withBody } from './rewrite.js';
import { firstBytes, shortenedStream } from './shorten.js';

/** How much of the body to keep. A rule gives exactly one of the two. */
interface Amount {
  bytes?: number;
  fraction?: number;
}

function keptOf(length: number, { bytes, fraction = 0 }: Amount): number {
  const kept = bytes ?? Math.floor(length * fraction);
  if (kept >= length) throw new CannotApply(`the reply fits in ${kept} bytes`);
  return kept;
}

/** How many bytes to send. It reads ahead in a body with no length, to learn whether that fits. */
async function bytesToKeep(real: RealReply, amount: Amount): Promise<number> {
  const { bytes } = amount;
  const length = contentLength(real.head.headers);
  if (length !== undefined) return keptOf(length, amount);
  const mayReadAhead = bytes === undefined ? await hasEnd(real) : !real.isStream;
  const most = Math.min(bytes ?? Infinity, limits.bodyBytes);
  const whole = mayReadAhead ? await real.wholeWithin(most) : undefined;
  if (whole) return keptOf(whole.length, amount);
  if (bytes === undefined) throw new CannotApply('the reply has no length to take a fraction of');
  return bytes;
}

async function endedCleanly(
  real: RealReply,
  amount: Amount,
  context: ExchangeContext,
): Promise<Reply> {
  const { head, body } = real;
  if (!real.isStream && bodyCoding(head.headers) !== undefined) {
    const { bytes: plain, uninspected } = await real.content();
    if (!plain) throw new CannotApply(`the reply is ${uninspected}`);
    return withBody(head, plain.subarray(0, keptOf(plain.length, amount)));
  }
  const bytes = await bytesToKeep(real, amount);
  if (real.isStream) return shortenedStream(real, bytes, () => context.isDisarmed());
  return {
    head: { ...head, headers: headersForBody(head.headers, bytes) },
    body: firstBytes(body, bytes, () => false),
  };
}

async function* brokenOff(
  { body }: RealReply,
  bytes: number,
  ending: 'close' | 'reset' | 'stall',
  context: ExchangeContext,
): AsyncGenerator<Buffer> {
  const wasCut = yield* firstBytes(body, bytes, () => context.isDisarmed());
  if (!wasCut) return;
  if (ending === 'stall' && !context.isDisarmed()) await context.hang();
  throw new BreakConnection(ending === 'reset' ? 'reset' : 'close');
}

/** Sends the first part of the real body, and then ends the reply as `ending` says. */
export const truncate = defineAction(
  'truncate',
  {
    bytes: z.int().min(0).optional(),
    fraction: z
      .number()
      .min(0)
      .lt(1)
      .describe('In place of bytes: 0.5 is half the body')
      .optional(),
    ending: z
      .enum([...earlyEnding.options, 'stall'])
      .describe(`${earlyEnding.description}; or send nothing more`)
      .optional(),
  },
  {
    *check({ bytes, fraction }) {
      if ((bytes === undefined) === (fraction === undefined))
        yield { path: ['bytes'], message: 'truncate needs either bytes or fraction' };
    },
    async onExchange({ ending = 'close', ...amount }, context) {
      if (ending !== 'close') context.requireHttp(`ending: ${ending}`);
      const real = await replyWithBody(context);
      if (ending === 'clean') {
        const reply = await endedCleanly(real, amount, context);
        context.fire(ending);
        return reply;
      }
      const bytes = await bytesToKeep(real, amount);
      context.fire(ending === 'close' ? undefined : ending);
      // An HTTP/1.0 body can end with a close, so a cut would look complete. HTTP/1.1 chunks reveal
      // it.
      const head = real.head.version === '1.0' ? { ...real.head, version: '1.1' } : real.head;
      return { head, body: brokenOff(real, bytes, ending, context) };
    },
  },
);
