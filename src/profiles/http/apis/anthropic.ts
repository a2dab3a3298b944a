// Anthropic's messages.
import type { MessageKind } from '../../../model/apis.js';
import { dig, digText, isList } from '../../../model/json.js';
import type { Subject } from '../../../rules/matcher.js';
import { headerValue } from '../../../wire/headers.js';
import type { Api, ApiMessage } from '../api.js';
import { isPostTo, isUpload } from '../request-shape.js';

const PATH = /\/messages(\/count_tokens)?\/?$/;

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

function errorBody(status: number, message: string): unknown {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error');
  return { type: 'error', error: { type, message } };
}

/** By the type of an event, or of the delta or content block that it carries. */
const KINDS = new Map<unknown, MessageKind>([
  ['text_delta', 'text'],
  ['tool_use', 'tool-call'],
  ['input_json_delta', 'tool-call'],
  ['message_stop', 'done'],
  ['error', 'error'],
  ['ping', 'heartbeat'],
]);

function readMessage(event: unknown): ApiMessage {
  const reason = digText(event, 'delta', 'stop_reason');
  if (reason) return { kind: 'finish', facts: { reason } };
  const part = dig(event, 'delta') ?? dig(event, 'content_block') ?? event;
  return { kind: KINDS.get(dig(part, 'type')) };
}

const recognised = { api: 'anthropic', isWrite: false, errorBody, readMessage };

const hasVersion = ({ headers }: Subject): boolean =>
  headerValue(headers, 'anthropic-version') !== undefined;

export const anthropic: Api = {
  traits: {
    id: recognised.api,
    streamError: { event: 'error', data: errorBody(529, 'Overloaded') },
    heartbeat: { event: 'ping', data: { type: 'ping' } },
  },
  // Chat services have a `/messages` too, so the header or the body must agree.
  observe: () => ({
    needsBody: (request) => isPostTo(request, PATH) && !hasVersion(request) && !isUpload(request),
    recognise(request, { json } = {}) {
      if (!isPostTo(request, PATH)) return undefined;
      const isPrompt = digText(json, 'model') !== undefined && isList(dig(json, 'messages'));
      return isPrompt || hasVersion(request) ? recognised : undefined;
    },
  }),
};
