// An ACP agent that opens a tool call in every turn, and then fails the turn.
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const RESULTS = {
  initialize: { protocolVersion: 1, agentInfo: { name: 'failing-agent', version: '1.0.0' } },
  'session/new': { sessionId: 'only' },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || method === undefined) continue;
  if (method !== 'session/prompt') {
    send({ id, result: RESULTS[method] ?? {} });
    continue;
  }
  const update = {
    sessionUpdate: 'tool_call',
    toolCallId: 'call-1',
    title: 'Read notes.txt',
    kind: 'read',
    status: 'in_progress',
  };
  send({ method: 'session/update', params: { sessionId: params.sessionId, update } });
  // The tool works for a while. If the failure came at once, T3 could report it before the call.
  await setTimeout(2000);
  send({ id, error: { code: -32000, message: 'The agent gave up.' } });
}
