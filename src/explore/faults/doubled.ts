import type { EventFault } from './fault.js';

export const doubled: EventFault = {
  on: 'event',
  name: 'doubled',
  describe: (event) => `${event} comes twice`,
  rule: () => ({ action: 'duplicate' }),
  priority: () => 45,
  impossibleOnIntactConnection: true,
};
