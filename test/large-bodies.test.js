import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { pack, unpack } from '../dist/engine/bodies/large/packed.js';
import { limits } from '../dist/model/limits.js';
import { collect, send } from './support/clients.js';
import { captureFile, cli, proxyTo, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const PLANTED = 'sk-planted-4f9a8b7c6d5e';
const JSON_TYPE = { 'content-type': 'application/json' };
const filler = 'some ordinary words\u2028 '.repeat(15_000);
const list = (more) => ({
  quoted: `it is ${PLANTED}`,
  data: Array.from({ length: 9000 }, (_, n) => ({ id: `ses_${n}`, n, ...more })),
  apiKey: PLANTED,
});
const sessions = JSON.stringify(list({ location: { directory: '/listed' } }));

/** Answers with the request's own body, or else with the list. */
const echo = (t) =>
  httpUpstream(t, ({ url, headers }, response, sent) => {
    const body = url === '/small' ? '{}' : sent.length > 0 ? sent : sessions;
    const zips = url.includes('zipped');
    response.setHeader('content-type', headers['content-type'] ?? 'application/json');
    if (zips || headers['content-encoding']) response.setHeader('content-encoding', 'gzip');
    response.end(zips ? gzipSync(body) : body);
  });

const post = (body, headers) => ({
  method: 'POST',
  headers: { ...JSON_TYPE, ...headers },
  body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
});

/** The exchanges' lines less their times, with the worker and then without it. */
async function bothWays(t, options, requests, rule) {
  const upstream = await echo(t);
  const { largeBodyBytes } = limits;
  const ways = [];
  for (const limit of [largeBodyBytes, limits.bodyBytes]) {
    limits.largeBodyBytes = limit;
    const proxy = await proxyTo(t, upstream, options);
    await proxy.api('POST', '/attempts', { id: 'a', rules: rule && [rule] });
    for (const [path, request] of requests)
      await send(proxy.proxy, path, { ...request, headers: { host: 'h', ...request?.headers } });
    const lines = proxy.records().filter(({ exchange }) => exchange);
    ways.push({
      waited: [...new Set(lines.filter(({ readMs }) => readMs > 0).map((line) => line.exchange))],
      lines: lines.map((line) => {
        delete line.headers?.date;
        for (const key of ['t', 'time', 'durationMs', 'readMs', 'lateMs']) delete line[key];
        return JSON.stringify(Object.entries(line).sort(([a], [b]) => a.localeCompare(b)));
      }),
    });
    await proxy.close();
  }
  limits.largeBodyBytes = largeBodyBytes;
  const [off, on] = ways;
  const differing = on.lines.flatMap((line, at) =>
    line === off.lines[at] ? [] : line.slice(-300),
  );
  t.strictSame([off.lines.length, differing], [on.lines.length, []]);
  t.strictSame(on.waited, []);
  t.notOk(off.lines.join().includes(PLANTED), 'the secret is nowhere');
  return { ...off, lines: off.lines.map((line) => Object.fromEntries(JSON.parse(line))) };
}

for (const bodies of ['facts', 'full']) {
  t.test(`a large body gives the line that the event loop would, in ${bodies} mode`, async (t) => {
    const prompt = { text: `${filler}${PLANTED}`, skills: [{ id: 's' }], idempotencyKey: 'k' };
    const { waited, lines } = await bothWays(t, { bodies }, [
      ['/api/session'],
      ['/api/session/ses_8999/prompt', post(prompt)],
      [
        '/api/session/ses_1/prompt',
        post(gzipSync(JSON.stringify(prompt)), { 'content-encoding': 'gzip' }),
      ],
      ['/api/skill?zipped'],
      ['/api/config', post({ idempotencyKey: 'k', filler, env: { A: 'another-9f8e7d6c5b' } })],
      ['/api/skill', post(Buffer.from(`{"broken":"${filler}`))],
      ['/bytes', post(Buffer.alloc(300_000, 0xfe), { 'content-type': 'image/png' })],
    ]);
    t.strictSame(waited, bodies === 'full' ? [1, 2, 3, 4, 5, 6, 7] : [1, 2, 3, 4, 5]);
    t.equal(lines[2].directory, '/listed', 'a session was learned from the list');
    t.equal(lines[2].facts.text, `${filler}[REDACTED]`);
    t.equal(lines[7].facts.skills.length, 9000);
    t.match(lines[9].idempotencyKey, /^\w{12}$/);
  });
}

t.test('every large list of either OpenCode teaches what a small one would', async (t) => {
  const place = { directory: '/listed', location: { directory: '/listed' } };
  const { data } = list({ name: 'greet', parentID: 'ses_root', ...place });
  const echoed = (value) => {
    const { body } = post(value);
    return { headers: { ...JSON_TYPE, 'content-length': body.length }, body };
  };
  const event = (json) => ({
    headers: { 'content-type': 'text/event-stream', 'content-length': json.length + 8 },
    body: `data: ${json}\n\n`,
  });
  const readsOf = async (prefix, body, message) => {
    const { lines } = await bothWays(t, {}, [
      ...['model', 'command', 'session'].map((what) => [`${prefix}/${what}`, echoed(body)]),
      [`${prefix}/event`, event(JSON.stringify(message))],
    ]);
    const { directory, facts } = lines.find(({ type }) => type === 'message');
    return [lines[1].facts.models, lines[3].facts.commands.length, directory, facts.parent];
  };
  const named = { sessionID: 'ses_8999' };
  const expected = [9000, '/listed', 'ses_root'];
  t.strictSame(await readsOf('/api', { data }, { type: 'e', data: named }), [9000, ...expected]);
  t.strictSame(await readsOf('', data, { type: 'e', properties: named }), [undefined, ...expected]);
});

t.test('a worker that dies costs no evidence', async (t) => {
  const proxy = await proxyTo(t, await echo(t), { bodies: 'full' });
  const exited = once(process, 'worker').then(([worker]) => worker.terminate());
  const reply = await send(proxy.proxy, '/api/skill');
  t.type(await exited, 'number', 'there was a worker');
  t.equal(reply.text, sessions);
  const [{ facts, body }] = proxy.records('response');
  t.strictSame([facts.skills.length, body.quoted], [9000, 'it is [REDACTED]']);
});

t.test("a declared profile's facts, and a rule on the body, are as for a small body", async (t) => {
  const facts = {
    last: 'request.body.data[-1].id',
    said: 'response.body.quoted',
    key: 'response.body.apiKey',
  };
  const labels = [{ id: 'put', match: { method: 'POST' }, facts }];
  const folder = scratch({ 'p.json': JSON.stringify({ profile: { name: 'shop', labels } }) });
  const rule = { id: 'r', match: { body: { tag: 1 } }, action: 'fail', stage: 'response' };
  const requests = [
    ['/a', post(list({ a: 'b' }))],
    ['/b', post({ tag: 1, ...list({ a: 'b' }) })],
  ];
  const { lines, waited } = await bothWays(t, { profile: join(folder, 'p.json') }, requests, rule);
  t.strictSame(waited, [1, 2]);
  t.strictSame(lines[0].facts, { last: 'ses_8999' });
  t.strictSame(lines[1].facts, { said: 'it is [REDACTED]', key: '[REDACTED]' });
  t.strictSame(lines.at(-1).native.facts, lines[1].facts);
});

/**
 * Resolves once a reply that is slow to read is being read. A chunked reply's body has all been passed
 * on by then, and only its last chunk waits.
 */
async function beingRead(t, options) {
  const slow = JSON.stringify({
    data: Array(60_000).fill({ id: 's', password: 'x' }),
    note: `${PLANTED} end`,
  });
  const upstream = await httpUpstream(t, ({ url }, response) => {
    response.writeHead(200, JSON_TYPE).end(url === '/small' ? '{}' : slow);
  });
  const proxy = await proxyTo(t, upstream, { bodies: 'full', ...options });
  await proxy.api('POST', '/attempts', { id: 'a' });
  const socket = net.connect(new URL(proxy.proxy).port, '127.0.0.1').on('error', () => {});
  t.teardown(() => socket.destroy());
  socket.write('GET /api/skill HTTP/1.1\r\nHost: h\r\n\r\n');
  const seen = collect(socket);
  await seen.until(' end"}');
  return { proxy, socket, seen };
}

const responses = (proxy) => proxy.records('response').map(({ path, outcome }) => [path, outcome]);

t.test(
  'a small request goes by meanwhile, and its secret is scrubbed from the large body',
  async (t) => {
    const heard = [];
    const { proxy, seen } = await beingRead(t, { onRecord: (record) => heard.push(record) });
    const waiting = proxy.wait({ type: 'response', exchange: 1 });
    await send(proxy.proxy, '/small', { headers: { authorization: `Bearer ${PLANTED}` } });
    t.strictSame(responses(proxy), [['/small', 'complete']]);
    await seen.until('\r\n0\r\n\r\n');
    const line = proxy.records('response')[1];
    t.equal(line.body.note, '[REDACTED] end');
    t.ok(line.t - proxy.records('request')[0].t >= line.durationMs + line.readMs - 1);

    const text = JSON.stringify(line);
    t.ok(JSON.stringify(await waiting) === text, 'a wait that began before has the whole line');
    t.ok(JSON.stringify(await proxy.wait({ type: 'response', exchange: 1 })) === text);
    t.equal(heard.at(-1).body.note, line.body.note);
    const file = readFileSync(captureFile(proxy.capture), 'utf8');
    t.ok((await proxy.api('GET', '/records')).text === file);
    await proxy.close();
    t.equal((await cli(['verify', proxy.capture])).code, 0);
  },
);

for (const leave of ['resetAndDestroy', 'end']) {
  t.test(`a client that leaves meanwhile, by ${leave}, gets one line and no blame`, async (t) => {
    const { proxy, socket } = await beingRead(t);
    socket[leave]();
    await proxy.wait({ type: 'response' });
    await proxy.api('POST', '/attempts/a/end');
    await proxy.close();
    t.strictSame(responses(proxy), [['/api/skill', 'client-abort']]);
    t.match(proxy.records('attempt.end')[0].doubts, [{ about: 'steps', reason: /hung up/ }]);
  });
}

t.test('an attempt that ends meanwhile waits for the line or doubts it', async (t) => {
  const { proxy } = await beingRead(t);
  const { json } = await proxy.api('POST', '/attempts/a/end');
  const [{ doubts = [] }] = proxy.records('attempt.end');
  const isDoubted = doubts.some(({ reason }) => /still reading/.test(reason));
  t.equal(json.steps[0].result, isDoubted ? 'pending' : 'ok');
});

t.test('a shutdown meanwhile gives one whole line', async (t) => {
  const { proxy } = await beingRead(t);
  await proxy.close();
  t.strictSame(responses(proxy), [['/api/skill', 'complete']]);
  t.equal(proxy.records('response')[0].body.data.length, 60_000);
});

t.test('a step that overtakes a large request puts their order in doubt', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  await proxy.api('POST', '/attempts', { id: 'a' });
  // Compressed, it comes in one packet, and so is being read before the next request is.
  const body = gzipSync(JSON.stringify({ text: filler.repeat(10) }));
  const head = `POST /api/session/s/prompt HTTP/1.1\r\nHost: h\r\nContent-Encoding: gzip\r\nContent-Length: ${body.length}\r\n\r\n`;
  const socket = net.connect(new URL(proxy.proxy).port, '127.0.0.1');
  t.teardown(() => socket.destroy());
  await new Promise((sent) =>
    socket.on('error', sent).write(Buffer.concat([Buffer.from(head), body]), sent),
  );
  await send(proxy.proxy, '/api/session/s/compact', { method: 'POST' });
  await proxy.wait({ type: 'response', label: 'P' });
  await proxy.api('POST', '/attempts/a/end');
  const [first, second] = proxy.records('request');
  t.strictSame([first.label, second.label], ['compact', 'P']);
  t.ok(second.lateMs >= second.readMs);
  t.ok(upstream.seen[1].body.equals(body));
  t.match(proxy.records('attempt.end')[0].doubts, [{ about: 'steps', reason: /went first/ }]);
});

