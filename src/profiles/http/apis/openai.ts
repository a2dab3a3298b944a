// OpenAI's chat completions, responses and embeddings, which many other services also offer.
import type { MessageKind } from '../../../model/apis.js';
import { dig, digList, digText, isObject } from '../../../model/json.js';
import type { Subject } from '../../../rules/matcher.js';
import type { Api, ApiMessage, Recognised } from '../api.js';
import { isPostTo, isUpload } from '../request-shape.js';

const STREAM_ERROR = 'The server had an error while it was writing this reply.';

const ERRORS: Record<number, { type: string; code: string }> = {
  401: { type: 'invalid_request_error', code: 'invalid_api_key' },
  404: { type: 'invalid_request_error', code: 'model_not_found' },
  429: { type: 'requests', code: 'rate_limit_exceeded' },
};

function errorBody(status: number, message: string): unknown {
  const usual = { type: status >= 500 ? 'server_error' : 'invalid_request_error', code: null };
  const { type, code } = ERRORS[status] ?? usual;
  return { error: { message, type, param: null, code } };
}

function readChatChunk(chunk: unknown): ApiMessage | undefined {
  if (dig(chunk, 'error')) return { kind: 'error' };
  const [choice] = digList(chunk, 'choices');
  const reason = digText(choice, 'finish_reason');
  if (reason) return { kind: 'finish', facts: { reason } };
  if (digList(choice, 'delta', 'tool_calls').length > 0) return { kind: 'tool-call' };
  return digText(choice, 'delta', 'content') ? { kind: 'text' } : undefined;
}

const RESPONSE_EVENTS = new Map<unknown, MessageKind>([
  ['response.output_text.delta', 'text'],
  ['response.function_call_arguments.delta', 'tool-call'],
  ['response.function_call_arguments.done', 'tool-call'],
  ['response.completed', 'finish'],
  ['response.incomplete', 'finish'],
  ['response.failed', 'error'],
  ['error', 'error'],
]);

function readResponseEvent(event: unknown): ApiMessage {
  if (dig(event, 'item', 'type') === 'function_call') return { kind: 'tool-call' };
  const kind = RESPONSE_EVENTS.get(dig(event, 'type'));
  const reason = kind === 'finish' && digText(event, 'response', 'status');
  return reason ? { kind, facts: { reason } } : { kind };
}

/** For a path that other services use too, such as a survey's `/responses`: the body must agree. */
function byPathAndField(path: RegExp, fields: string[], recognised: Recognised): Api['observe'] {
  const needsBody = (request: Subject): boolean => isPostTo(request, path) && !isUpload(request);
  const hasField = (json: unknown): boolean => isObject(json) && fields.some((it) => it in json);
  return () => ({
    needsBody,
    recognise: (request, body) =>
      hasField(body?.json) && needsBody(request) ? recognised : undefined,
  });
}

const CHAT_PATH = /\/chat\/completions\/?$/;
const chat = { api: 'openai-chat', isWrite: false, errorBody, readMessage: readChatChunk };

export const openAiChat: Api = {
  traits: { id: chat.api, streamError: { data: errorBody(500, STREAM_ERROR) } },
  observe: () => ({ recognise: (request) => (isPostTo(request, CHAT_PATH) ? chat : undefined) }),
};

const responses = {
  api: 'openai-responses',
  isWrite: false,
  errorBody,
  readMessage: readResponseEvent,
};
const responseError = { code: 'server_error', message: STREAM_ERROR, param: null };

export const openAiResponses: Api = {
  traits: {
    id: responses.api,
    streamError: {
      event: 'error',
      // Clients disagree on whether the details are at the top or under `error`, so both have them.
      data: {
        type: 'error',
        sequence_number: 0,
        ...responseError,
        error: { type: 'server_error', ...responseError },
      },
    },
  },
  observe: byPathAndField(/\/responses\/?$/, ['model'], responses),
};

const embeddings = { api: 'openai-embeddings', isWrite: false, errorBody };

export const openAiEmbeddings: Api = {
  traits: { id: embeddings.api },
  observe: byPathAndField(/\/embeddings\/?$/, ['input'], embeddings),
};
