import { once } from 'node:events';
import t from 'tap';
import { rawSocket, send } from './support/clients.js';
import { proxyTo, proxyToMock } from './support/proxy.js';
import { httpUpstream, sendJson } from './support/servers.js';

const S1 = { label: 'S1' };
const ids = ({ json }) => json.data.map(({ id }) => id);

t.test('fail answers like OpenCode, and only its exchange is tagged', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const attempt = await proxy.client.attempt({ rules: ['fail-s2', 'fail-m'] });
  await proxy.api('POST', `/attempts/${attempt.id}/rules/fail-m/disarm`);
  const replies = await proxy.t3().resolve();
  t.same(
    replies.map(({ headers }) => headers.get('x-harness')),
    [null, null, 'injected; rule=fail-s2', null],
  );
  t.match(replies[2], { status: 503, json: { _tag: 'ServiceUnavailableError', message: String } });
  t.equal(upstream.seen.length, 3);
  t.same(
    proxy
      .records('response')
      .map(({ origin }) => origin)
      .join(),
    'native OpenCode,native OpenCode,HARNESS / injected,native OpenCode',
  );
  const summary = await attempt.end();
  t.hasStrict(summary, {
    sequence: ['S1', 'M', 'S2', 'P'],
    rules: { fired: ['fail-s2'], unused: ['fail-m'] },
    injected: true,
    verdict: null,
  });
  const lines = proxy.records();
  t.match(lines[summary.steps[2].responseLine - 1], {
    type: 'response',
    label: 'S2',
    rule: 'fail-s2',
  });
  t.equal(summary.cite, `capture.ndjson:L${attempt.seq}-L${lines.length}`);
  t.notOk(
    (await proxy.t3().resolve()).some(({ status }) => status !== 200),
    'the next turn is untouched',
  );
});

t.test('fail takes a status, headers and a body', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.arm({
    action: 'fail',
    status: 429,
    headers: { 'Retry-After': 3, 'content-length': 1 },
    body: 'slow down',
  });
  t.match(await send(proxy.proxy, '/'), {
    status: 429,
    text: 'slow down',
    headers: { 'retry-after': '3', 'content-length': '9' },
  });
});

t.test('stage decides whether the request reaches the upstream', async (t) => {
  for (const action of ['fail', 'reset']) {
    for (const [stage, seen] of [
      ['request', 0],
      ['response', 1],
    ]) {
      const { proxy, upstream } = await proxyToMock(t);
      await proxy.arm({ match: { label: 'P' }, action, stage });
      const reply = await send(proxy.proxy, '/api/session/s/prompt', {
        method: 'POST',
        body: '{}',
      });
      t.match(reply, action === 'fail' ? { status: 503 } : { error: 'ECONNRESET' });
      t.equal(upstream.seen.length, seen);
      const native = seen ? { status: 200 } : undefined;
      t.match(proxy.records('response'), [
        { injected: true, outcome: action === 'fail' ? 'complete' : 'reset', native },
      ]);
    }
  }
});

t.test(
  'a rewritten body agrees with its headers, and the record also keeps the original facts',
  async (t) => {
    const cases = [
      [{ action: 'empty-list' }, []],
      [{ action: 'remove-items', ids: ['other'] }, ['greet']],
      [{ action: 'patch', patch: { data: [{ id: 'é' }], location: { extra: 1 } } }, ['é']],
    ];
    for (const [rule, expected] of cases) {
      const { proxy } = await proxyToMock(t);
      await proxy.arm({ match: S1, ...rule });
      const reply = await proxy.t3().skills();
      t.same(ids(reply), expected);
      t.equal(reply.json.location.directory, '/work/p');
      t.same(
        ['etag', 'content-encoding', 'content-length'].map((name) => reply.headers.get(name)),
        [null, null, String(Buffer.byteLength(reply.text))],
      );
      const [{ facts, native }] = proxy.records('response');
      t.same(
        [facts, native],
        [{ skills: expected }, { status: 200, facts: { skills: ['greet', 'other'] } }],
      );
    }
  },
);

t.test('empty-body is an error, not an empty list', async (t) => {
  const { proxy } = await proxyToMock(t);
  const attempt = await proxy.client.attempt({ rules: [{ id: 'r', action: 'empty-body' }] });
  t.hasStrict(await proxy.t3().skills(), { status: 200, text: '' });
  await proxy.t3().prompt('hi');
  t.equal((await attempt.end()).notation, 'S1*:error P*(-):error');
});

