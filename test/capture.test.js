import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import zlib from 'node:zlib';
import t from 'tap';
import { openStream, send } from './support/clients.js';
import {
  captureFile,
  cli,
  manifestOf,
  proxyTo,
  proxyToMock,
  recordsOf,
  scratch,
} from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

t.test(
  'each record’s seq is its line number, and the manifest holds the file’s checksum',
  async (t) => {
    const { proxy, upstream } = await proxyToMock(t, {
      name: 'after',
      meta: { model: 'm' },
      seed: 7,
    });
    await send(proxy.proxy, '/api/info');
    await proxy.t3().resolve('line\u2028break\n');
    t.match(manifestOf(proxy.capture), { complete: false, opencodeVersion: '2.2.5' });
    await proxy.close();
    const records = proxy.records();
    const bytes = readFileSync(captureFile(proxy.capture));
    t.match(basename(proxy.capture), /^\d{4}-\d\d-\d\dT[\d-]+Z-after$/);
    t.same(
      records.map(({ seq }) => seq),
      records.map((_, at) => at + 1),
    );
    t.notMatch(bytes.toString(), '\u2028', 'no character that some tools count as a line break');
    t.match([records[0], records.at(-1)], [{ type: 'run.start', format: 1 }, { type: 'run.end' }]);
    t.hasStrict(manifestOf(proxy.capture), {
      run: records[0].run,
      name: 'after',
      upstream: upstream.url,
      meta: { model: 'm' },
      seed: 7,
      injection: { armed: false, fired: false },
      complete: true,
      lines: records.length,
      sha256: createHash('sha256').update(bytes).digest('hex'),
    });
  },
);

t.test('two runs at once never share a directory', async (t) => {
  const captures = scratch();
  const proxies = await Promise.all([1, 2, 3].map(() => proxyTo(t, undefined, { captures })));
  t.equal(new Set(proxies.map(({ capture }) => capture)).size, 3);
});

t.test('a request or response is in the capture before the other side receives it', async (t) => {
  const late = [];
  const has = (type, exchange) =>
    proxy.records(type).some((record) => record.exchange === exchange);
  const replies = [
    (r) => r.end('sized'),
    (r) => (r.write('chun'), r.end('ked')),
    (r) => r.writeHead(204).end(),
    (r) => r.end(),
  ];
  const upstream = await httpUpstream(t, ({ url }, response) => {
    const exchange = Number(url.slice(1));
    if (!has('request', exchange)) late.push(`request ${exchange}`);
    replies[exchange % replies.length](response);
  });
  const proxy = await proxyTo(t, upstream);
  for (let exchange = 1; exchange <= 40; exchange++) {
    await send(proxy.proxy, `/${exchange}`);
    if (!has('response', exchange)) late.push(`response ${exchange}`);
  }
  t.same(late, []);
});

t.test('facts are read from compressed bodies, whose bytes pass unchanged', async (t) => {
  const list = JSON.stringify({ data: [{ id: 'greet' }] });
  const bodies = [
    ['gzip', zlib.gzipSync(list)],
    ['deflate', zlib.deflateSync(list)],
    ['deflate', zlib.deflateRawSync(list)],
    ['br', zlib.brotliCompressSync(list)],
    ['gzip, br', zlib.brotliCompressSync(zlib.gzipSync(list))],
  ];
  const upstream = await httpUpstream(t, (_request, response) => {
    const [coding, bytes] = bodies[upstream.seen.length - 1];
    response.setHeader('content-encoding', coding).end(bytes);
  });
  const proxy = await proxyTo(t, upstream);
  for (const [coding, bytes] of bodies) {
    t.same((await send(proxy.proxy, '/api/skill')).body, bytes);
    t.same(proxy.records('response').at(-1).facts, { skills: ['greet'] }, coding);
  }
});

t.test('a body that cannot be read gives no skills, and is an error', async (t) => {
  const bodies = ['', 'not json', '{"data":null}', '{"data":[{"id":"a"},{}]}'];
  const upstream = await httpUpstream(t, (_request, response) =>
    response.end(bodies[upstream.seen.length - 1]),
  );
  const proxy = await proxyTo(t, upstream);
  const attempt = await proxy.client.attempt();
  for (const _ of bodies) await send(proxy.proxy, '/api/skill');
  const { steps, notation } = await attempt.end();
  t.equal(notation, 'S1:error S2:error S3:error S4:error');
  t.notOk(steps.some(({ facts }) => 'skills' in facts));
});

t.test('a prompt’s facts come from its request', async (t) => {
  const { proxy } = await proxyToMock(t);
  const files = [
    { uri: 'file:///x/a.txt' },
    { uri: 'data:text/plain,private', name: 'b.txt' },
    { uri: 'data:,private' },
  ];
  await proxy.t3().post('prompt', { text: 'hi', skills: null, files });
  await proxy.t3().prompt('go', ['b', 'a'], { delivery: 'steer' });
  t.strictSame(
    proxy.records('request').map(({ facts }) => facts),
    [
      { text: 'hi', skills: [], delivery: null, files: ['a.txt', 'b.txt', '(unnamed)'] },
      { text: 'go', skills: ['b', 'a'], delivery: 'steer', files: [] },
    ],
  );
});

