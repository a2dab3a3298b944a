import { defineAction } from './action.js';

export const duplicate = defineAction(
  'duplicate',
  {},
  {
    onMessage: () => ({ send: [{ kind: 'original' }, { kind: 'copy' }] }),
  },
);
