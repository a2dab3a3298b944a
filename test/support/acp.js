import { Readable, Writable } from 'node:stream';
import * as v1 from '@agentclientprotocol/sdk';
import * as v2 from '@agentclientprotocol/sdk/experimental/v2';

const sdks = { 1: v1, 2: v2 };
const info = { name: 'mock', version: '3.1.4' };
const text = (words) => ({ type: 'text', text: words });
const streamOf = (version, output, input) =>
  sdks[version].ndJsonStream(Writable.toWeb(output), Readable.toWeb(input));

/** An agent of the official SDK. Every session is `s1`, and a prompt that says "ask" needs a permission. */
export function serveAgent(version, output, input) {
  let turns = 0;
  async function prompt({ params: { sessionId, prompt }, client }) {
    const messageId = `m${++turns}`;
    const update = (update) => client.notify('session/update', { sessionId, update });
    const state = (state, more) =>
      version === 2 && update({ sessionUpdate: 'state_update', state, ...more });
    async function turn() {
      await state('running');
      if (prompt[0].text.includes('ask')) {
        await state('requires_action');
        const about = version === 2 ? { title: 'Run it' } : { toolCall: { toolCallId: 't' } };
        const options = [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }];
        await client.request('session/request_permission', { sessionId, ...about, options });
        await state('running');
      }
      for (const words of ['Do', 'ne.'])
        await update({ sessionUpdate: 'agent_message_chunk', messageId, content: text(words) });
      await state('idle', { stopReason: 'end_turn' });
      return { stopReason: 'end_turn' };
    }
    if (version === 1) return turn();
    setImmediate(() => turn().catch(() => {}));
    return { messageId: `u${turns}` };
  }
  const about = version === 2 ? { info, capabilities: { session: {} } } : { agentInfo: info };
  return sdks[version]
    .agent()
    .onRequest('initialize', () => ({ protocolVersion: version, ...about }))
    .onRequest('session/new', () => ({ sessionId: 's1' }))
    .onRequest('session/prompt', prompt)
    .connect(streamOf(version, output, input));
}

/** A client of the official SDK, with a session open. A `naive` one treats any idle state as a success. */
export async function openSession(
  version,
  output,
  input,
  { cwd = '/work', naive, patienceMs } = {},
) {
  let [said, onIdle] = ['', () => {}];
  const connection = sdks[version]
    .client()
    .onRequest('session/request_permission', () => ({
      outcome: { outcome: 'selected', optionId: 'yes' },
    }))
    .onNotification('session/update', ({ params: { update } }) => {
      if (update.sessionUpdate === 'agent_message_chunk') said += update.content.text;
      if (update.state === 'idle') onIdle(update);
    })
    .connect(streamOf(version, output, input));
  const { agent, closed } = connection;
  await agent.request('initialize', { protocolVersion: version, ...(version === 2 && { info }) });
  const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });

  async function say(message) {
    said = '';
    const end = await new Promise((resolve) => {
      onIdle = resolve;
      const failed = () => resolve({});
      closed.then(failed, failed);
      if (patienceMs) setTimeout(failed, patienceMs);
      agent
        .request('session/prompt', { sessionId, prompt: [text(message)] })
        .then((reply) => version === 1 && resolve(reply), failed);
    });
    const isGood = end.stopReason === 'end_turn' || (naive && end.state === 'idle');
    return { status: isGood ? 'completed' : 'failed', text: said, end };
  }
  return { say, close: () => connection.close() };
}
