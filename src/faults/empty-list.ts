import { defineAction } from './action.js';
import { rewriteList } from './rewrite.js';

export const emptyList = defineAction(
  'empty-list',
  {},
  {
    onExchange: (_rule, context) => rewriteList(context, () => false),
  },
);
