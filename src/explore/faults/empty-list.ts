import type { StepFault } from './fault.js';

export const emptyList: StepFault = {
  on: 'step',
  name: 'empty-list',
  describe: (request) => `${request} gets an empty list`,
  appliesTo: ({ target, hasJsonReply }) => hasJsonReply === true && !target.hasSideEffects,
  rule: () => ({ action: 'empty-list' }),
  priority: () => 100,
  looksLikeValidReply: true,
};
