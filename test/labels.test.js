import t from 'tap';
import { openStream, send } from './support/clients.js';
import { proxyToMock } from './support/proxy.js';

const labels = (proxy) => proxy.records('request').map(({ label }) => label);
const lastRequest = (proxy) => proxy.records('request').at(-1);

t.test(
  'a request’s label depends on its place in the turn, even with no attempt open',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const client = await proxy.t3().open();
    const [s, m] = [client.skills, client.models];
    const post = (verb) => () => client.post(verb);
    const calls = [
      m,
      s,
      m,
      m,
      s,
      m,
      s,
      post('prompt'),
      m,
      m,
      s,
      s,
      m,
      post('command'),
      m,
      post('compact'),
      m,
      client.commands,
      post('interrupt'),
    ];
    for (const call of calls) await call();
    await send(proxy.proxy, '/api/skill', { method: 'POST' });
    await send(proxy.proxy, '/api/skill/greet');
    const expected =
      'M:setup S1 M M:extra S2 M:extra S3 P M:post-turn M:setup S1 S2 M:extra command M:post-turn compact M:post-turn command-list interrupt';
    t.same(labels(proxy), [undefined, ...expected.split(' '), undefined, undefined]);
  },
);

t.test('a directory is one directory however it is spelled', async (t) => {
  const { proxy } = await proxyToMock(t);
  await send(proxy.proxy, '/api/skill?location%5Bdirectory%5D=%2Fa+b%2Fc');
  await send(proxy.proxy, '/api/skill?location[directory]=/a%20b/x/../c/');
  await send(proxy.proxy, '/api/skill', { headers: { 'X-OpenCode-Directory': '%2Fa%20b%2Fc' } });
  await send(proxy.proxy, '/api/skill?location[directory]=/other', {
    headers: { 'x-opencode-directory': '/a b/c' },
  });
  t.match(proxy.records('request'), [
    { label: 'S1', directory: '/a b/c', attribution: 'query' },
    { label: 'S2', directory: '/a b/c' },
    { label: 'S3', directory: '/a b/c', attribution: 'header' },
    { label: 'S1', directory: '/other' },
  ]);
});

t.test(
  'the start and end of an attempt each close the open turn, but a read after a prompt stays post-turn',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const client = await proxy.t3().open();
    await client.skills();
    const first = await proxy.client.attempt({ directory: '/work/p/' });
    await client.skills();
    await first.end();
    await client.models();
    const second = await proxy.client.attempt();
    await client.prompt('hi');
    await second.end();
    await client.models();
    t.same(labels(proxy).slice(1), ['S1', 'S1', 'M:setup', 'P', 'M:post-turn']);
  },
);

t.test('a session’s directory is learned from replies, events and moves', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const client = await proxy.t3('/first').open();
  const placed = async (who) => (await who.prompt('hi'), lastRequest(proxy));
  t.match(await placed(client), {
    directory: '/first',
    attribution: 'session',
    session: client.session,
  });
  await client.post('move', { directory: '/second/' });
  t.equal((await placed(client)).directory, '/second');

  const stream = await openStream(proxy.proxy);
  const data = { sessionID: client.session, location: { directory: '/third' } };
  upstream.event('session.moved', undefined, { data, location: { directory: '/second' } });
  upstream.event('session.step.ended', client.session, { location: { directory: '/second' } });
  upstream.event('session.text.delta', 'ses_new', { location: { directory: '/fourth' } });
  await stream.until('ses_new');
  t.equal((await placed(client)).directory, '/third');
  t.equal((await placed(proxy.t3('', 'ses_new'))).directory, '/fourth');

  await proxy.arm({ match: { path: '**/move' }, action: 'fail', status: 200 });
  await client.post('move', { directory: '/never' });
  t.equal(
    (await placed(client)).directory,
    '/third',
    'a move that never reached the upstream does not change the directory',
  );
});

t.test(
  'a prompt of an unknown session is attributed only when one attempt could own it',
  async (t) => {
    const { proxy } = await proxyToMock(t);
    const placed = async (session) => (
      await proxy.t3('', session).prompt('hi'),
      lastRequest(proxy)
    );
    await proxy.client.attempt({ id: 'a', directory: '/a' });
    t.match(await placed('ses_1'), {
      attempt: 'a',
      directory: '/a',
      attribution: 'only-open-attempt',
    });
    await proxy.client.attempt({ id: 'b', directory: '/b', session: 'ses_b' });
    t.match(await placed('ses_1'), {
      attempt: undefined,
      directory: undefined,
      attribution: 'ambiguous',
    });
    await proxy.t3('/a').skills();
    t.match(await placed('ses_b'), { attempt: 'b', attribution: 'attempt-session' });
    t.match(await placed('ses_1'), { attempt: 'a', attribution: 'only-open-turn' });
    await proxy.t3('/a').skills();
    await proxy.t3('/b').skills();
    t.match(await placed('ses_1'), { attempt: undefined, attribution: 'ambiguous' });
  },
);

t.test('attempts in different directories run side by side', async (t) => {
  const { proxy } = await proxyToMock(t);
  const sides = await Promise.all(
    ['fail-s1', 'fail-m', 'fail-s2'].map(async (rule) => {
      const client = await proxy.t3(`/${rule}`).open();
      const attempt = await proxy.client.attempt({ directory: client.directory, rules: [rule] });
      await client.resolve();
      return (await attempt.end()).notation;
    }),
  );
  t.same(sides, [
    'S1*:error M S2=[greet,other] P(greet)',
    'S1=[greet,other] M*:error S2=[greet,other] P(greet)',
    'S1=[greet,other] M S2*:error P(greet)',
  ]);
});
