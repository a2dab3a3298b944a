import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { send } from './support/clients.js';
import { proxyTo, proxyToMock, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

async function statuses(proxy, count, path = '/') {
  const seen = [];
  while (seen.length < count) seen.push((await send(proxy.proxy, path)).status);
  return seen;
}

t.test('every field of a match must hold', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { session } = await proxy.t3('/d').open();
  const match = {
    label: 'P',
    method: 'post',
    path: '/api/*/**/prompt',
    directory: '/d/',
    session,
    query: { n: 1 },
    headers: { 'X-Who': 'me' },
    body: { skills: [{ id: 'a' }], nested: { x: 1 } },
  };
  const body = JSON.stringify({ text: '', skills: [{ id: 'a' }], nested: { x: 1, y: 2 } });
  const misses = [
    ['label', { label: 'S1' }],
    ['method', { method: 'PUT' }],
    ['path', { path: '/api/*/prompt' }],
    ['directory', { directory: '/d/e' }],
    ['session', { session: 'ses_other' }],
    ['query.n', { query: { n: 2 } }],
    ['headers.x-who', { headers: { 'x-who': 'Me' } }],
    ['body.skills', { body: { skills: [{}] } }],
    ['body.nested.x', { body: { nested: { x: '1' } } }],
  ];
  const rules = misses.map(([, change], at) => ({
    id: `miss-${at}`,
    match: { ...match, ...change },
    action: 'reset',
  }));
  const attempt = await proxy.client.attempt({
    rules: [...rules, { id: 'hit', match, action: 'fail' }],
  });
  const reply = await send(proxy.proxy, `/api/session/${session}/prompt?n=1&m=2`, {
    method: 'POST',
    headers: { 'x-who': 'me' },
    body,
  });
  t.equal(reply.status, 503);
  t.same(
    (await attempt.end()).nearestMisses.map(({ field }) => field),
    misses.map(([field]) => field),
  );
});

t.test('a body rule reads the JSON of any route, and forwards it unchanged', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { body: { op: 'delete' } }, action: 'fail' });
  const post = (body) =>
    send(proxy.proxy, '/rpc', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
  t.equal((await post('{"op":"delete","id":1}')).status, 503);
  t.equal((await post('{ "op" : "read" }')).status, 200);
  t.equal(upstream.seen[0].body.toString(), '{ "op" : "read" }');
});

t.test('skip and times count from arming', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  await proxy.arm({ action: 'fail', skip: 1, times: 2, armed: false });
  t.same(await statuses(proxy, 1), [200], 'a rule that is only defined does nothing');
  for (const round of [1, 2]) {
    await proxy.api('POST', '/rules/r/arm');
    t.same(await statuses(proxy, 4), [200, 503, 503, 200], `arming ${round}`);
  }
  await proxy.api('POST', '/rules/r/disarm');
  t.match(proxy.records('rule.disarmed'), [{ rule: 'r', fired: 4 }]);
});

t.test(
  'an attempt’s rule wins, then the earliest armed, and a rule that loses still counts toward its skip',
  async (t) => {
    const proxy = await proxyTo(t, await httpUpstream(t));
    await proxy.arm({ id: 'first', action: 'fail', status: 501, times: 1 });
    await proxy.arm({ id: 'second', action: 'fail', status: 502, skip: 3 });
    await proxy.client.attempt({ rules: [{ id: 'own', action: 'fail', status: 500, times: 1 }] });
    t.same(await statuses(proxy, 4), [500, 501, 200, 502]);
  },
);

t.test('the same seed gives the same faults, whatever else is armed', async (t) => {
  const upstream = await httpUpstream(t);
  const faults = async (seed, withNoise) => {
    const proxy = await proxyTo(t, upstream, { seed });
    if (withNoise)
      await proxy.arm({ id: 'noise', match: { path: '/noise' }, action: 'fail', probability: 0.5 });
    await proxy.arm({ match: { path: '/' }, action: 'fail', probability: 0.5 });
    await statuses(proxy, withNoise ? 5 : 0, '/noise');
    return statuses(proxy, 60);
  };
  const first = await faults(1);
  const failures = first.filter((status) => status === 503).length;
  t.ok(failures > 15 && failures < 45, `${failures} of 60`);
  t.same(await faults(1, true), first);
  t.notSame(await faults(2), first);
});

