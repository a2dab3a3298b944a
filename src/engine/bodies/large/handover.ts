import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { sizeOf } from '../../../wire/content.js';

const STEP_BYTES = 1 << 20;

/** The buffers in a job or its result that can be transferred between threads without copying. */
export function transferables(value: unknown, depth = 3): ArrayBuffer[] {
  if (value instanceof Uint8Array) {
    // A small buffer is a slice of Node's shared pool, and transferring it would take the whole pool.
    const isOwn = value.length > Buffer.poolSize && value.length === value.buffer.byteLength;
    return isOwn ? [value.buffer as ArrayBuffer] : [];
  }
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  return Object.values(value).flatMap((child) => transferables(child, depth - 1));
}

/** Joins chunks into a new buffer, a megabyte at a time so that the event loop keeps running. */
export async function copyOf(chunks: Buffer[]): Promise<Buffer> {
  const whole = Buffer.allocUnsafeSlow(sizeOf(chunks));
  let [done, pausedAt] = [0, 0];
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += STEP_BYTES) {
      done += chunk.copy(whole, done, at, at + STEP_BYTES);
      if (done - pausedAt < STEP_BYTES) continue;
      pausedAt = done;
      await yieldToEventLoop();
    }
  }
  return whole;
}
