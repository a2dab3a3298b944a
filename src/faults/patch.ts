import { mergePatch } from '../model/json.js';
import { jsonObject } from '../model/match.js';
import { CannotApply, defineAction } from './action.js';
import { rewriteJson, toPayload } from './rewrite.js';

export const patch = defineAction(
  'patch',
  { patch: jsonObject },
  {
    onExchange: (rule, context) => rewriteJson(context, (json) => mergePatch(json, rule.patch)),
    onMessage(rule, { json }) {
      if (json === undefined) throw new CannotApply('the message is not JSON');
      return { send: [{ kind: 'changed', payload: toPayload(mergePatch(json, rule.patch)) }] };
    },
  },
);
