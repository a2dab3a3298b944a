import { defineAction, EITHER_STAGE } from './action.js';

export const holdUntilTimeout = defineAction(
  'hold-until-timeout',
  {},
  {
    stages: EITHER_STAGE,
    onExchange: (_rule, context) => context.hang(),
  },
);
