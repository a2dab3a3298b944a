import { z } from 'zod';
import { defineAction } from './action.js';
import { toPayload } from './rewrite.js';

const data = z.unknown().refine((value): boolean => value !== undefined, 'is required');

export const inject = defineAction(
  'inject',
  { data },
  {
    onMessage: (rule) => ({
      send: [{ kind: 'original' }, { kind: 'new', payload: toPayload(rule.data) }],
    }),
  },
);
