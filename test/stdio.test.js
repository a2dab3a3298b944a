import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { attach } from '../dist/transports/stdio/attach.js';
import { tap } from '../dist/transports/stdio/tap.js';
import { cli, proxyTo, recordsOf, scratch, spawnProxy } from './support/proxy.js';
import { chunked, cuts, holds } from './support/random.js';
import { spawnTap } from './support/taps.js';

/** Answers each call but `ignore` with a notification and then a result, in one write. */
const AGENT = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined || method === 'ignore') return;
  const before = JSON.stringify({ method: 'heard', params: { of: method } });
  console.log(before + '\\n' + JSON.stringify({ id, result: { of: method } }));
})`;
const agent = [process.execPath, '-e', AGENT];

async function attached(t, command = agent) {
  const proxy = await proxyTo(t, undefined, { profile: 'acp' });
  return { proxy, client: spawnTap(t, ['--attach', proxy.control], command) };
}

/** Both ends of a tap in this process. */
async function wired(proxy) {
  const [client, agent] = [0, 1].map(() => ({ says: new PassThrough(), hears: new PassThrough() }));
  const sockets = await attach(new URL(proxy.control));
  const { outputEnded } = tap(sockets, client, agent);
  outputEnded.then(() => client.hears.end());
  return {
    client,
    agent,
    close: () => Object.values(sockets).forEach((socket) => socket.destroy()),
  };
}

const id = fc.constantFrom('0', '1', '"a"', '9007199254740993', 'null', '1.0');
const line = fc.oneof(
  id.map((text) =>
    Buffer.from(`{"jsonrpc":"2.0", "id":${text},"method":"session/prompt","params":{"n":1.10}}`),
  ),
  id.map((text) => Buffer.from(`{"id":${text},"result":"é😀"}`)),
  id.map((text) => Buffer.from(`[{"id":${text},"error":{}}]`)),
  fc
    .constantFrom('', ' ', '\ufeff{}', '{"method":"session/update"}')
    .map((text) => Buffer.from(text)),
  fc.uint8Array({ maxLength: 30 }).map((bytes) => Buffer.from(bytes)),
);
const ending = fc.constantFrom('\n', '\n', '\r\n', '\r', '').map((text) => Buffer.from(text));
const stream = fc
  .array(fc.tuple(line, ending), { maxLength: 12 })
  .map((parts) => Buffer.concat(parts.flat()));

t.test('with no rule firing, both directions pass as they came', async (t) => {
  const proxy = await proxyTo(t, undefined, { profile: 'acp', bodies: 'full' });
  await proxy.arm({ match: { event: 'never' }, action: 'drop' });
  const passes = async (up, upCuts, down, downCuts) => {
    const { client, agent, close } = await wired(proxy);
    const heard = Promise.all([buffer(agent.hears), buffer(client.hears)]);
    for (const [party, bytes, offsets] of [
      [client, up, upCuts],
      [agent, down, downCuts],
    ]) {
      for (const chunk of chunked(bytes, offsets)) {
        party.says.write(chunk);
        await new Promise(setImmediate);
      }
    }
    client.says.end();
    agent.says.end();
    assert.deepEqual(await heard, [up, down]);
    close();
  };
  await holds(
    t,
    'whatever the bytes and their chunks',
    fc.asyncProperty(stream, cuts, stream, cuts, passes),
    150,
  );

  const long = Buffer.from(`{"id":1,"method":"x","params":"${'x'.repeat(limits.messageBytes)}"}\n`);
  await passes(long, [], Buffer.alloc(0), []);
  await proxy.close();
  t.match(proxy.records('message').at(-1), {
    uninspected: /larger than the limit/,
    injected: false,
  });
  t.ok(proxy.records('request').length > 50);
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('a receiver that does not read holds its sender back', async (t) => {
  const { client, agent, close } = await wired(await proxyTo(t, undefined, { profile: 'acp' }));
  const chunk = Buffer.from(`${'x'.repeat(1 << 20)}\n`);
  const drains = () =>
    once(agent.says, 'drain', { signal: AbortSignal.timeout(1500) }).then(
      () => true,
      () => false,
    );
  let sent = 0;
  do sent++;
  while (sent < 100 && (agent.says.write(chunk) || (await drains())));
  t.ok(sent < 100);
  agent.says.end();
  t.equal((await buffer(client.hears)).length, sent * chunk.length);
  close();
});

t.test(
  'alone, it records by itself, and passes environment, directory, stderr and exit code',
  async (t) => {
    const [cwd, captures] = [scratch(), scratch()];
    const script = 'read line; echo "$KEPT $PWD"; echo oops >&2; printf last; exit 7';
    const client = spawnTap(t, ['--captures', captures], ['sh', '-c', script], {
      cwd,
      env: { KEPT: 'kept' },
    });
    client.send({ id: 0, method: 'ignore' });
    t.equal(await client.exited, 7);
    t.equal(client.stdout.text, `kept ${cwd}\nlast`);
    t.match(client.stderr.text, 'oops');
    const { capture } = JSON.parse(/^\{.*/m.exec(client.stderr.text)[0]);
    t.match(recordsOf(capture, 'request'), [
      { transport: 'stdio', direction: 'to-upstream', rpcId: 0, method: 'ignore' },
    ]);
    t.match(recordsOf(capture, 'response'), [{ outcome: 'upstream-error', origin: 'native acp' }]);
    t.equal((await cli(['verify', capture])).code, 0);
  },
);

t.test('a signal reaches the agent, and the way that it ended comes back', async (t) => {
  const { client } = await attached(t);
  client.send({ id: 1, method: 'a' });
  await client.stdout.until('result');
  client.child.kill('SIGTERM');
  t.equal(await client.exited, 'SIGTERM');
});

t.test('faults work on calls and notifications', async (t) => {
  const { proxy, client } = await attached(t);
  const rules = [
    { id: 'f', match: { method: 'a/fail' }, action: 'fail', code: -32000, message: 'no' },
    {
      id: 'p',
      match: { body: { params: { patch: true } } },
      action: 'patch',
      patch: { result: { of: 'x' } },
    },
    { id: 'g', match: { method: 'gated' }, action: 'hold-until-released', stage: 'response' },
    {
      id: 'q',
      match: { event: 'heard', message: { params: { of: 'queued' } } },
      action: 'hold-until-released',
    },
    { id: 'h', match: { method: 'hung' }, action: 'hold-until-timeout' },
  ];
  const attempt = await proxy.client.attempt({ rules });
  const replyTo = async (id) => (
    await client.stdout.until(`"id":${id},`),
    client.lines().find((it) => it.id === id)
  );

  client.send({ id: 1, method: 'a/fail' });
  t.strictSame(await replyTo(1), { jsonrpc: '2.0', id: 1, error: { code: -32000, message: 'no' } });
  client.send({ id: 2, method: 'b', params: { patch: true } });
  t.strictSame((await replyTo(2)).result, { of: 'x' });
  client.send({ id: 3, method: 'gated' });
  await attempt.wait({ type: 'fault', rule: 'g' });
  client.send({ id: 4, method: 'free' });
  await replyTo(4);
  client.send({ id: 5, method: 'queued' });
  await attempt.wait({ type: 'fault', rule: 'q' });
  client.send({ id: 6, method: 'hung' });
  await attempt.wait({ type: 'fault', rule: 'h' });
  client.child.stdin.end();
  await attempt.wait({ type: 'response', rule: 'h' });
  await attempt.release({ rule: 'q' });
  await replyTo(5);
  await attempt.release();
  t.equal(await client.exited, 0);

  t.strictSame(
    client.lines().map(({ id, params }) => id ?? params.of),
    [1, 'b', 2, 'gated', 'free', 4, 'queued', 5, 3],
  );
  t.equal((await attempt.end()).notation, 'a/fail*:error b* gated* queued* hung*:aborted');
  t.strictSame(proxy.records('response').filter(({ injected }) => !injected).length, 1);
  await proxy.close();
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('a reset, or a proxy that goes away, ends the agent and the tap', async (t) => {
  const { proxy, client } = await attached(t);
  await proxy.arm({ match: { method: 'die' }, action: 'reset', stage: 'response' });
  client.send({ id: 1, method: 'ignore' });
  client.send({ id: 2, method: 'die' });
  t.equal(await client.exited, 1);
  t.strictSame(
    client.lines().map(({ method }) => method),
    ['heard'],
  );
  t.strictSame(
    proxy.records('response').map(({ outcome, rule }) => `${outcome} ${rule}`),
    ['reset r', 'reset r'],
  );

  const env = { FAULTLINE_TOKEN: 'right-token' };
  const other = await spawnProxy(t, ['--profile', 'acp'], { env });
  const cwd = scratch();
  const refused = spawnTap(t, ['--attach', other.control], ['touch', 'ran'], { cwd });
  t.equal(await refused.exited, 1);
  t.match(refused.stderr.text, /cannot attach.*401.*FAULTLINE_TOKEN/);
  const orphan = spawnTap(t, ['--attach', other.control], ['sh', '-c', 'echo $$; exec sleep 600'], {
    env,
  });
  const pid = Number(await orphan.stdout.until('\n'));
  await other.stop('SIGKILL');
  t.equal(await orphan.exited, 1);
  t.match(orphan.stderr.text, /the proxy went away/);
  t.throws(() => process.kill(pid, 0));
  const absent = spawnTap(t, ['--attach', other.control], ['touch', 'ran'], { cwd });
  t.equal(await absent.exited, 1);
  t.match(absent.stderr.text, /cannot attach.*ECONNREFUSED/);
  t.notOk(existsSync(join(cwd, 'ran')));
});
