import { z } from 'zod';
import { wireText } from '../model/match.js';
import { defineAction } from './action.js';
import { rewriteJson, rewriteMessage } from './rewrite.js';

/** Removes the items with these IDs from a JSON list. */
export const removeItems = defineAction(
  'remove-items',
  { ids: z.array(wireText).min(1) },
  {
    onExchange: ({ ids }, context) => rewriteJson(context, { remove: ids }),
    onMessage: ({ ids }, message) => rewriteMessage(message, { remove: ids }),
  },
);
