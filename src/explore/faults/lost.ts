import type { EventFault } from './fault.js';

export const lost: EventFault = {
  on: 'event',
  name: 'lost',
  describe: (event) => `${event} is lost`,
  rule: () => ({ action: 'drop' }),
  priority: () => 25,
  impossibleOnIntactConnection: true,
};
