// What a report tells a client's maintainer about each failure.
import { once } from 'node:events';
import { join } from 'node:path';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { start } from '../dist/index.js';
import { faultline } from './support/planted.js';
import { cli, proxyTo, recordsOf, root, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

t.test("a failure has the client's own error and recovery requests, and its release", async (t) => {
  const { stdout } = await cli(['report', join(root, 'test/samples/format-1-3e7da04/t3')]);
  t.match(stdout, 'Scenario: The prompt is taken and its reply is lost.');
  t.match(stdout, 'error, with the error "fetch failed" (L787)');
  t.match(stdout, /L1402 .* GET \/session\/status\S* -> 200/);
  t.match(stdout, '| T3 version | 0.0.42 |');
  t.notMatch(stdout, /commit/i);
});

t.test('every format has what a command printed, and how to repeat its failure', async (t) => {
  const { url } = await httpUpstream(t, (_request, response) => response.end('ok'));
  const scenario = {
    id: 'gives-up',
    description: 'It must survive one error.',
    rules: [{ id: 'once', match: { path: '/items' }, action: 'fail', status: 503, times: 1 }],
    expect: { any: { notes: [{ name: 'outcome', data: { status: 'completed' } }] } },
  };
  const folder = scratch({ 'rules.json': JSON.stringify({ scenarios: [scenario] }) });
  const script = `curl -s "$FAULTLINE_PROXY_URL/items" "$FAULTLINE_PROXY_URL/help" >/dev/null
    seq 2000 >&2; printf '\\033[31m<%s>\\n' i >&2; echo no $((6 * 7)); exit 3`;
  const flags = ['--upstream', url, '--rules', join(folder, 'rules.json')];
  const { captures } = await faultline('run', ...flags, '--', 'sh', '-c', script);
  const report = async (format) => (await cli(['report', ...captures, '--format', format])).stdout;

  const { failure } = JSON.parse(await report('json')).scenarios[0].sides.client;
  t.match(failure, {
    description: scenario.description,
    command: /^faultline run .*--scenario gives-up -- sh -c /,
    client: {
      outcome: { status: 'failed', exitCode: 3 },
      stdout: 'no 42',
      stderr: /^1\n2\n[^]*\(1977 lines left out\)[^]*\n2000\n<i>$/,
      requestsAfterFault: [{ url: '/help', status: 200 }],
    },
  });
  for (const format of ['md', 'html', 'junit']) {
    const text = await report(format);
    for (const part of [scenario.description, 'exit code 3', 'no 42', '--scenario gives-up'])
      t.match(text, part, `${format} has "${part}"`);
    t.notMatch(text, '<i>');
  }
});

/** Opens an attempt that will FAIL, unless it gets the expected note. */
function failingAttempt(proxy, rules, note = { name: 'never' }) {
  return proxy.client.attempt({
    scenario: { id: 'one', rules, expect: { any: { notes: [note] } } },
  });
}

async function reportOn(proxy, format = 'md') {
  await proxy.close();
  return (await cli(['report', proxy.capture, '--format', format])).stdout;
}

t.test('a request that is still held when the attempt ends got no answer', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t), { profile: 'http' });
  const actions = ['fail', 'reset', 'hold-until-timeout', 'hold-until-released'];
  const rules = actions.map((id) => ({ id, action: id, match: { path: `/${id}` } }));
  const attempt = await failingAttempt(proxy, [{ ...rules[0], status: 503 }, ...rules.slice(1)]);
  const replies = [];
  for (const rule of actions) {
    replies.push(fetch(`${proxy.proxy}/${rule}`).catch(() => {}));
    await attempt.wait({ type: 'fault', rule });
  }
  await Promise.all(replies.slice(0, 2));
  await attempt.end();
  await Promise.all(replies);
  const markdown = await reportOn(proxy);
  t.match(markdown, 'GET /reset -> reset, HARNESS');
  for (const held of actions.slice(2))
    t.match(markdown, `GET /${held} -> no answer before the attempt ended, HARNESS`);
});

