import { z } from 'zod';
import { defineAction } from './action.js';
import { ending } from './endings.js';
import { eventName } from './event-name.js';
import { toPayload } from './rewrite.js';

const data = z.unknown().refine((value): boolean => value !== undefined, 'is required');

/** Sends an extra message after the one that matched, and then ends the stream if `ending` is set. */
export const inject = defineAction(
  'inject',
  { data, event: eventName.optional(), ending: ending.optional() },
  {
    onMessage: (rule) => ({
      send: [{ kind: 'original' }, { kind: 'new', payload: toPayload(rule.data) }],
      event: rule.event,
      cut: rule.ending,
    }),
  },
);
