import { duration } from '../model/duration.js';
import { defineAction, EITHER_STAGE } from './action.js';

/** Jitter is only ever added, so the wait is never shorter than `duration`. */
function waitMs(rule: { duration: number; jitter?: number }, chance: number): number {
  return rule.duration + (rule.jitter ?? 0) * chance;
}

/** Delivers the real reply or message late. */
export const delay = defineAction(
  'delay',
  { duration, jitter: duration.optional() },
  {
    stages: EITHER_STAGE,
    canBeOvertaken: true,
    async onExchange(rule, context) {
      await context.delay(waitMs(rule, context.chance));
      return context.real();
    },
    onMessage: (rule, _message, chance) => ({
      wait: waitMs(rule, chance),
      send: [{ kind: 'original' }],
    }),
  },
);
