import type { ArmedRule } from './attempts/armed-rule.js';
import type { RecordOf } from '../model/records.js';
import type { RunContext } from './context.js';

export type WaitContext = RunContext<'journal' | 'holds'>;

/** A timer delay that lasts at least `ms`. Node's timers can fire a fraction of a millisecond early. */
export const atLeast = (ms: number): number => Math.max(0, Math.ceil(ms) + 1);

/**
 * Waits for `ms`, or until it is released if `ms` is undefined. Disarming the rule ends either kind of
 * wait. Returns a function that cancels the wait without calling `onEnd`.
 */
export function startWait(
  run: WaitContext,
  held: { fault: RecordOf<'fault'>; armed: ArmedRule },
  ms: number | undefined,
  onEnd: () => void,
): () => void {
  if (ms === undefined) return run.holds.add({ ...held, isReleasable: true, onEnd });
  const timer = setTimeout(() => {
    forget();
    onEnd();
  }, atLeast(ms));
  const forget = run.holds.add({
    ...held,
    isReleasable: false,
    onEnd(by) {
      clearTimeout(timer);
      run.holds.recordRelease(held.fault, by);
      onEnd();
    },
  });
  return () => {
    clearTimeout(timer);
    forget();
  };
}
