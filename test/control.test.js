import { once } from 'node:events';
import t from 'tap';
import { openStream, send } from './support/clients.js';
import { proxyTo, proxyToMock } from './support/proxy.js';

// As docs/limits.md states them.
const limits = { controlBodyBytes: 1 << 20, finishedAttemptBytes: 2 << 20 };

t.test('a body is JSON or YAML, whatever its content type says', async (t) => {
  const proxy = await proxyTo(t);
  const bodies = ['{"name":"n"}', 'name: n', '\ufeffname: n\r\n', '{name: n}'];
  const types = ['application/x-www-form-urlencoded', 'application/json', 'nonsense', 'text/plain'];
  for (const [at, body] of bodies.entries()) {
    t.match(await proxy.api('POST', '/notes', body, { 'content-type': types[at] }), {
      status: 201,
      json: { seq: at + 2 },
    });
  }
  t.match(await proxy.api('POST', '/attempts'), { status: 201, json: { id: 'a1' } });
});

t.test('a refusal names its cause, and changes nothing', async (t) => {
  const proxy = await proxyTo(t);
  await proxy.client.attempt({ id: 'open', directory: '/d' });
  await (await proxy.client.attempt({ id: 'done', directory: '/e' })).end();
  await proxy.api('POST', '/rules', { id: 'own', action: 'fail' });
  const { seq } = await proxy.client.status();
  const elsewhere = { directory: '/f' };
  const refusals = [
    [
      'POST /attempts',
      { ...elsewhere, rules: ['fail-s1', 'fial-s2'] },
      400,
      /did you mean "fail-s2"/,
    ],
    [
      'POST /attempts',
      { ...elsewhere, rules: [{ id: 'x', action: 'fial' }] },
      400,
      /rules\[0\]\.action.*"fail"/,
    ],
    ['POST /attempts', { scenario: 'R99' }, 400, /unknown scenario/],
    ['POST /attempts', { scenario: 'R09' }, 400, /side: is required/],
    ['POST /attempts', { scenario: 'R09', side: 'aftre' }, 400, /"after"/],
    ['POST /attempts', { directroy: '/f' }, 400, /"directory"/],
    ['POST /attempts', { ...elsewhere, id: 'a b' }, 400, /^id:/],
    ['POST /attempts', '{"id": [', 400, /body:1:\d+: not valid YAML or JSON/],
    ['POST /attempts', { ...elsewhere, id: 'done' }, 409, /used before/],
    ['POST /attempts', { directory: '/d/' }, 409, /attempt open/],
    ['POST /attempts', {}, 409, /attempt open/],
    [
      'POST /attempts',
      { ...elsewhere, rules: ['fail-m', { id: 'fail-m', action: 'reset' }] },
      409,
      /duplicate/,
    ],
    ['POST /rules', { id: 'own', action: 'reset' }, 409, /duplicate/],
    ['POST /rules', { id: 'x', action: 'fail', match: { label: 's2' } }, 400, /"S2"/],
    ['POST /rules/nope/arm', undefined, 404, /unknown rule/],
    ['DELETE /rules/nope', undefined, 404, /unknown rule/],
    ['GET /attempts/nope', undefined, 404, /unknown attempt/],
    ['POST /attempts/nope/end', undefined, 404, /unknown attempt/],
    ['POST /attempts/open/rules/nope/arm', undefined, 404, /unknown rule/],
    ['POST /attempts/done/rules/fail-m/arm', undefined, 409, /has ended/],
    ['POST /holds/release', { attempt: 'nope' }, 400, /unknown attempt/],
    ['POST /holds/release', { rule: 'gate-n' }, 400, /"gate-m"/],
    ['POST /notes', { attempt: 'nope', name: 'n' }, 400, /unknown attempt/],
    [
      'POST /notes',
      `{"name":"n","data":${'['.repeat(50_000)}${']'.repeat(50_000)}}`,
      400,
      /limit of 200/,
    ],
    [
      'POST /notes',
      { name: 'n', data: 'x'.repeat(limits.controlBodyBytes) },
      413,
      /limit of 1 MiB/,
    ],
    ['POST /runs', { name: '../escape' }, 400, /^name:/],
    ['GET /wait?type=note', undefined, 400, /attempt or after/],
    ['GET /wait?after=0', undefined, 400, /type: is required/],
    ['GET /wait?type=respones&after=0', undefined, 400, /"response"/],
    ['GET /wait?type=note&after=0&timeout=soon', undefined, 400, /duration/],
    ['GET /wait?type=note&after=0&timeout=10ms', undefined, 408, /note/],
    ['GET /atempts', undefined, 404, /GET \/attempts/],
    ['GET /attempts/%zz', undefined, 400, /not a valid url/i],
  ];
  for (const [call, body, status, message] of refusals) {
    t.match(
      await proxy.api(...call.split(' '), body),
      { status, json: { error: String, message } },
      `${call} ${message.source}`,
    );
  }
  t.equal((await proxy.client.status()).seq, seq);
});

