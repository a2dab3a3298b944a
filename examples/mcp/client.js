// Starts the MCP server that its arguments name, and calls one tool. Its bug is that it retries a
// call which may have worked. Usage: node client.js SERVER...
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'example', version: '1.0.0' });
const openTicket = () => client.callTool({ name: 'open_ticket' }, undefined, { timeout: 1000 });

try {
  await client.connect(new StdioClientTransport({ command, args }), { timeout: 5000 });
  const { content } = await openTicket().catch(openTicket);
  console.log(content[0].text);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await client.close();
}
