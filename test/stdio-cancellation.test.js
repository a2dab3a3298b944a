import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import * as acp from '@agentclientprotocol/sdk';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import t from 'tap';
import { collect } from './support/clients.js';
import { cli, main, proxyTo } from './support/proxy.js';
import { wired } from './support/taps.js';

const line = (message) => `${JSON.stringify(message)}\n`;
const prompt = (id, sessionId = 's') => ({ id, method: 'session/prompt', params: { sessionId } });
const cancels = {
  'notifications/cancelled': { requestId: 1 },
  '$/cancel_request': { requestId: 1 },
  'session/cancel': { sessionId: 's' },
};
const cancel = (method) => ({ method, params: cancels[method] });
const onPrompt = (fault) => ({ id: 'r', match: { method: 'session/prompt' }, times: 1, ...fault });
const methodsIn = ({ text }) =>
  text
    .trim()
    .split('\n')
    .map((each) => JSON.parse(each).method);

/** Sends a prompt under a rule, and waits until the rule has fired. */
async function faultedCall(t, fault, { isFromAgent, profile = 'acp' } = {}) {
  const { proxy, client, agent } = await wired(t, { profile });
  const [caller, callee] = isFromAgent ? [agent, client] : [client, agent];
  const attempt = await proxy.client.attempt({ rules: [onPrompt(fault)] });
  const [heard, answers] = [collect(callee.hears), collect(caller.hears)];
  caller.says.write(line(prompt(1)));
  if (fault.stage === 'response' || fault.action === 'throttle') {
    await heard.until('prompt');
    callee.says.write(line({ id: 1, result: {} }));
  }
  await attempt.wait({ type: 'fault' });
  return { proxy, attempt, caller, callee, heard, answers };
}

for (const method of Object.keys(cancels)) {
  t.test(`${method} aborts a held call, and the agent lives`, async (t) => {
    for (const action of ['hold-until-timeout', 'hold-until-released'])
      for (const stage of ['request', 'response'])
        for (const isFromAgent of [false, true]) {
          const { attempt, caller, heard } = await faultedCall(
            t,
            { action, stage },
            { isFromAgent },
          );
          caller.says.write(line(cancel(method)));
          await attempt.wait({ type: 'response' });
          t.equal((await attempt.end()).notation, 'P*:aborted');
          caller.says.write(line({ method: 'alive' }));
          await heard.until('alive');
          t.equal(methodsIn(heard).includes('session/prompt'), stage === 'response');
        }
  });
}

t.test('cancellation needs no profile, and spares other calls', async (t) => {
  const { proxy, client, agent } = await wired(t, { profile: 'opencode' });
  await proxy.arm({ match: { method: 'session/prompt' }, action: 'hold-until-timeout' });
  const calls = [prompt(1), prompt('1', 'other'), prompt(2, 'other')];
  client.says.write([...calls, ...Object.keys(cancels).map(cancel)].map(line).join(''));
  await collect(agent.hears).until('session/cancel');
  await proxy.close();
  t.strictSame(
    proxy.records('response').map(({ outcome }) => outcome),
    ['client-abort', 'shutdown', 'shutdown'],
  );
});

for (const fault of [
  { action: 'delay', duration: '1h' },
  { action: 'delay', duration: '1h', stage: 'response' },
  { action: 'throttle', bytesPerSecond: 1 },
]) {
  const name = `${fault.action} ${fault.stage ?? ''}`.trim();
  const isWithheld = name === 'delay';

  t.test(`${name}: an MCP cancellation ends the call`, async (t) => {
    const { proxy, attempt, caller, heard, answers } = await faultedCall(t, fault);
    caller.says.write(line(cancel('notifications/cancelled')) + line({ method: 'next' }));
    await heard.until('next');
    t.equal((await attempt.end()).notation, 'P*:aborted');
    await proxy.close();
    const before = isWithheld ? [] : ['session/prompt', 'notifications/cancelled'];
    t.strictSame([methodsIn(heard), answers.text], [[...before, 'next'], '']);
    const { injected, delivered = true } = proxy.records('message')[0];
    t.strictSame([injected, delivered], [isWithheld, !isWithheld]);
    if (isWithheld) t.equal((await cli(['verify', proxy.capture])).code, 0);
  });

  t.test(`${name}: an ACP cancellation follows the call, whose reply still comes`, async (t) => {
    const { proxy, attempt, caller, callee, heard, answers } = await faultedCall(t, fault);
    caller.says.write(line(cancel('session/cancel')) + line({ method: 'next' }));
    // A line in the other direction shows that the proxy has had its turn to read those two.
    callee.says.write(line({ method: 'meanwhile' }));
    await answers.until('meanwhile');
    await attempt.end();
    await heard.until('next');
    if (isWithheld) callee.says.write(line({ id: 1, result: {} }));
    await answers.until('result');
    t.strictSame(methodsIn(heard), ['session/prompt', 'session/cancel', 'next']);
    t.match(proxy.records('response'), [{ outcome: 'complete', rule: 'r' }]);
  });
}

