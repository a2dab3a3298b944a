import type { Oracle } from './oracle.js';

export const retryStorm: Oracle = {
  name: 'retry-storm',
  severity: 'medium',
  meaning: 'The client floods a failing server with requests.',
  usualFix: 'Limit the number of retries, and wait longer before each one.',
  // A client that retries without end is often stuck as well, and that is the same bug.
  role: 'cause',
  judge({ observation: { requests }, baseline: { stormThreshold } }) {
    if (requests <= stormThreshold) return [];
    return [
      {
        whatHappened: `the client sends ${requests} requests, where the bound is ${stormThreshold}`,
        expect: { atMost: [{ requests: stormThreshold }] },
      },
    ];
  },
};
