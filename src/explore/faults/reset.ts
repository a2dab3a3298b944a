import type { StepFault } from './fault.js';

export const reset: StepFault = {
  on: 'step',
  name: 'reset',
  describe: (request) => `${request} is reset`,
  rule: () => ({ action: 'reset' }),
  priority: () => 60,
};
