import type { EventFault } from './fault.js';

export const cut: EventFault = {
  on: 'event',
  name: 'cut',
  describe: (event) => `the stream is cut at ${event}`,
  rule: () => ({ action: 'cut' }),
  // An event that repeats probably carries content, so a cut there leaves a partial result.
  priority: ({ count }) => (count > 1 ? 14 : 15),
};
