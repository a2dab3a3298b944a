// JSON-RPC, over HTTP or stdio. A step is named by its method. mcp.ts builds on this file.
import { dig, digText, isList, isObject, type JsonObject } from '../../../model/json.js';
import type { Subject } from '../../../rules/matcher.js';
import { INTERNAL_ERROR } from '../../../transports/stdio/json-rpc.js';
import type { Api, ApiMessage, Recognised } from '../api.js';
import { isPostTo, isSmallJsonPost, isUpload } from '../request-shape.js';

const RPC_PATH = /rpc\b/i;
/** The name of a POST that only answers a call which the server made. */
const REPLY_NAME = 'rpc-reply';

/** The calls, notifications or replies in a body. There are none if it is not JSON-RPC. */
export function rpcMessages({ transport }: Subject, json: unknown): JsonObject[] {
  const messages = isList(json) ? json : [json];
  // The stdio transport has already found the line to be a call, even if it gives no version.
  const isRpc = (each: unknown): each is JsonObject =>
    isObject(each) && (each['jsonrpc'] !== undefined || transport !== undefined);
  return messages.every(isRpc) ? messages : [];
}

export function methodOf(message: JsonObject): string {
  return digText(message, 'method') || REPLY_NAME;
}

/** A batch is named by all that it holds, such as `getBlock+getBalance`. */
export function batchName(names: string[]): string {
  return [...new Set(names)].join('+');
}

/** On a reply's stream, the reply itself is the last message that matters. */
export function readRpcMessage(message: unknown): ApiMessage | undefined {
  if (!isObject(message)) return undefined;
  const method = digText(message, 'method');
  if (method !== undefined) return { event: method };
  if (message['error']) return { kind: 'error' };
  return 'result' in message ? { kind: 'finish' } : undefined;
}

/** `id` is null in an error that answers no single call. */
export function rpcErrorBody(id: unknown = null): Recognised['errorBody'] {
  return (_status, message) => ({ jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message } });
}

export function recogniseRpc(messages: JsonObject[]): Recognised {
  const isRpcCall = messages.some((message) => 'method' in message && 'id' in message);
  return {
    api: 'json-rpc',
    name: batchName(messages.map(methodOf)),
    isWrite: false,
    isOneWay: !isRpcCall,
    isRpcCall,
    errorBody: rpcErrorBody(messages.length === 1 ? dig(messages[0], 'id') : null),
    readMessage: readRpcMessage,
  };
}

export const jsonRpc: Api = {
  traits: { id: 'json-rpc' },
  labels: [{ id: REPLY_NAME, background: true }],
  observe: () => ({
    needsBody: (request) =>
      request.transport !== undefined ||
      isSmallJsonPost(request) ||
      (isPostTo(request, RPC_PATH) && !isUpload(request)),
    recognise(request, { json } = {}) {
      const messages = rpcMessages(request, json);
      return messages.length > 0 ? recogniseRpc(messages) : undefined;
    },
  }),
};
