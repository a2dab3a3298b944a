// An MCP server on stdio with one tool. It needs @modelcontextprotocol/sdk, which a clone has.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const server = new McpServer({ name: 'tickets', version: '1.0.0' });
server.registerTool('open_ticket', { description: 'Opens a new ticket' }, () => ({
  content: [{ type: 'text', text: 'The ticket is open.' }],
}));
await server.connect(new StdioServerTransport());
