import { z } from 'zod';
import { wireText } from '../model/match.js';
import { readableByPage } from '../wire/cors.js';
import { endToEnd, headerValue, requiredUpgrade } from '../wire/headers.js';
import { defineAction, EITHER_STAGE } from './action.js';
import { toPayload, withBody } from './rewrite.js';

const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'not a valid header name');
const headerText = wireText.refine(
  (value) => /^[\t -~\xa0-\xff]*$/.test(value),
  'a header value is one line of Latin-1 text',
);

/** Answers with an error: the rule's own body, or one in the format of the upstream's profile. */
export const fail = defineAction(
  'fail',
  {
    status: z.int().min(200).max(599).optional(),
    code: z.int().describe('Answers a JSON-RPC request with an error of this code').optional(),
    message: z.string().describe("The error's message").optional(),
    body: z.unknown().optional(),
    headers: z.record(headerName, headerText).optional(),
  },
  {
    stages: EITHER_STAGE,
    readsRequest: ({ code, body }) => code !== undefined && body === undefined,
    async onExchange(rule, context) {
      const { code, message = `Injected by rule ${rule.id}`, body, headers = {} } = rule;
      context.fire();
      const isRpc = code !== undefined && body === undefined;
      const rpcError = isRpc ? context.rpcErrorBody(code, message) : undefined;
      const status = rule.status ?? (rpcError ? 200 : 503);
      const given = Object.entries(headers).flat();
      const raw = [...endToEnd(given), ...requiredUpgrade(status, given)];
      if (headerValue(raw, 'content-type') === undefined) {
        const type = typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
        raw.push('content-type', type);
      }
      const content =
        body === undefined ? (rpcError ?? context.errorBody({ status, code, message })) : body;
      const head = { status, headers: readableByPage(raw, context.requestHeaders) };
      return withBody(head, toPayload(status === 204 || status === 205 ? '' : content));
    },
  },
);
