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
    code: z.int().describe('Of a JSON-RPC error on stdio').optional(),
    message: z.string().describe("The error's message").optional(),
    body: z.unknown().optional(),
    headers: z.record(headerName, headerText).optional(),
  },
  {
    stages: EITHER_STAGE,
    async onExchange(
      { id, status = 503, code, message = `Injected by rule ${id}`, body, headers = {} },
      context,
    ) {
      context.fire();
      const given = Object.entries(headers).flat();
      const raw = [...endToEnd(given), ...requiredUpgrade(status, given)];
      if (headerValue(raw, 'content-type') === undefined) {
        const type = typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
        raw.push('content-type', type);
      }
      const content = body === undefined ? context.errorBody({ status, code, message }) : body;
      const head = { status, headers: readableByPage(raw, context.requestHeaders) };
      return withBody(head, toPayload(status === 204 || status === 205 ? '' : content));
    },
  },
);
