// An MCP server of the official SDK, on stdio. Its `seen` tool tells what happened to calls of `wait`.
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const server = new McpServer({ name: 'mock', version: '1.0.0' });
const seen = [];
server.registerTool('wait', {}, async ({ signal }) => {
  seen.push('started');
  await server.server.sendToolListChanged();
  if (!signal.aborted) await once(signal, 'abort');
  seen.push('cancelled');
  return { content: [] };
});
server.registerTool('seen', {}, () => ({ content: [{ type: 'text', text: seen.join(' ') }] }));
await server.connect(new StdioServerTransport());