t.test('a failure says what its labels stand for, below the versions under test', async (t) => {
  const sample = join(root, 'test/samples/format-1-3e7da04/t3');
  const { stdout } = await cli(['report', sample]);
  t.match(stdout.split('\n## ')[0], /T3 version: 0\.0\.42\. OpenCode version: 1\./);
  t.match(stdout, /L\d+ \S+, by the rule \S+, on P, which is POST \/session\/\w+\/prompt_async/);
  t.match(stdout, /on the event session\.status .*of events, which is GET \/event/);
  t.match(stdout, /Labels: P, which is POST \/session\/.*\(L\d+\)/);
  const html = (await cli(['report', sample, '--format', 'html'])).stdout;
  t.match(html, 'aria-label="Overview"><p>T3 version: 0.0.42.');
});

t.test("a failure has the attempt's notes in order, whole up to a stated bound", async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t), { profile: 'http' });
  const state = (branch) => ({ log: 'a commit '.repeat(80), branch });
  const attempt = await failingAttempt(proxy, [], { name: 'state', data: state('main') });
  await attempt.note('stop');
  await attempt.note('shell', { command: 'git gc', exitCode: 1 });
  for (let count = 0; count < 10; count++) await attempt.note('long', 'word '.repeat(600));
  await attempt.note('state', state(null));
  await attempt.end();
  const markdown = await reportOn(proxy);
  const [failure, excerpts] = markdown.split('## Captures');
  t.match(failure, /L\d+ stop\n +L\d+ shell {"command":"git gc","exitCode":1}\n +L\d+ long /);
  t.match(failure, /\(cut at 2000 characters\)\n +\(6 left out, to stay within 10000 characters\)/);
  t.match(failure, `Expected: \`notes state ${JSON.stringify(state('main'))}\``);
  for (const part of [failure, excerpts]) t.match(part, `state ${JSON.stringify(state(null))}\n`);
});

t.test('the retry of a request to another upstream follows the fault on it', async (t) => {
  const { url } = await httpUpstream(t);
  const upstreams = { main: url, model: url, other: url };
  const proxy = await start({
    captures: scratch(),
    profile: 'http',
    upstreams,
    defaultUpstream: 'main',
  });
  const rule = { id: 'once', match: { upstream: 'model' }, action: 'fail', status: 500, times: 1 };
  const attempt = await failingAttempt(proxy, [rule]);
  for (const name of ['model', 'other', 'model', 'main'])
    await (await fetch(`${proxy.upstreams[name]}/chat`)).text();
  await attempt.end();
  const [{ sides }] = JSON.parse(await reportOn(proxy, 'json')).scenarios;
  const { faults, requestsAfterFault } = Object.values(sides)[0].failure.client;
  const [{ seq: line }] = recordsOf(proxy.capture, 'request');
  t.match(faults, [
    { rule: 'once', request: { line, upstream: 'model', method: 'GET', path: '/chat' } },
  ]);
  t.strictSame(
    requestsAfterFault.map(({ upstream }) => upstream),
    ['model', 'main'],
  );
});

t.test('an event that never reached its receiver is marked', async (t) => {
  const upstream = await httpUpstream(t);
  const server = new WebSocketServer({ server: upstream });
  const proxy = await proxyTo(t, upstream, { profile: 't3' });
  const client = new WebSocket(`${proxy.proxy.replace('http', 'ws')}/ws`);
  const [[peer]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
  const tag = 'orchestration.subscribeThread';
  client.send(JSON.stringify({ _tag: 'Request', id: '1', tag, payload: { threadId: 'th' } }));
  await once(peer, 'message');
  const event = { type: 'thread.session-set', payload: { session: { status: 'running' } } };
  const rule = { id: 'lost', match: { event: event.type }, action: 'drop', times: 1 };
  const attempt = await failingAttempt(proxy, [rule]);
  const chunk = { _tag: 'Chunk', requestId: '1', values: [{ kind: 'event', event }] };
  for (let count = 0; count < 2; count++) peer.send(JSON.stringify(chunk));
  await once(client, 'message');
  await attempt.end();
  client.close();
  const markdown = await reportOn(proxy);
  t.match(markdown, /\(running\), not delivered, HARNESS \/ injected \(drop\)\n.*\(running\)\n/);
  t.match(markdown, `on the event ${tag} of rpc, which is GET /ws`, 'it opened before the attempt');
});
