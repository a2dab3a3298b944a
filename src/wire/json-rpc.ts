import { isList, isObject } from '../model/json.js';
import type { Content } from './content.js';
import { fieldText } from './json-text.js';

/** `id` is JSON text, so that a number keeps its digits. */
export function errorReply(id: string, code: number, message: string): string {
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code, message })}}`;
}

function isCall(json: unknown): json is { id: unknown } {
  return isObject(json) && 'jsonrpc' in json && 'method' in json && 'id' in json;
}

/** An error for a JSON-RPC call, or for each call of a batch. Undefined if the request has no call. */
export function errorReplyTo(
  { json, text }: Content,
  code: number,
  message: string,
): string | undefined {
  if (isCall(json))
    return errorReply((text && fieldText(text, 'id')) ?? JSON.stringify(json.id), code, message);
  const calls = isList(json) ? json.filter(isCall) : [];
  const errors = calls.map(({ id }) => errorReply(JSON.stringify(id), code, message));
  return errors.length > 0 ? `[${errors.join(',')}]` : undefined;
}
