import { z } from 'zod';
import { defineAction } from './action.js';
import { toPayload } from './rewrite.js';

const data = z.unknown().refine((value): boolean => value !== undefined, 'is required');

/** Sends an extra message after the one that matched. */
export const inject = defineAction(
  'inject',
  { data },
  {
    onMessage: (rule) => ({
      send: [{ kind: 'original' }, { kind: 'new', payload: toPayload(rule.data) }],
    }),
  },
);
