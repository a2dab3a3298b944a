import { defineAction } from './action.js';

/** Delivers a message twice. */
export const duplicate = defineAction(
  'duplicate',
  {},
  {
    onMessage: () => ({ send: [{ kind: 'original' }, { kind: 'copy' }] }),
  },
);
