import { z } from 'zod';
import { duration } from '../model/duration.js';
import { defineAction } from './action.js';
import { eventName } from './event-name.js';
import { toPayload } from './rewrite.js';

const heartbeat = duration.refine((ms) => ms >= 1, 'a heartbeat interval is at least 1ms');

/**
 * Holds a message and all heartbeats until it is released, so that the stream looks dead. With
 * `heartbeat`, the stream looks alive instead, but carries nothing else.
 */
export const stall = defineAction(
  'stall',
  {
    heartbeat: heartbeat.optional(),
    data: z.unknown().describe('A message to send as the heartbeat').optional(),
    event: eventName.optional(),
  },
  {
    *check({ heartbeat, data, event }) {
      if (data !== undefined && heartbeat === undefined)
        yield { path: ['data'], message: 'needs heartbeat' };
      if (event !== undefined && data === undefined)
        yield { path: ['event'], message: 'needs data' };
    },
    onMessage: (rule) => ({
      wait: rule.heartbeat === undefined ? 'stall' : 'gate',
      heartbeatMs: rule.heartbeat,
      heartbeatMessage: rule.data === undefined ? undefined : toPayload(rule.data),
      event: rule.event,
      send: [{ kind: 'original' }],
    }),
  },
);
