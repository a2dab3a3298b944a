import { readdirSync, readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { har as validateHar } from 'har-validator';
import t from 'tap';
import { start } from '../dist/index.js';
import {
  captureFile,
  cli,
  main,
  manifestOf,
  proxyTo,
  recordsOf,
  root,
  run,
  scratch,
  spawnProxy,
} from './support/proxy.js';
import { httpUpstream, listening, mockOpenCode, sendJson } from './support/servers.js';
import { spawnTap } from './support/taps.js';

const textOf = async (url, options) => (await fetch(url, options)).text();
const named = (t, upstreams, options) => proxyTo(t, undefined, { upstreams, ...options });
const echoing = (t, name) =>
  httpUpstream(t, (request, response) => sendJson(response, `${name} ${request.url}`));

async function twoUpstreams(t, options) {
  const [model, tickets] = await Promise.all([echoing(t, 'model'), echoing(t, 'tickets')]);
  const proxy = await named(t, { model: `${model.url}/v1`, tickets: tickets.url }, options);
  return { model, tickets, proxy };
}

/** Judges these steps against one `GET /a` to each upstream. */
async function judge(proxy, expected, rules) {
  const scenario = { id: 's', rules, expect: { any: expected } };
  const attempt = await proxy.client.attempt({ scenario, side: 'x' });
  for (const address of Object.values(proxy.upstreams)) await textOf(new URL('/a', address));
  await attempt.note('settled');
  return attempt.end();
}

t.test('the first example of the guide prints what it shows', async (t) => {
  const [, script] = /```sh\n([^]*?)```/.exec(
    readFileSync(join(root, 'docs/upstreams.md'), 'utf8'),
  );
  const env = { MODEL: (await httpUpstream(t)).url, TICKETS: (await httpUpstream(t)).url };
  const faultline = `faultline() { "${process.execPath}" "${main}" "$@"; }`;
  const { code, stderr } = await run('bash', ['-ec', `${faultline}\n${script}`], {
    cwd: scratch(),
    env,
  });
  t.equal(code, 0, stderr);
  t.match(stderr.replace(/ +/g, ' '), /^# (.*)/m.exec(script)[1]);
});

t.test('each upstream has its own port, and every line names it', async (t) => {
  const { model, tickets, proxy } = await twoUpstreams(t);
  t.match(proxy.upstreams, { model: /^http:\/\/127.0.0.1:\d+\/v1$/, tickets: /:\d+$/ });
  t.equal(proxy.proxy, proxy.upstreams.model);
  await proxy.arm({ match: { upstream: 'tickets' }, action: 'hold-until-released' });
  t.equal(await textOf(`${proxy.upstreams.model}/a`), '"model /v1/a"');
  const held = textOf(`${proxy.upstreams.tickets}/a`);
  await proxy.wait({ type: 'fault', upstream: 'tickets' });
  const { upstreams, holds } = (await proxy.api('GET', '/status')).json;
  t.strictSame([upstreams, holds[0].upstream], [proxy.upstreams, 'tickets']);
  await proxy.api('POST', '/holds/release', { upstream: 'tickets' });
  t.equal(await held, '"tickets /a"');
  t.strictSame(
    proxy
      .records()
      .flatMap(({ exchange, type, upstream }) => (exchange ? `${upstream} ${type}` : [])),
    [
      'model request',
      'model response',
      'tickets request',
      'tickets fault',
      'tickets release',
      'tickets response',
    ],
  );
  t.strictSame(manifestOf(proxy.capture).upstreams, [
    { name: 'model', url: `${model.url}/v1`, profile: 'http' },
    { name: 'tickets', url: tickets.url, profile: 'http' },
  ]);
});

t.test('a capture with one unnamed upstream has none of the fields', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  await textOf(proxy.proxy);
  await proxy.close();
  const [first, ...others] = proxy.records();
  t.notMatch(JSON.stringify(first), '"upstreams"');
  t.notMatch(JSON.stringify(others), '"upstream"');
  t.equal(proxy.upstreams, undefined);
});

t.test('a verdict tells two upstreams with the same step apart', async (t) => {
  const { proxy } = await twoUpstreams(t);
  const on = (upstream) => ({ upstream, label: 'GET /a' });
  const resultOf = async (expected) => (await judge(proxy, expected)).verdict.result;
  const both = await judge(proxy, [on('model'), on('tickets')]);
  t.strictSame([both.verdict.result, both.notation], ['PASS', 'model:GET /a tickets:GET /a']);
  t.match((await judge(proxy, [on('tickets'), on('model')])).verdict, {
    result: 'FAIL',
    reasons: [/sent model:GET \/a .* where tickets:GET \/a was expected/],
  });
  t.equal(
    await resultOf([on('tickets')]),
    'PASS',
    'an upstream that no step is about is not compared',
  );
  t.equal(await resultOf([on(undefined)]), 'FAIL', 'a step with no upstream is about both');
  t.equal(await resultOf({ atMost: [{ match: { upstream: 'model' }, requests: 1 }] }), 'PASS');
  t.equal(await resultOf({ atMost: [{ requests: 1 }] }), 'FAIL');
});

t.test('a call to one upstream may happen inside a call to another', async (t) => {
  const model = await httpUpstream(t);
  const front = await httpUpstream(t, async (_request, response) =>
    response.end(await textOf(`${proxy.upstreams.model}/inner`)),
  );
  const proxy = await named(t, { front: front.url, model: model.url });
  const expect = { any: [{ label: 'GET /outer' }, { label: 'GET /inner' }] };
  const attempt = await proxy.client.attempt({ scenario: { id: 's', expect }, side: 'x' });
  await textOf(`${proxy.upstreams.front}/outer`);
  t.strictSame((await attempt.end()).verdict, { result: 'PASS', reasons: [] });
});

t.test('each upstream is read with its own profile, and keeps its own rules', async (t) => {
  const declare = (name, label) =>
    `profile: {name: ${name}, labels: [{id: read, match: {path: /a}${label}}]}\n`;
  const folder = scratch({
    'one.yaml': `${declare('one', '')}rules: [{id: late, action: delay, duration: 1ms}]`,
    'two.yaml': declare('two', ', background: true'),
  });
  const { url } = await httpUpstream(t);
  const of = (name) => ({ url, profile: join(folder, `${name}.yaml`) });
  const proxy = await named(t, { second: of('two'), first: of('one') });
  const { verdict, notation } = await judge(
    proxy,
    [{ upstream: 'first', label: 'read' }],
    ['late'],
  );
  t.strictSame([verdict.result, notation], ['PASS', 'first:read*']);
  t.strictSame(
    proxy.records('response').map(({ origin }) => origin),
    ['native two', 'HARNESS / injected'],
  );
});

t.test('shipped scenarios keep to their own upstream, over HTTP and stdio', async (t) => {
  const proxy = await named(t, {
    server: { url: (await mockOpenCode(t)).url, profile: 'opencode' },
    agent: { url: 'stdio', profile: 'acp' },
    model: (await httpUpstream(t)).url,
  });
  const attempt = await proxy.client.attempt({ scenario: 'acp-prompt-fails', side: 'x' });
  const client = spawnTap(t, ['--attach', proxy.upstreams.agent], ['cat']);
  await textOf(`${proxy.upstreams.model}/a`);
  const prompt = [{ type: 'text', text: 'hello' }];
  client.send({ id: 1, method: 'session/prompt', params: { sessionId: 's', prompt } });
  await client.stdout.until('error');
  await attempt.note('outcome', { status: 'failed' });
  const { verdict, notation } = await attempt.end();
  t.strictSame(
    [verdict, notation],
    [{ result: 'PASS', reasons: [] }, 'model:GET /a agent:P*:error'],
  );

  const lost = spawnTap(t, ['--attach', `${proxy.control}/nobody`], ['cat']);
  t.equal(await lost.exited, 1);
  t.match(lost.stderr.text, 'no upstream of that name');
  await proxy.close();
  t.match(await cli(['report', proxy.capture]), { code: 0, stdout: /Upstream agent/ });
});

t.test("one upstream's stream is no evidence of another's events", async (t) => {
  const streaming = await httpUpstream(t, (_request, response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end('event: tick\ndata: {}\n\n'),
  );
  const proxy = await named(t, { loud: streaming.url, quiet: (await httpUpstream(t)).url });
  const resultOf = async (event) =>
    (await judge(proxy, { events: [{ event: 'tick', ...event }] })).verdict.result;
  t.equal(await resultOf({ upstream: 'loud', count: 1 }), 'PASS');
  t.equal(await resultOf({ upstream: 'quiet', count: 1 }), 'INSUFFICIENT');
  t.equal(await resultOf({ upstream: 'quiet', count: 0 }), 'INSUFFICIENT');
});

t.test('a credential that is seen on one upstream is scrubbed on the others', async (t) => {
  const [key, password] = ['plum-orchard-4471', 'walnut-harbour-9032'];
  const { url } = await httpUpstream(t);
  const withPassword = url.replace('//', `//me:${password}@`);
  const proxy = await named(
    t,
    { agent: { url, profile: 'opencode' }, model: withPassword },
    { bodies: 'full' },
  );
  await textOf(proxy.upstreams.agent, { headers: { authorization: `Bearer ${key}` } });
  await textOf(`${proxy.upstreams.model}/notes/${key}`, {
    method: 'POST',
    body: `${key} ${password}`,
  });
  await proxy.close();
  t.equal(
    proxy.records('response')[1].requestBody ?? proxy.records('request')[1].body,
    '[REDACTED] [REDACTED]',
  );
  const written =
    readFileSync(captureFile(proxy.capture), 'utf8') +
    JSON.stringify([manifestOf(proxy.capture), proxy.upstreams]);
  t.notMatch(written, new RegExp(`${key}|${password}`));
});

t.test('a capture of two upstreams verifies, exports, publishes and replays', async (t) => {
  const { model, tickets, proxy } = await twoUpstreams(t, { bodies: 'full' });
  await judge(proxy, [{ upstream: 'tickets', label: 'GET /a' }]);
  await proxy.close();
  const out = join(scratch(), 'public');
  const [verified, exported] = await Promise.all([
    cli(['verify', proxy.capture]),
    cli(['export', proxy.capture]),
    cli(['publish', proxy.capture, '--out', out]),
  ]);
  t.equal(verified.code, 0);
  const har = JSON.parse(exported.stdout);
  await t.resolves(validateHar(har));
  t.strictSame(
    har.log.entries.map((entry) => [entry['_upstream'], entry.request.url]),
    [
      ['model', `${model.url}/a`],
      ['tickets', `${tickets.url}/a`],
    ],
  );
  t.match(await cli(['report', '--strict', out]), { code: 0, stdout: /tickets:GET \/a/ });

  const ask = ({ upstreams }, name) => textOf(new URL('/a', upstreams[name]));
  const replay = await spawnProxy(t, [proxy.capture], { command: 'replay' });
  t.match(replay.upstreams.model, /\/v1$/);
  t.strictSame(
    [await ask(replay, 'tickets'), await ask(replay, 'model')],
    ['"tickets /a"', '"model /a"'],
  );
  t.strictSame([model.seen.length, tickets.seen.length], [1, 1]);

  const live = await echoing(t, 'live');
  const mixed = await named(t, { tickets: live.url }, { replay: { capture: proxy.capture } });
  t.equal(await ask(mixed, 'tickets'), '"live /a"');
  await mixed.close();
  t.match(mixed.records('run.end')[0].unused, [{ upstream: 'model' }]);
});

t.test('serve takes the flags, and lists the addresses on its ready line', async (t) => {
  const { url, stop } = await httpUpstream(t);
  const spare = await httpUpstream(t);
  await spare.stop();
  const listen = `b=${new URL(spare.url).port}`;
  const env = { FAULTLINE_UPSTREAM: `a=${url}/?x=1,b=${url}` };
  const proxy = await spawnProxy(t, ['--listen', listen, '--profile', 'b=opencode'], { env });
  t.strictSame(proxy.upstreams, { a: proxy.proxy, b: spare.url });
  t.strictSame(
    manifestOf(proxy.capture).upstreams.map(({ profile }) => profile),
    ['http', 'opencode'],
  );

  const unnamed = await spawnProxy(t, ['--upstream', spare.url, '--upstream', url]);
  t.equal(await textOf(unnamed.proxy), 'ok');
  await unnamed.stderr.until('only the last --upstream is used');
  await stop();
});

t.test('bad input is refused before anything starts', async (t) => {
  const { url } = await httpUpstream(t);
  const cwd = scratch({ 'r.yaml': 'rules:\n  - {id: r, match: {upstream: modle}, action: fail}' });
  const model = ['--upstream', `model=${url}`];
  const cases = [
    [[...model, ...model], '--upstream: model is given twice'],
    [[...model, '--profile', 'other=http'], /--profile: unknown upstream "other"/],
    [[...model, '--listen', 'other=0'], /--listen: unknown upstream "other"/],
    [[...model, '--listen', 'model=x'], '--listen model: expected PORT'],
    [[...model, '--upstream', url], 'give every upstream a name'],
    [['--upstream', 'model=nowhere'], '--upstream model: expected a URL'],
    [['--upstream', `1st=${url}`], /--upstream 1st: .*starting with a letter/],
    [[...model, '--rules', 'r.yaml'], /r\.yaml:2:.*unknown upstream "modle".*model/],
    [['--upstream', url, '--rules', 'r.yaml'], /unknown upstream "modle"/],
  ];
  for (const [flags, stderr] of cases)
    t.match(await cli(['serve', '--control', '0', ...flags], { cwd, timeout: 30_000 }), {
      code: 2,
      stderr,
    });
  const explored = await cli(['explore', ...model, '--rules', 'r.yaml', '--', 'touch', 'ran'], {
    cwd,
  });
  t.match(explored, { code: 2, stderr: /unknown upstream "modle"/ });
  t.strictSame(readdirSync(cwd), ['r.yaml']);

  await t.rejects(start({ upstreams: { model: { profile: 'http' } } }), /unknown upstream "model"/);
  await t.rejects(start({ upstream: `model=${url}` }), /as upstreams: { NAME: URL }/);
  const { proxy } = await twoUpstreams(t);
  await t.rejects(proxy.arm({ match: { upstream: 'other' }, action: 'fail' }), /unknown upstream/);
});

t.test(
  "an upstream's bad certificate fails the client's connection, and is recorded",
  async (t) => {
    const cwd = scratch();
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost';
    await run('openssl', [...request.split(' '), '-keyout', 'key', '-out', 'cert'], { cwd });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
    const secure = await listening(
      t,
      https.createServer({ key, cert }, (_request, response) => response.end()),
    );
    const proxy = await named(t, {
      secure: secure.url.replace('http', 'https'),
      plain: (await httpUpstream(t)).url,
    });
    await t.rejects(fetch(proxy.upstreams.secure));
    t.equal(await textOf(proxy.upstreams.plain), 'ok');
    t.match(proxy.records('response')[0], {
      upstream: 'secure',
      outcome: 'upstream-error',
      injected: false,
      error: { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' },
    });
  },
);

t.test('a driver declares upstreams, and starts a server after the proxy', async (t) => {
  const [model, spare] = await Promise.all([echoing(t, 'model'), httpUpstream(t)]);
  await spare.stop();
  const driver = `
    import { once } from 'node:events';
    import { createServer } from 'node:http';
    export default async (_command, side) => {
      const { upstreams } = await side.record({
        upstreams: { front: { url: '${spare.url}', profile: 't3' }, model: '${spare.url}' },
      });
      const get = async (url) => (await fetch(url)).text();
      const server = createServer(async (_request, response) => response.end(await get(upstreams.model + '/a')));
      await once(server.listen(${new URL(spare.url).port}, '127.0.0.1'), 'listening');
      side.defer(() => server.close().closeAllConnections());
      return { act: async (turn) => ({ status: 'completed', text: await get(turn.upstreams.front) }) };
    };`;
  const scenario = 'scenarios: [{id: s, expect: {any: [{upstream: model, label: GET /a}]}}]';
  const cwd = scratch({ 'driver.mjs': driver, 'r.yaml': scenario });
  const flags = [
    '--driver',
    './driver.mjs',
    '--side',
    'x=y',
    '--rules',
    'r.yaml',
    '--upstream',
    `model=${model.url}`,
  ];
  const { code, stdout, stderr } = await cli(['run', ...flags], { cwd });
  t.equal(code, 0, stderr);
  const [capture] = JSON.parse(stdout).captures;
  t.strictSame(
    manifestOf(capture).upstreams.map(({ profile }) => profile),
    ['t3', 'http'],
  );
  t.equal(
    recordsOf(capture, 'note').find(({ name }) => name === 'outcome').data.text,
    '"model /a"',
  );
});
