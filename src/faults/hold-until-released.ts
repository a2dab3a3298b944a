import { defineAction, EITHER_STAGE } from './action.js';

/** Holds a request, reply or message until it is released through the control API. */
export const holdUntilReleased = defineAction(
  'hold-until-released',
  {},
  {
    stages: EITHER_STAGE,
    canBeOvertaken: true,
    async onExchange(_rule, context) {
      await context.gate();
      return context.real();
    },
    onMessage: () => ({ wait: 'gate', send: [{ kind: 'original' }] }),
  },
);
