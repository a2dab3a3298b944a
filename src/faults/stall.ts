import { defineAction } from './action.js';

/** Holds a message and all heartbeats until it is released, so that the stream looks dead. */
export const stall = defineAction(
  'stall',
  {},
  {
    onMessage: () => ({ wait: 'stall', send: [{ kind: 'original' }] }),
  },
);
