import type { StepFault } from './fault.js';

export const lostReply: StepFault = {
  on: 'step',
  name: 'lost-reply',
  describe: (request) => `${request} loses its reply after the upstream has acted`,
  // For a read, losing the reply is no different from a reset.
  appliesTo: ({ target }) => target.hasSideEffects,
  // On stdio a reset would end the agent, so the reply is withheld instead.
  rule: ({ target }) => ({
    action: target.isStdio ? 'hold-until-timeout' : 'reset',
    stage: 'response',
  }),
  priority: ({ target }) => (target.isWrite ? 0 : 50),
  alsoOnLaterRequests: true,
  alsoOnRetry: true,
};
