import { isForMessages, jsonObject } from '../model/match.js';
import { defineAction } from './action.js';
import { eventName } from './event-name.js';
import { rewriteJson, rewriteMessage } from './rewrite.js';

/** Applies a JSON Merge Patch to a reply or a message. */
export const patch = defineAction(
  'patch',
  { patch: jsonObject, event: eventName.optional() },
  {
    *check({ event, match }) {
      if (event !== undefined && !isForMessages(match))
        yield {
          path: ['event'],
          message: 'names a message, so it needs match.message or match.event',
        };
    },
    onExchange: (rule, context) => rewriteJson(context, { patch: rule.patch }),
    onMessage: (rule, message) => ({
      ...rewriteMessage(message, { patch: rule.patch }),
      event: rule.event,
    }),
  },
);