t.test('a rule that cannot apply is tagged for its own reading only', async (t) => {
  // Zipped twice, it comes in one packet, and takes long to read.
  const body = gzipSync(gzipSync(`{"rows":[${'{"1e9":0.5},'.repeat(2_500_000)}0]}`));
  const upstream = await httpUpstream(t, ({ url }, response) =>
    response
      .writeHead(url === '/other' ? 200 : 401, { 'content-encoding': 'gzip, gzip' })
      .end(body),
  );
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ action: 'empty-list' });
  for (const path of ['/api/skill', '/other'])
    t.ok((await send(proxy.proxy, path)).body.equals(body));
  const [labelled, other] = proxy.records('response');
  t.match(labelled, { injected: false, readMs: Number });
  t.match(other, { injected: true, action: 'read-ahead' });
  t.equal(proxy.records('fault.skipped').length, 2);
});

t.test('a value comes through packing as it was', async (t) => {
  const values = fc.sample(fc.jsonValue(), { seed: 1, numRuns: 6000 });
  const wide = Object.fromEntries([['__proto__', values], ...values.entries()]);
  for (const value of [null, filler, [[values], 1, wide]]) {
    t.ok(JSON.stringify(await unpack(pack(value))) === JSON.stringify(value));
  }
  t.ok(pack(wide).lengths.length > 2);
});
