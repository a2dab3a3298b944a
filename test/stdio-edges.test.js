import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { har as validateHar } from 'har-validator';
import t from 'tap';
import { cli, proxyTo } from './support/proxy.js';
import { spawnTap, wired } from './support/taps.js';

const line = (message) => `${JSON.stringify(message)}\n`;
const prompt = (id, words = 'hello') => ({
  id,
  method: 'session/prompt',
  params: { sessionId: 's', prompt: [{ type: 'text', text: words }] },
});
const chunk = {
  method: 'session/update',
  params: { sessionId: 's', update: { sessionUpdate: 'agent_message_chunk' } },
};

t.test('a tap whose client has stopped reading ends with its agent', async (t) => {
  const proxy = await proxyTo(t, undefined, { profile: 'acp' });
  const script = 'trap "exit 9" PIPE; while echo x; do sleep 0.05; done; exit 9';
  const client = spawnTap(t, ['--attach', proxy.control], ['sh', '-c', script]);
  await client.stdout.until('x');
  client.child.stdout.destroy();
  t.equal(await client.exited, 9);
});

for (const bodies of ['facts', 'full']) {
  t.test(`--bodies ${bodies}: a second prompt is no PASS, however it is written`, async (t) => {
    const { proxy, client, agent } = await wired(t, { bodies });
    const seconds = [
      [line([prompt(2)]), 'message', 'INSUFFICIENT'],
      [Buffer.from(line(prompt(2, 'hello é')), 'latin1'), 'message', 'INSUFFICIENT'],
      [line(prompt(null)), 'request', 'FAIL'],
      ['[1, 2]\n', 'message', 'PASS'],
    ];
    for (const [second, type, expected] of seconds) {
      const attempt = await proxy.client.attempt({ scenario: 'acp-plain-turn', side: 'any' });
      client.says.write(line(prompt(1)));
      await attempt.wait({ type: 'request' });
      agent.says.write(line({ id: 1, result: { stopReason: 'end_turn' } }));
      const { seq } = await attempt.wait({ type: 'response' });
      client.says.write(second);
      const next = await attempt.wait({ type, after: seq });
      if (type === 'request') {
        agent.says.write(line({ id: null, result: {} }));
        await attempt.wait({ type: 'response', after: next.seq });
      }
      await attempt.note('outcome', { status: 'completed' });
      t.equal((await attempt.end()).verdict.result, expected);
    }
  });
}

t.test('a held reply is not joined to a last line that has no ending', async (t) => {
  const { proxy, client, agent } = await wired(t);
  const attempt = await proxy.client.attempt({ rules: ['prompt-reply-gated'] });
  const reply = line({ id: 1, result: {} });
  client.says.write(line(prompt(1)));
  await attempt.wait({ type: 'request' });
  agent.says.end(`${reply}last words`);
  await attempt.wait({ type: 'message' });
  await attempt.release();
  t.equal(await text(client.hears), `last words\n${reply}`);
});

t.test('a reply with neither result nor error is no success', async (t) => {
  const { proxy, client } = await wired(t);
  const rules = [{ id: 'f', match: { label: 'P' }, action: 'fail', body: { oops: true } }];
  const attempt = await proxy.client.attempt({ rules });
  client.says.write(line(prompt(1)));
  await attempt.wait({ type: 'response' });
  t.equal((await attempt.end()).notation, 'P*:error');
});

t.test('a HAR has the notifications of each attempt, and no upstream', async (t) => {
  const { proxy, client, agent } = await wired(t, { bodies: 'full' });
  const rules = [{ id: 'twice', match: { event: 'text' }, action: 'duplicate' }, 'fail-prompt'];
  const attempt = await proxy.client.attempt({ id: 'one', rules });
  client.says.write(line(prompt(1)));
  await attempt.wait({ type: 'response' });
  agent.says.write(line(chunk));
  await attempt.wait({ type: 'message' });
  await attempt.end();
  agent.says.end(line(chunk));
  await text(client.hears);
  await proxy.close();

  const har = JSON.parse((await cli(['export', proxy.capture])).stdout);
  await t.resolves(validateHar(har));
  t.strictSame(
    har.log.entries.map((entry) => [
      entry.pageref,
      entry.request.url,
      entry['_rule'],
      entry['_rpcError']?.code,
      entry['_messages']?.map(({ injected }) => injected),
    ]),
    [
      ['one', 'stdio://1/session/prompt', 'fail-prompt', -32603, undefined],
      ['one', 'stdio://1/', 'twice', undefined, [false, true]],
      [undefined, 'stdio://1/', undefined, undefined, [false]],
    ],
  );
  t.strictSame(JSON.parse(har.log.entries[1]['_messages'][1].data), chunk);
});

t.test('a prompt that waits behind a held notification at a shutdown has a line', async (t) => {
  const { proxy, client } = await wired(t);
  const match = { event: 'session/cancel', direction: 'to-upstream' };
  await proxy.arm({ match, action: 'hold-until-released' });
  client.says.write(line({ method: 'session/cancel' }) + line(prompt(1)));
  await proxy.wait({ type: 'fault' });
  await proxy.close();
  t.strictSame(
    proxy.records('message').map(({ event, action, delivered }) => [event, action, delivered]),
    [
      ['session/cancel', 'hold-until-released', false],
      ['session/prompt', 'queued', false],
    ],
  );
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test("a patched error reply keeps the agent's own error, redacted", async (t) => {
  const { proxy, client, agent } = await wired(t, { secrets: ['planted-secret-1'] });
  await proxy.arm({
    match: { method: 'own' },
    action: 'patch',
    patch: { error: null, result: {} },
  });
  client.says.write(line({ id: 1, method: 'own' }));
  await once(agent.hears, 'data');
  agent.says.write(line({ id: 1, error: { code: -32000, message: 'no planted-secret-1' } }));
  const { rpcError, native } = await proxy.wait({ type: 'response' });
  t.strictSame(
    [rpcError, native.rpcError],
    [undefined, { code: -32000, message: 'no [REDACTED]' }],
  );
});

t.test("a launcher's child keeps both pipes after the launcher has exited", async (t) => {
  const proxy = await proxyTo(t, undefined, { profile: 'acp' });
  const child = 'while kill -0 $$ 2>/dev/null; do sleep 0.05; done; echo ready; sleep 0.5; cat';
  const launcher = `exec 3<&0; (${child}; echo bye >&2) <&3 & exit 3`;
  const client = spawnTap(t, ['--attach', proxy.control], ['sh', '-c', launcher]);
  await client.stdout.until('ready');
  client.child.stdin.end('late\n');
  t.equal(await client.exited, 3);
  t.strictSame([client.stdout.text, client.stderr.text], ['ready\nlate\n', 'bye\n']);
});

t.test('the tap dies of the signal that ended its agent', async (t) => {
  const proxy = await proxyTo(t, undefined, { profile: 'acp' });
  const signals = ['SIGPIPE', 'SIGKILL', 'SIGUSR1'];
  const exitOf = (signal) =>
    spawnTap(t, ['--attach', proxy.control], ['sh', '-c', `kill -${signal.slice(3)} $$`]).exited;
  t.strictSame(await Promise.all(signals.map(exitOf)), signals);
});
