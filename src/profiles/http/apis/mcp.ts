// The Model Context Protocol: JSON-RPC in which a tool call may do something that must not be repeated.
import { LRUCache } from 'lru-cache';
import { dig, digList, digText, type JsonObject } from '../../../model/json.js';
import { limits } from '../../../model/limits.js';
import type { Subject } from '../../../rules/matcher.js';
import type { Content } from '../../../wire/content.js';
import { headerValue } from '../../../wire/headers.js';
import type { Api, ApiMessage, Recognised, Recogniser } from '../api.js';
import { isPostTo, isUpload } from '../request-shape.js';
import {
  batchName,
  methodOf,
  readRpcMessage,
  recogniseRpc,
  rpcErrorBody,
  rpcMessages,
} from './json-rpc.js';

const MCP_PATH = /\/mcp\b/i;
const MCP_METHOD =
  /^(initialize$|(tools|resources|prompts|notifications|sampling|elicitation|roots|tasks)\/)/;
/** The name of the GET on which a server sends messages of its own accord. */
const STREAM_NAME = 'mcp-stream';
/** In MCP's older transport, calls are posted to one path and answered on a stream at this one. */
const OLDER_STREAM_PATH = /\/sse\/?$/;
const ANY_PATH = '*';

const hasMcpHeader = ({ headers }: Subject): boolean =>
  (headerValue(headers, 'mcp-session-id') ?? headerValue(headers, 'mcp-protocol-version')) !==
  undefined;

const acceptsEvents = ({ headers }: Subject): boolean =>
  headerValue(headers, 'accept')?.includes('text/event-stream') ?? false;

function toolOf(message: JsonObject): string | undefined {
  return message['method'] === 'tools/call'
    ? (digText(message, 'params', 'name') ?? '')
    : undefined;
}

function nameOf(message: JsonObject): string {
  const tool = toolOf(message);
  return tool ? `tools/call ${tool}` : methodOf(message);
}

/** Each client numbers its own calls, so an ID means something only within its session. */
function callIdOf({ path, query, headers }: Subject, id: unknown): string | undefined {
  if (id === undefined) return undefined;
  return JSON.stringify([path, query, headerValue(headers, 'mcp-session-id'), id]);
}

class McpRecogniser implements Recogniser {
  /** Whether each tool is safe to repeat, by its server and name, as `tools/list` last said. */
  #isSafe = new LRUCache<string, boolean>({ max: limits.stepNames });

  needsBody(request: Subject): boolean {
    if (request.method !== 'POST') return false;
    return (hasMcpHeader(request) || isPostTo(request, MCP_PATH)) && !isUpload(request);
  }

  recognise(request: Subject, { json }: Content = {}): Recognised | undefined {
    if (request.method === 'GET') return this.#recogniseStream(request);
    const messages = rpcMessages(request, json);
    if (messages.length === 0) return undefined;
    const methods = messages.map(methodOf);
    if (!methods.some((it) => MCP_METHOD.test(it)) && !hasMcpHeader(request)) return undefined;
    const server = request.path ?? String(request.connection);
    const learn = methods.includes('tools/list')
      ? (reply: unknown) => this.#learnTools(server, reply)
      : undefined;
    const [first] = messages;
    const isCancellation = methods[0] === 'notifications/cancelled';
    return {
      ...recogniseRpc(messages),
      api: 'mcp',
      name: batchName(messages.map(nameOf)),
      isWrite: messages.some((message) => this.#isWrite(server, toolOf(message))),
      callId: callIdOf(request, dig(first, 'id')),
      cancels: isCancellation ? callIdOf(request, dig(first, 'params', 'requestId')) : undefined,
      learn,
      readMessage(message, isNative) {
        if (isNative) learn?.(message);
        return readRpcMessage(message);
      },
    };
  }

  #recogniseStream(request: Subject): Recognised | undefined {
    const { path = '' } = request;
    const isMcp = hasMcpHeader(request) || MCP_PATH.test(path);
    const mayBeOlder = OLDER_STREAM_PATH.test(path);
    if (!(isMcp || mayBeOlder) || !acceptsEvents(request)) return undefined;
    const readMessage = (message: unknown, isNative: boolean): ApiMessage => {
      if (isNative) this.#learnTools(mayBeOlder ? ANY_PATH : path, message);
      return { event: digText(message, 'method') };
    };
    // The older stream carries every reply, and any other service could have its path.
    if (mayBeOlder) return { isWrite: false, readMessage };
    return {
      api: 'mcp',
      name: STREAM_NAME,
      isWrite: false,
      errorBody: rpcErrorBody(),
      readMessage,
    };
  }

  #isWrite(server: string, tool: string | undefined): boolean {
    if (tool === undefined) return false;
    return !(this.#isSafe.get(`${server} ${tool}`) ?? this.#isSafe.get(`${ANY_PATH} ${tool}`));
  }

  #learnTools(server: string, replies: unknown): void {
    for (const tool of [replies].flat().flatMap((reply) => digList(reply, 'result', 'tools'))) {
      const hints = ['readOnlyHint', 'idempotentHint'];
      const isSafe = hints.some((hint) => dig(tool, 'annotations', hint) === true);
      this.#isSafe.set(`${server} ${digText(tool, 'name')}`, isSafe);
    }
  }
}

export const mcp: Api = {
  traits: { id: 'mcp' },
  labels: [
    { id: STREAM_NAME, background: true },
    { id: 'ping', background: true },
    { id: 'notifications/', prefix: true, background: true },
  ],
  observe: () => new McpRecogniser(),
};
