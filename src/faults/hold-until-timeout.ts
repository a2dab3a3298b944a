import { defineAction, EITHER_STAGE } from './action.js';

/** Never answers, so that the client's own timeout must end the request. */
export const holdUntilTimeout = defineAction(
  'hold-until-timeout',
  {},
  {
    stages: EITHER_STAGE,
    onExchange: (_rule, context) => context.hang(),
  },
);
