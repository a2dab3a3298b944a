import { defineAction } from './action.js';

export const stall = defineAction(
  'stall',
  {},
  {
    onMessage: () => ({ wait: 'stall', send: [{ kind: 'original' }] }),
  },
);
