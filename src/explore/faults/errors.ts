import type { StepFault } from './fault.js';

export const errors: StepFault = {
  on: 'step',
  name: 'errors',
  describe: (request) => `${request} keeps getting errors`,
  // The errors stop eventually, so that a client that retries without end cannot fill the capture.
  rule: (_, { stormThreshold }) => ({ action: 'fail', status: 503, times: 2 * stormThreshold }),
  priority: () => 30,
  alsoOnLaterRequests: true,
};