t.test('a rule that cannot apply to a reply is skipped, and does not count as fired', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  await proxy.arm({ action: 'empty-list', times: 1 });
  const unsuitableReplies = [
    (r) => sendJson(r, { data: [1] }, 401),
    (r) => sendJson(r, { data: {} }),
    (r) => r.end('text'),
    (r) => r.destroy(),
  ];
  for (const answer of unsuitableReplies) {
    upstream.override = (_request, response) => (answer(response), true);
    t.equal((await send(proxy.proxy, '/api/skill')).headers?.['x-harness'], undefined);
  }
  t.match(
    proxy.records('fault.skipped').map(({ reason }) => reason),
    [/401/, /no data list/, /not JSON/, /upstream-error/],
  );
  t.notOk(proxy.records('response').some(({ injected, native }) => injected || native));
  upstream.override = undefined;
  upstream.skills = [];
  await proxy.t3().skills();
  t.equal(proxy.records('fault').length, 1, 'emptying an empty list is a firing');
});

t.test('hold-until-released holds a request until the control API releases it', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const attempt = await proxy.client.attempt({ rules: ['gate-s1'] });
  const reply = proxy.t3().skills();
  const { exchange } = await attempt.wait({ type: 'fault' });
  t.match(await proxy.client.holds(), [
    { exchange, label: 'S1', rule: 'gate-s1', attempt: attempt.id },
  ]);
  t.equal(await attempt.release({ label: 'M' }), 0);
  t.equal(upstream.seen.length, 0);
  t.equal(await attempt.release({ exchange }), 1);
  t.same(ids(await reply), ['greet', 'other']);
  t.match(proxy.records().slice(-2), [
    { type: 'release', by: 'api' },
    { type: 'response', injected: true, native: undefined },
  ]);
});

t.test('a request abandoned while held is never forwarded', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { path: '/held' }, action: 'hold-until-released' });
  for (const [at, size] of [0, 2 << 20].entries()) {
    const client = rawSocket(
      t,
      proxy.proxy,
      `POST /held HTTP/1.1\r\nHost: x\r\nContent-Length: ${size}\r\n\r\n${'x'.repeat(size)}`,
    );
    await proxy.wait({ type: 'fault', exchange: at + 1 });
    client.socket.end();
    t.match(await proxy.wait({ type: 'response', exchange: at + 1 }), {
      outcome: 'client-abort',
      injected: true,
    });
  }
  t.equal(await proxy.client.release(), 0);
  await send(proxy.proxy, '/after');
  t.same(
    upstream.seen.map(({ url }) => url),
    ['/after'],
  );
});

t.test(
  'ending an attempt releases hold-until-released requests, and resets hold-until-timeout ones',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const attempt = await proxy.client.attempt({ rules: ['gate-s1', 'hold-m'] });
    const gated = proxy.t3().skills();
    await attempt.wait({ type: 'fault', label: 'S1' });
    const held = proxy.t3().models();
    await attempt.wait({ type: 'fault', label: 'M' });
    t.equal((await proxy.client.holds()).length, 1, 'a timeout hold cannot be released');
    t.equal((await attempt.end()).notation, 'S1*=[greet,other] M*:pending');
    t.equal((await gated).status, 200);
    t.ok((await held).error);
    t.match(proxy.records('release'), [{ by: 'end' }]);
  },
);

t.test('a rule disarmed while the upstream is still answering holds nothing', async (t) => {
  const upstream = await httpUpstream(t, () => {});
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ action: 'hold-until-timeout', stage: 'response' });
  const reply = send(proxy.proxy, '/');
  const [, response] = await once(upstream, 'seen');
  await proxy.api('DELETE', '/rules/r');
  response.end('late');
  t.equal((await reply).text, 'late');
  t.match(proxy.records('fault.skipped'), [{ reason: /disarmed/ }]);
});

t.test(
  'delay and throttle deliver the real bytes, and take at least the time that the rule sets',
  async (t) => {
    const body = Buffer.alloc(2000, 'x');
    const upstream = await httpUpstream(t, (_request, response) => response.end(body));
    for (const rule of [
      { action: 'delay', duration: '0.1s', jitter: 20 },
      { action: 'throttle', bytesPerSecond: 20_000 },
    ]) {
      const proxy = await proxyTo(t, upstream);
      await proxy.arm(rule);
      t.same((await send(proxy.proxy, '/')).body, body);
      t.ok(proxy.records('response')[0].durationMs >= 100, rule.action);
    }
  },
);

t.test('truncate breaks the connection after exactly its bytes', async (t) => {
  const upstream = await httpUpstream(
    t,
    ({ url }, response) => (url === '/chunked' && response.write(''), response.end('0123456789')),
  );
  for (const path of ['/sized', '/chunked']) {
    for (const [bytes, error] of [
      [0, 'INCOMPLETE'],
      [4, 'INCOMPLETE'],
      [10, undefined],
    ]) {
      const proxy = await proxyTo(t, upstream);
      await proxy.arm({ action: 'truncate', bytes });
      t.hasStrict(await send(proxy.proxy, path), {
        status: 200,
        text: '0123456789'.slice(0, bytes),
        error,
      });
      t.hasStrict(proxy.records('response')[0], {
        bytes,
        injected: bytes < 10,
        outcome: error ? 'reset' : 'complete',
      });
    }
  }
});
