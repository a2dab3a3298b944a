import { duration } from '../model/duration.js';
import { defineAction } from './action.js';

const heartbeat = duration.refine((ms) => ms >= 1, 'a heartbeat interval is at least 1ms');

/**
 * Holds a message and all heartbeats until it is released, so that the stream looks dead. With
 * `heartbeat`, the stream looks alive instead, but carries nothing else.
 */
export const stall = defineAction(
  'stall',
  { heartbeat: heartbeat.optional() },
  {
    onMessage: (rule) => ({
      wait: rule.heartbeat === undefined ? 'stall' : 'gate',
      heartbeatMs: rule.heartbeat,
      send: [{ kind: 'original' }],
    }),
  },
);