t.test('an unused rule names its nearest miss', async (t) => {
  const { proxy } = await proxyToMock(t);
  const skipping = { id: 'skipping', match: { label: 'S1' }, action: 'fail', skip: 1 };
  const attempt = await proxy.client.attempt({ rules: ['fail-s2', skipping, 'turn-end-lost'] });
  await send(proxy.proxy, '/other');
  await proxy.t3().skills();
  await proxy.t3().prompt('hi');
  const open = (await proxy.api('GET', `/attempts/${attempt.id}`)).json;
  const { nearestMisses, steps } = await attempt.end();
  t.match(nearestMisses, [
    { rule: 'fail-s2', field: 'label', expected: 'S2', actual: 'S1', line: steps[0].requestLine },
    { rule: 'skipping', field: 'skip' },
    { rule: 'turn-end-lost', message: /no message arrived/ },
  ]);
  t.same(open.nearestMisses, nearestMisses);
});

t.test('reload swaps the files’ rules, and a broken edit changes nothing', async (t) => {
  const folder = scratch();
  const write = (more) =>
    writeFileSync(join(folder, 'r.yaml'), `rules:\n  - { id: own, action: fail, ${more} }\n`);
  write('status: 500');
  const proxy = await proxyTo(t, await httpUpstream(t), { rules: [folder] });
  await proxy.arm({ id: 'defined', action: 'reset', armed: false });
  await proxy.api('POST', '/rules/own/arm');
  const attempt = await proxy.client.attempt({ directory: '/d', rules: ['own'] });

  write('staus: 501');
  t.match(await proxy.api('POST', '/rules/reload'), {
    status: 400,
    json: { message: /r\.yaml:2:\d+: .*"status"/ },
  });
  t.same(await statuses(proxy, 1), [500]);
  write('status: 501');
  t.equal((await proxy.api('POST', '/rules/reload')).status, 200);
  t.same(await statuses(proxy, 1), [501], 'an armed rule stays armed, as edited');
  for (const verb of ['disarm', 'arm'])
    await proxy.api('POST', `/attempts/${attempt.id}/rules/own/${verb}`);
  t.same(
    await statuses(proxy, 1, '/?location[directory]=/d'),
    [500],
    'an open attempt keeps its own',
  );
  writeFileSync(join(folder, 'r.yaml'), '');
  const { json } = await proxy.api('POST', '/rules/reload');
  t.same(await statuses(proxy, 1), [200]);
  t.ok(json.rules.some(({ id }) => id === 'defined'));
});

t.test('an SSE event with no name and no type matches `event: message`', async (t) => {
  const events = [
    'data: plain',
    'event:\ndata: blank',
    'event: message\ndata: named',
    'data: {"type":"message"}',
    'data: {"type":"typed"}',
    'event: other\ndata: {"op":1}',
  ].map((event) => `${event}\n\n`);
  const profileWith = (id, match) => {
    const file = JSON.stringify({ profile: { name: 'own', events: [{ id, match }] } });
    return join(scratch({ 'own.json': file }), 'own.json');
  };
  for (const [profile, event, type, body, left] of [
    [undefined, 'message', 'text/event-stream', events, events.slice(4)],
    [undefined, 'message', 'application/x-ndjson', ['{}\n'], ['{}\n']],
    [
      profileWith('word', { event: 'message' }),
      'word',
      'text/event-stream',
      events,
      events.slice(4),
    ],
    [
      profileWith('message', { event: 'other' }),
      'message',
      'text/event-stream',
      events,
      [events[0], events[1], events[4]],
    ],
  ]) {
    const upstream = await httpUpstream(t, (_request, response) =>
      response.writeHead(200, { 'content-type': type }).end(body.join('')),
    );
    const proxy = await proxyTo(t, upstream, { profile });
    await proxy.arm({ match: { event }, action: 'drop' });
    t.equal((await send(proxy.proxy, '/')).text, left.join(''));
  }
});

t.test('a repeated header matches by either value, or by both joined', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  const got = [];
  for (const value of ['a', 'b', 'a, b', 'b, a', 'c']) {
    const rules = [{ id: 'r', match: { headers: { 'X-Tag': value } }, action: 'fail' }];
    const attempt = await proxy.client.attempt({ rules });
    got.push(
      (await send(proxy.proxy, '/', { headers: { 'x-TAG': ['a', 'b'], other: 'c' } })).status,
    );
    await attempt.end();
  }
  t.strictSame(got, [503, 503, 503, 200, 200]);
});
