import { BreakConnection, defineAction, EITHER_STAGE } from './action.js';

/** Resets the client's connection instead of answering. */
export const reset = defineAction(
  'reset',
  {},
  {
    stages: EITHER_STAGE,
    async onExchange(_rule, context) {
      context.fire();
      throw new BreakConnection();
    },
  },
);
