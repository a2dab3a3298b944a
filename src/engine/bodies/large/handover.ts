import { setImmediate as nextTurn } from 'node:timers/promises';
import { sizeOf } from '../../../wire/content.js';

const STEP_BYTES = 1 << 20;

/** The memory in a job or its result that can change threads without a copy. */
export function transferables(value: unknown, depth = 3): ArrayBuffer[] {
  if (value instanceof Uint8Array) {
    // A small buffer is a view of a pool that others share.
    const isOwn = value.length > Buffer.poolSize && value.length === value.buffer.byteLength;
    return isOwn ? [value.buffer as ArrayBuffer] : [];
  }
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  return Object.values(value).flatMap((child) => transferables(child, depth - 1));
}

/** A copy to hand over, made a little in each turn of the event loop. */
export async function copyOf(chunks: Buffer[]): Promise<Buffer> {
  const whole = Buffer.allocUnsafeSlow(sizeOf(chunks));
  let [done, pausedAt] = [0, 0];
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += STEP_BYTES) {
      done += chunk.copy(whole, done, at, at + STEP_BYTES);
      if (done - pausedAt < STEP_BYTES) continue;
      pausedAt = done;
      await nextTurn();
    }
  }
  return whole;
}
