import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** The young heap doubles, so this stops it at 4 MB. */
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
 * Trades a little speed for memory, in the command's own process only.
 *
 * Left alone under load, V8 lets its old heap reach four times what is live, and grows the young one
 * until it takes 32 MB. Held at its first size, the young one is collected many times as often, with a
 * batch of events still alive in it. Its limit cannot be set once Node runs, but its growth can be stopped.
 */
export function keepFootprintSmall(): void {
  setFlagsFromString('--heap-growing-percent=15');
  // Loading alone would grow it too far before the first check.
  let grows = allowGrowth(false);
  setInterval(() => {
    // V8 shrinks it again in a quiet spell.
    const isSmall = youngCapacity() < ENOUGH_YOUNG_BYTES;
    if (isSmall !== grows) grows = allowGrowth(isSmall);
  }, CHECK_MS).unref();
}
