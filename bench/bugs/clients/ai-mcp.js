import { createMCPClient } from '@ai-sdk/mcp';

let client;
try {
  client = await createMCPClient({
    transport: { type: 'http', url: `${process.env.FAULTLINE_PROXY_URL}/mcp` },
  });
  const { forecast } = await client.tools();
  const { content } = await forecast.execute({}, { toolCallId: 'call_1', messages: [] });
  console.log(content[0].text);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await client?.close();
}
