import { executionAsyncResource } from 'node:async_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** V8 grows its young generation by doubling it, so this threshold stops it at 4 MB. */
const ENOUGH_YOUNG_BYTES = 3e6;
const CHECK_MS = 100;

function youngCapacity(): number {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  return young ? young.space_used_size + young.space_available_size : 0;
}

function allowGrowth(isAllowed: boolean): boolean {
  setFlagsFromString(`--semi-space-growth-factor=${isAllowed ? 2 : 1}`);
  return isAllowed;
}

/**
 * Trades a little speed for less than half the memory: under load, the proxy peaked at 98 MB with this
 * and at 231 MB without it (see docs/benchmark.md). The library leaves its caller's heap alone.
 *
 * By default V8 lets the old generation reach four times the live data, and the young generation 32 MB.
 * The young generation's maximum cannot be set once Node is running, so we watch its size and switch
 * growth off at 4 MB. Keeping it at its initial size would make collections far too frequent.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=15');
  // Start with growth off, or loading the modules would pass the threshold before the first check.
  let grows = allowGrowth(false);
  setInterval(() => {
    // V8 shrinks the young generation when idle, so growth may have to be switched on again.
    const isSmall = youngCapacity() < ENOUGH_YOUNG_BYTES;
    if (isSmall !== grows) grows = allowGrowth(isSmall);
  }, CHECK_MS).unref();
}

const keptAlive: object[] = [];

/**
 * Node makes a small object for each `process.nextTick`. If a garbage collection finds none alive, as
 * it can in an idle proxy, V8 forgets their shape and makes them slowly from then on. That took up to
 * 4% of the CPU time under load, and keeping one of them prevents it.
 */
export function keepNextTickFast(): void {
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}
