import { defineAction } from './action.js';
import { ending } from './endings.js';

/** Ends the stream instead of delivering the message. */
export const cut = defineAction(
  'cut',
  { ending: ending.optional() },
  { onMessage: (rule) => ({ send: [], cut: rule.ending ?? 'close' }) },
);
