/**
 * JSON-RPC has no way to hang up on one call, so MCP and ACP cancel it with a notification. These are
 * recognised under every profile.
 */
import { dig, digText } from '../../model/json.js';
import type { Content } from '../../wire/content.js';
import { methodOf } from './json-rpc.js';

/** What a cancellation is matched against. `id` is JSON text. */
interface OpenCall {
  id: string;
  method: string;
  body: unknown;
}

export interface Cancellation {
  covers(call: OpenCall): boolean;
  /** In ACP a cancelled call still gets a reply. In MCP it gets none. */
  expectsReply: boolean;
  /** It names one call, and so means nothing to a receiver that never got that call. */
  namesOneCall: boolean;
}

function byId(params: unknown, expectsReply: boolean): Cancellation {
  const requestId = dig(params, 'requestId');
  return { covers: ({ id }) => JSON.parse(id) === requestId, expectsReply, namesOneCall: true };
}

function bySession(params: unknown): Cancellation {
  const session = digText(params, 'sessionId');
  return {
    covers: ({ method, body }) =>
      method === 'session/prompt' && digText(dig(body, 'params'), 'sessionId') === session,
    expectsReply: true,
    namesOneCall: false,
  };
}

/** Returns undefined if the notification cancels nothing. */
export function cancellationOf(content: Content): Cancellation | undefined {
  const params = dig(content.json, 'params');
  switch (methodOf(content)) {
    case 'notifications/cancelled':
      return byId(params, false);
    case '$/cancel_request':
      return byId(params, true);
    case 'session/cancel':
      return bySession(params);
    default:
      return undefined;
  }
}