t.test(
  'a call keeps its place under a rule on its reply, and is aborted if that is then held',
  async (t) => {
    const { proxy, client, agent } = await wired(t);
    const rules = [onPrompt({ action: 'hold-until-timeout', stage: 'response' })];
    const attempt = await proxy.client.attempt({ rules });
    const heard = collect(agent.hears);
    const sent = [{ id: 0, method: 'first' }, prompt(1), cancel('session/cancel')]
      .map(line)
      .join('');
    client.says.write(sent);
    await heard.until('session/cancel');
    agent.says.write(line({ id: 1, result: { stopReason: 'cancelled' } }));
    await attempt.wait({ type: 'response' });
    t.equal(heard.text, sent);
    t.match((await attempt.end()).notation, 'P*:aborted');
  },
);

t.test("the MCP SDK's calls are cancelled and faulted through the tap", async (t) => {
  const proxy = await proxyTo(t, undefined, { profile: 'acp' });
  const server = fileURLToPath(new URL('./support/mcp-server.js', import.meta.url));
  const args = [main, 'stdio', '--attach', proxy.control, '--', process.execPath, server];
  const client = new Client({ name: 'test', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  t.teardown(() => client.close());
  const seen = async () => (await client.callTool({ name: 'seen' })).content[0].text;

  async function cancelOne(rules, readyAt) {
    const attempt = await proxy.client.attempt({ rules });
    const aborter = new AbortController();
    const call = client.callTool({ name: 'wait' }, undefined, { signal: aborter.signal });
    await attempt.wait({ type: readyAt });
    aborter.abort();
    await t.rejects(call);
    t.match(await attempt.wait({ type: 'response' }), {
      outcome: 'client-abort',
      injected: rules.length > 0,
    });
    await attempt.end();
  }
  const match = { method: 'tools/call' };
  await cancelOne([{ id: 'held', match, action: 'hold-until-timeout' }], 'fault');
  await cancelOne([{ id: 'late', match, action: 'delay', duration: '1h' }], 'fault');
  t.equal(await seen(), '', 'neither call ran, and the server lives');
  await cancelOne([], 'message');
  t.equal(await seen(), 'started cancelled');

  t.equal((await client.listTools()).tools.length, 2);
  await proxy.arm({ match: { method: 'tools/list' }, action: 'empty-list' });
  t.strictSame((await client.listTools()).tools, []);
});

t.test("the ACP SDK's cancellations reach a delayed prompt, and abort a held one", async (t) => {
  const { proxy, client, agent } = await wired(t);
  const streamOf = ({ says, hears }) =>
    acp.ndJsonStream(Writable.toWeb(says), Readable.toWeb(hears));
  let onCancel = () => {};
  acp
    .agent()
    .onRequest('initialize', () => ({ protocolVersion: 1 }))
    .onRequest('session/new', () => ({ sessionId: 's' }))
    .onRequest('session/prompt', async ({ signal }) => {
      const stopped = new Promise((resolve) => (onCancel = resolve));
      if (!signal.aborted) await Promise.race([stopped, once(signal, 'abort')]);
      return { stopReason: 'cancelled' };
    })
    .onNotification('session/cancel', () => onCancel())
    .connect(streamOf(agent));
  const remote = acp.client().connect(streamOf(client)).agent;
  await remote.request('initialize', { protocolVersion: 1 });
  const ways = [
    (aborter) => aborter.abort(),
    () => remote.notify('session/cancel', { sessionId: 's' }),
  ];
  async function promptAndCancel(fault, stop) {
    const attempt = await proxy.client.attempt({ rules: [onPrompt(fault)] });
    const aborter = new AbortController();
    const options = { cancellationSignal: aborter.signal };
    const reply = remote.request('session/prompt', { sessionId: 's', prompt: [] }, options);
    reply.catch(() => {});
    await attempt.wait({ type: 'fault' });
    await stop(aborter);
    await attempt.wait({ type: 'response' });
    return { reply, notation: (await attempt.end()).notation };
  }
  for (const stop of ways) {
    const delayed = await promptAndCancel({ action: 'delay', duration: '100ms' }, stop);
    t.strictSame(await delayed.reply, { stopReason: 'cancelled' });
    const held = await promptAndCancel({ action: 'hold-until-timeout' }, stop);
    t.equal(held.notation, 'P*:aborted');
  }
  t.strictSame(await remote.request('session/new', { cwd: '/', mcpServers: [] }), {
    sessionId: 's',
  });
});
