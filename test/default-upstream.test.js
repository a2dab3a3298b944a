// With a default upstream, the other upstreams are recorded, and matter only to what names them.
import t from 'tap';
import { start } from '../dist/index.js';
import { cli, recordsOf } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const { url } = await httpUpstream(t);

async function startTwo(t) {
  const proxy = await start({
    temporary: true,
    profile: 'http',
    upstreams: { main: url, extra: url },
    defaultUpstream: 'main',
  });
  t.teardown(() => proxy.close());
  const statusOf = async (name) => {
    const reply = await fetch(`${proxy.upstreams[name]}/ping`);
    await reply.text();
    return reply.status;
  };
  return { proxy, statusOf };
}

const ping = { label: 'GET /ping' };

t.test('a rule, step, limit or wait that names no upstream is about the default one', async (t) => {
  const { proxy, statusOf } = await startTwo(t);
  const attempt = await proxy.client.attempt({
    scenario: {
      id: 'wide',
      rules: [{ id: 'all', action: 'fail', status: 503 }],
      expect: { any: { steps: [{ ...ping, status: 503 }], atMost: [{ requests: 1 }] } },
    },
  });
  t.strictSame([await statusOf('extra'), await statusOf('main')], [200, 503]);
  t.equal((await attempt.wait({ type: 'response' })).upstream, 'main');
  const { verdict, notation, steps } = await attempt.end();
  t.strictSame([verdict.result, notation, steps.length], ['PASS', 'GET /ping*:error', 1]);
  t.strictSame(
    recordsOf(proxy.capture, 'request').map((line) => [line.upstream, line.attempt]),
    [
      ['extra', attempt.id],
      ['main', attempt.id],
    ],
  );
});

t.test('a scenario can fault and expect another upstream by its name', async (t) => {
  const { proxy, statusOf } = await startTwo(t);
  const attempt = await proxy.client.attempt({
    scenario: {
      id: 'named',
      rules: [{ id: 'all', match: { upstream: 'extra' }, action: 'fail', status: 503 }],
      expect: { any: [ping, { ...ping, upstream: 'extra', status: 503 }] },
    },
  });
  t.strictSame([await statusOf('main'), await statusOf('extra')], [200, 503]);
  const { verdict, notation } = await attempt.end();
  t.strictSame([verdict.result, notation], ['PASS', 'GET /ping extra:GET /ping*:error']);
});

t.test('an unknown default is refused', async (t) => {
  const options = { temporary: true, upstreams: { main: url }, defaultUpstream: 'mian' };
  await t.rejects(start(options), /defaultUpstream: unknown upstream "mian"/);
});

t.test('a wrong --agent is refused before T3 starts', async (t) => {
  const run = ['run', '--driver', 't3', '--side', 't3=./no-t3'];
  for (const [flags, message] of [
    [['--agent', 'node'], '--agent: needs --profile acp'],
    [['--profile', 'acp', '--agent', './missing'], 'missing: no such executable'],
    [['--profile', 'acp', '--agent', 'node', '--opencode', '1.19.6'], 'cannot be given with'],
  ]) {
    const { code, stderr } = await cli([...run, ...flags]);
    t.equal(code, 2);
    t.match(stderr, message);
  }
});
