import { z } from 'zod';
import { dig } from '../model/json.js';
import { wireText } from '../model/match.js';
import { defineAction } from './action.js';
import { rewriteList } from './rewrite.js';

export const removeItems = defineAction(
  'remove-items',
  { ids: z.array(wireText).min(1) },
  {
    onExchange({ ids }, context) {
      const isNamed = (id: unknown): boolean =>
        (typeof id === 'string' || typeof id === 'number') && ids.includes(String(id));
      return rewriteList(context, (items) => items.filter((item) => !isNamed(dig(item, 'id'))));
    },
  },
);
