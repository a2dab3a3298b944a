import { setTimeout as sleep } from 'node:timers/promises';
import { openStream, sendEvents, sendJson } from './http.js';

const TOOL_TIME_MS = 200;

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'weather', version: '1.0.0' },
  }),
  'tools/list': () => ({
    tools: [
      { name: 'forecast', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } },
    ],
  }),
  'tools/call': () => ({ content: [{ type: 'text', text: 'Sunny, 21 degrees' }] }),
};

/** An MCP server with one tool, over Streamable HTTP. It answers a tool call as a stream. */
export async function mcp({ method: httpMethod }, response, body) {
  if (httpMethod !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = JSON.parse(body);
  if (id === undefined) return response.writeHead(202).end();
  if (!Object.hasOwn(RESULTS, method)) {
    const error = { code: -32601, message: 'Method not found' };
    return sendJson(response, { jsonrpc: '2.0', id, error });
  }
  const reply = { jsonrpc: '2.0', id, result: RESULTS[method](params) };
  if (method !== 'tools/call') return sendJson(response, reply);
  await sleep(TOOL_TIME_MS);
  return sendEvents(response, [{ event: 'message', data: reply }]);
}

/** The same server, which also keeps a stream open for its own notifications. */
export function mcpWithNotifications(request, response, body) {
  if (request.method !== 'GET') return mcp(request, response, body);
  openStream(response);
  response.write(': connected\n\n');
}
