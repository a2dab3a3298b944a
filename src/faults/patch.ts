import { isForMessages, jsonObject } from '../model/match.js';
import { CannotApply, defineAction } from './action.js';
import { patchText } from '../wire/json-text.js';
import { eventName } from './event-name.js';
import { rewriteJson, toPayload } from './rewrite.js';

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
    onExchange: (rule, context) => rewriteJson(context, (text) => patchText(text, rule.patch)),
    onMessage(rule, { json, text = '' }) {
      if (json === undefined) throw new CannotApply('the message is not JSON');
      const payload = toPayload(patchText(text, rule.patch));
      return { send: [{ kind: 'changed', payload }], event: rule.event };
    },
  },
);
