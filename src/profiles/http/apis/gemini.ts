// Google's Gemini, whose paths end in the action: `/v1beta/models/MODEL:generateContent`.
import { dig, digList, digText } from '../../../model/json.js';
import type { Api, ApiMessage } from '../api.js';
import { isPostTo } from '../request-shape.js';

const PATH =
  /(:|%3A)(generateContent|streamGenerateContent|countTokens|embedContent|batchEmbedContents)$/i;

const STATUS_NAMES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  409: 'ABORTED',
  429: 'RESOURCE_EXHAUSTED',
  499: 'CANCELLED',
  500: 'INTERNAL',
  501: 'UNIMPLEMENTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

function errorBody(code: number, message: string): unknown {
  return { error: { code, message, status: STATUS_NAMES[code] ?? 'UNKNOWN' } };
}

function readMessage(chunk: unknown): ApiMessage | undefined {
  if (dig(chunk, 'error')) return { kind: 'error' };
  const [candidate] = digList(chunk, 'candidates');
  const reason =
    digText(candidate, 'finishReason') ?? digText(chunk, 'promptFeedback', 'blockReason');
  if (reason) return { kind: 'finish', facts: { reason } };
  const parts = digList(candidate, 'content', 'parts');
  if (parts.some((part) => dig(part, 'functionCall'))) return { kind: 'tool-call' };
  return parts.some((part) => digText(part, 'text')) ? { kind: 'text' } : undefined;
}

const recognised = { api: 'gemini', isWrite: false, errorBody, readMessage };

export const gemini: Api = {
  traits: { id: recognised.api, streamError: { data: errorBody(503, 'The model is overloaded.') } },
  observe: () => ({ recognise: (request) => (isPostTo(request, PATH) ? recognised : undefined) }),
};
