import { defineAction } from './action.js';
import { filterMessage, filterReply } from './lists.js';

/** Removes every item from a JSON list. */
export const emptyList = defineAction(
  'empty-list',
  {},
  {
    onExchange: (_rule, context) => filterReply(context, () => false),
    onMessage: (_rule, message) => filterMessage(message, () => false),
  },
);
