import { defineAction } from './action.js';
import { rewriteList } from './rewrite.js';

/** Removes every item from a JSON list. */
export const emptyList = defineAction(
  'empty-list',
  {},
  {
    onExchange: (_rule, context) => rewriteList(context, () => false),
  },
);