t.test('past a limit, traffic passes whole and is marked uninspected', async (t) => {
  const padded = (size) => Buffer.from('{"data":[{"id":"greet"}]}'.padEnd(size));
  const deep = Buffer.from(`{"data":[],"x":${'['.repeat(100_000)}${']'.repeat(100_000)}}`);
  const bodyLimit = 32 << 20;
  const bodies = [padded(bodyLimit), padded(bodyLimit + 1), deep];
  const upstream = await httpUpstream(t, ({ method }, response) =>
    response.end(method === 'GET' ? bodies[upstream.seen.length - 1] : ''),
  );
  const proxy = await proxyTo(t, upstream);
  for (const body of bodies) t.ok((await send(proxy.proxy, '/api/skill')).body.equals(body));
  t.match(proxy.records('response'), [
    { facts: { skills: ['greet'] }, uninspected: undefined },
    { facts: { skills: undefined }, uninspected: /32 MiB/ },
    { facts: { skills: undefined }, uninspected: /deeper/ },
  ]);
  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    await send(proxy.proxy, '/api/session/s/prompt', { method: 'POST', headers, body: bodies[1] });
    t.ok(upstream.seen.at(-1).body.equals(bodies[1]));
    t.match(proxy.records('request').at(-1), {
      label: 'P',
      uninspected: /32 MiB/,
      facts: { skills: undefined },
    });
  }
});

t.test('only full mode stores headers and bodies', async (t) => {
  const upstream = await httpUpstream(t, (_request, response, body) =>
    response.setHeader('x-reply', ['one', 'two']).end(body),
  );
  const bodies = [
    '{"plain":1}',
    'plain text',
    '{"plain":12345678901234567890}',
    Buffer.from([0xff, 0]),
  ];
  const [facts, full] = [
    await proxyTo(t, upstream),
    await proxyTo(t, upstream, { bodies: 'full' }),
  ];
  for (const { proxy } of [facts, full]) {
    for (const body of bodies)
      await send(proxy, '/', { method: 'POST', headers: { 'x-sent': 'plain' }, body });
  }
  t.notMatch(JSON.stringify(facts.records()), /plain|"one"/);
  t.equal(full.records('request')[0].headers['x-sent'], 'plain');
  t.same(full.records('response')[0].headers['x-reply'], ['one', 'two']);
  for (const field of ['body', 'requestBody']) {
    t.strictSame(
      full.records('response').map((record) => record[field]),
      [{ plain: 1 }, bodies[1], bodies[2], '/wA='],
    );
  }
});

t.test('stored JSON stays one valid line, however its sender spaced it', async (t) => {
  const bodies = ['\ufeff{"a":1}', '\r\n{\r\t"a"\n: 1 }\n\n', ' {"a":1}\t'];
  const upstream = await httpUpstream(t, (_request, response) =>
    response.end(bodies[upstream.seen.length - 1]),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  for (const _ of bodies) await send(proxy.proxy, '/');
  await proxy.close();
  t.strictSame(
    proxy.records('response').map(({ body }) => body),
    bodies.map(() => ({ a: 1 })),
  );
  t.equal((await cli(['verify', proxy.capture])).code, 0);
});

t.test('200 attempts in a row give one sequence, with M ended before S2 starts', async (t) => {
  const { proxy } = await proxyToMock(t);
  const client = await proxy.t3().open();
  const outcomes = new Set();
  for (let round = 0; round < 200; round++) {
    const attempt = await proxy.client.attempt({ rules: ['fail-s2'] });
    await client.resolve();
    const { notation, steps } = await attempt.end();
    outcomes.add(`${notation} ${steps[1].responseLine < steps[2].requestLine}`);
  }
  t.same([...outcomes], ['S1=[greet,other] M S2*:error P(greet) true']);
});

t.test(
  'a new run closes the open exchanges, disarms the rules and starts a new capture',
  async (t) => {
    const { proxy } = await proxyToMock(t, { meta: { model: 'm' } });
    const first = proxy.capture;
    const attempt = await proxy.client.attempt({ id: 'a' });
    await t.rejects(proxy.client.nextRun('after'), { status: 409 });
    await attempt.end();
    await proxy.api('POST', '/rules/gate-s1/arm');
    const stream = await openStream(proxy.proxy);
    const held = proxy.t3().skills();
    await proxy.wait({ type: 'fault' });

    const { capture, armed } = await proxy.client.nextRun('after', { t3Commit: 'abc' });
    await stream.closed;
    t.ok((await held).error);
    t.same(
      recordsOf(first, 'response').map(({ outcome }) => outcome),
      ['shutdown', 'shutdown'],
    );
    t.same(manifestOf(first).injection, { armed: true, fired: true });
    t.equal((await cli(['verify', first])).code, 0);
    t.same(
      [capture, armed, manifestOf(capture).meta],
      [proxy.capture, [], { model: 'm', t3Commit: 'abc' }],
    );
    await proxy.client.attempt({ id: 'a' });
    await proxy.t3().skills();
    t.match(proxy.records('response'), [
      { exchange: 1, label: 'S1', attempt: 'a', injected: false },
    ]);
  },
);