t.test('a 421 is warned about', async (t) => {
  const proxy = await proxyTo(t);
  const { json } = await proxy.api('POST', '/rules', { id: 'x', action: 'fail', status: 421 });
  t.match(json.warnings, [/again after a 421/]);
});

t.test('a request from another site’s page is refused, by its Origin or Host', async (t) => {
  const { control } = await proxyTo(t);
  const status = async (headers) => (await send(control, '/status', { headers })).status;
  for (const origin of ['https://example.test', 'null', 'http://127.0.0.1:1'])
    t.equal(await status({ origin }), 403, origin);
  for (const host of ['example.test', '127.0.0.1.example.test:80'])
    t.equal(await status({ host }), 403, host);
  t.equal(await status({ origin: control }), 200);
  t.equal(await status({ host: 'localhost:9' }), 200);
});

t.test('a token guards every route but /health', async (t) => {
  const proxy = await proxyTo(t, undefined, { token: 'open-sesame' });
  const status = async (path, headers) => (await send(proxy.control, path, { headers })).status;
  const authorization = 'Bearer open-sesame';
  t.equal(await status('/health'), 200);
  for (const path of ['/', '/status', '/openapi.json', '/records', '/nope', '/health/../status'])
    t.equal(await status(path), 401, path);
  t.equal(await status('/status', { authorization: 'Bearer open-sesam' }), 401);
  t.equal(await status('/status', { authorization, host: 'proxy:4098' }), 200);
  t.equal(await status('/status', { authorization, origin: 'https://example.test' }), 403);
});

t.test('GET /wait finds a record, whether written long ago or still to come', async (t) => {
  const proxy = await proxyTo(t);
  const lines = [];
  while (lines.length < 100)
    lines.push(await proxy.client.note({ name: `n${lines.length}`, data: 'x'.repeat(2000) }));
  t.equal((await proxy.wait({ type: 'note' })).name, 'n0');
  t.equal((await proxy.wait({ type: 'note', after: lines[70], timeout: 0 })).name, 'n71');
  const coming = proxy.wait({ type: 'note', name: 'later' });
  await proxy.client.note({ name: 'decoy', data: { name: 'later' } });
  const seq = await proxy.client.note({ name: 'later' });
  t.same(await coming, proxy.records()[seq - 1]);
});

t.test('GET /records gives the capture, and follows it until the run ends', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.t3().skills();
  const attempt = await proxy.client.attempt();
  const parse = (text) =>
    text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  t.same(
    parse((await proxy.api('GET', '/records?after=1&attempt=&follow=0')).text),
    proxy.records().slice(1),
  );
  const follower = await openStream(proxy.control, `/records?follow=1&attempt=${attempt.id}`);
  await attempt.note('hello');
  await follower.until('hello');
  await proxy.close();
  await follower.closed;
  t.same(
    parse(follower.text).map(({ type }) => type),
    ['attempt.start', 'note', 'attempt.end'],
  );
});

t.test(
  'an ended attempt’s summary never changes, even after it is evicted from memory',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const first = await proxy.client.attempt({ id: 'first' });
    const summary = await first.end();
    await first.note('afterwards');
    const text = 'x'.repeat(limits.finishedAttemptBytes / 4);
    for (let round = 0; round < 5; round++) {
      const attempt = await proxy.client.attempt();
      await proxy.t3().prompt(text);
      await attempt.end();
    }
    await proxy.client.attempt({ id: 'open', directory: '/d' });
    t.same(await first.end(), summary);
    await t.rejects(proxy.client.attempt({ id: 'first', directory: '/e' }), { status: 409 });
    const { attempts } = (await proxy.api('GET', '/attempts')).json;
    t.same(
      attempts.map(({ id }) => id),
      ['first', 'a1', 'a2', 'a3', 'a4', 'a5', 'open'],
    );
  },
);

t.test(
  'ending an attempt waits for a step in flight, and gives up on one that hangs',
  async (t) => {
    const { proxy, upstream } = await proxyToMock(t);
    upstream.override = () => true;
    const attempt = await proxy.client.attempt({ rules: ['fail-s2'] });
    const replies = [proxy.t3().skills()];
    const [, response] = await once(upstream, 'seen');
    replies.push(proxy.t3().models());
    await once(upstream, 'seen');
    const ending = attempt.end();
    await attempt.wait({ type: 'rule.disarmed' });
    response.end('{"data":[]}');
    t.equal((await ending).notation, 'S1=[] M:pending');
    await proxy.close();
    await Promise.all(replies);
    t.match(proxy.records('response')[1], { attempt: attempt.id, outcome: 'shutdown' });
  },
);
