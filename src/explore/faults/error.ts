import type { StepFault } from './fault.js';

export const error: StepFault = {
  on: 'step',
  name: 'error',
  describe: (request) => `${request} gets an error`,
  rule: () => ({ action: 'fail', status: 500 }),
  priority: () => 40,
  alsoOnLaterRequests: true,
  provokesRetry: true,
};
