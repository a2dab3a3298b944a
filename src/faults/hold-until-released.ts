import { defineAction, EITHER_STAGE } from './action.js';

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
