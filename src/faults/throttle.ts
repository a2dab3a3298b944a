import { z } from 'zod';
import { defineAction, type Reply } from './action.js';
import { replyWithBody } from './rewrite.js';

const SLICE_MS = 20;

async function* paced(
  body: Reply['body'],
  bytesPerSecond: number,
  sleep: (ms: number) => Promise<boolean>,
): AsyncGenerator<Buffer> {
  const sliceBytes = Math.max(1, Math.floor((bytesPerSecond * SLICE_MS) / 1000));
  let due = performance.now();
  for await (const chunk of body) {
    // Make up for a late timer, but do not send a burst after the upstream has been idle.
    if (performance.now() - due > SLICE_MS) due = performance.now();
    for (let at = 0; at < chunk.length; at += sliceBytes) {
      const slice = chunk.subarray(at, at + sliceBytes);
      due += (slice.length / bytesPerSecond) * 1000;
      const isSlowed = await sleep(due - performance.now());
      yield isSlowed ? slice : chunk.subarray(at);
      if (!isSlowed) break;
    }
  }
}

/** Sends the real reply, or the request's body, at a limited rate. */
export const throttle = defineAction(
  'throttle',
  { bytesPerSecond: z.number().min(1) },
  {
    stages: ['response', 'request'],
    async onExchange({ bytesPerSecond, stage }, context) {
      if (stage === 'request') {
        context.changeUpload((body) => paced(body, bytesPerSecond, context.slow()));
        return context.real();
      }
      const real = await replyWithBody(context);
      return { head: real.head, body: paced(real.body, bytesPerSecond, context.slow()) };
    },
  },
);
