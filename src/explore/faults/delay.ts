import type { EventFault } from './fault.js';

const LONGEST_DELAY_MS = 1000;

export const delay: EventFault = {
  on: 'event',
  name: 'delay',
  describe: (event) => `${event} is late`,
  // The delay stays well inside the patience, so that it cannot make a client look stuck.
  rule: (_, { patienceMs }) => ({
    action: 'delay',
    duration: Math.ceil(Math.min(LONGEST_DELAY_MS, patienceMs / 4)),
  }),
  priority: () => 55,
};
