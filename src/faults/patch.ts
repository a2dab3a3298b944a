import { jsonObject } from '../model/match.js';
import { CannotApply, defineAction } from './action.js';
import { patchText } from '../wire/json-text.js';
import { rewriteJson, toPayload } from './rewrite.js';

/** Applies a JSON Merge Patch to a reply or a message. */
export const patch = defineAction(
  'patch',
  { patch: jsonObject },
  {
    onExchange: (rule, context) => rewriteJson(context, (text) => patchText(text, rule.patch)),
    onMessage(rule, { json, text = '' }) {
      if (json === undefined) throw new CannotApply('the message is not JSON');
      return { send: [{ kind: 'changed', payload: toPayload(patchText(text, rule.patch)) }] };
    },
  },
);
