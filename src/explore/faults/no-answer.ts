import type { StepFault } from './fault.js';

export const noAnswer: StepFault = {
  on: 'step',
  name: 'no-answer',
  describe: (request) => `${request} gets no answer`,
  // An HTTP request with side effects reaches the upstream first, so that a retry repeats them.
  rule: ({ target }) => ({
    action: 'hold-until-timeout',
    ...(target.hasSideEffects && !target.isStdio && { stage: 'response' }),
  }),
  priority: ({ target }) => (target.hasSideEffects ? 10 : 20),
  alsoOnLaterRequests: true,
  alsoOnRetry: true,
};
