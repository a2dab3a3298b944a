import { defineAction } from './action.js';
import { rewriteJson, rewriteMessage } from './rewrite.js';

/** Removes every item from a JSON list. */
export const emptyList = defineAction(
  'empty-list',
  {},
  {
    onExchange: (_rule, context) => rewriteJson(context, { remove: 'all' }),
    onMessage: (_rule, message) => rewriteMessage(message, { remove: 'all' }),
  },
);
