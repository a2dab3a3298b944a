import { z } from 'zod';
import { wireText } from '../model/match.js';
import { defineAction } from './action.js';
import { rewriteList } from './rewrite.js';

export const removeItems = defineAction(
  'remove-items',
  { ids: z.array(wireText).min(1) },
  {
    onExchange({ ids }, context) {
      const unwanted = new Set(ids);
      return rewriteList(context, (own) => !own.some((id) => unwanted.has(id)));
    },
  },
);
