import t from 'tap';
import { rawSocket, openStream, send } from './support/clients.js';
import { cli, proxyTo } from './support/proxy.js';
import { mismatches, replayOf } from './support/replay.js';
import { httpUpstream } from './support/servers.js';

const ONE_LINE = [
  '1.10',
  '1e3',
  '-0',
  '1e999',
  '9007199254740993',
  '{"a":1,"a":2}',
  '{"2":0,"1":0}',
  '{"price": 1.10, "body": [1.0]}',
  '{"key":"colour","price":1.10}',
  '"caf\\u00e9 \\/"',
  '["\u2028",1.0]',
  'null',
];
const SPACED = ['42\n', ' true ', '[1,\n 2]', '\ufeff1'];

/** Records a server that sends each of `bodies`, and returns what `read` gets from the replay. */
async function replayed(t, type, bodies, read, { rule, ...options } = {}) {
  const upstream = await httpUpstream(t, ({ url }, response) => {
    response.writeHead(200, { 'content-type': type }).write(bodies[url.slice(1)]);
    response.end();
  });
  const source = await proxyTo(t, upstream, { bodies: 'full' });
  if (rule) await source.arm(rule);
  const visit = (proxy) => Promise.all(bodies.map((_, at) => read(proxy, `/${at}`)));
  await visit(source);
  await source.close();
  return visit(await proxyTo(t, undefined, { replay: { capture: source.capture, ...options } }));
}
const text = async (proxy, path) => (await send(proxy.proxy, path)).text;

t.test('a body comes back byte for byte', async (t) => {
  const plain = [...ONE_LINE, ...SPACED];
  t.strictSame(await replayed(t, 'text/plain', plain, text), plain);
  t.strictSame(await replayed(t, 'application/json', ONE_LINE, text), ONE_LINE);
});

t.test('a message comes back byte for byte', async (t) => {
  const events = [ONE_LINE.map((data) => `data: ${data}\n\n`).join(''), 'data: [1,\ndata:  2]\n\n'];
  t.strictSame(await replayed(t, 'text/event-stream', events, text), events);
  const lines = [ONE_LINE.map((line) => `${line}\n`).join('')];
  t.strictSame(await replayed(t, 'application/x-ndjson', lines, text), lines);
});

t.test('a repeated key does not carry a credential into the capture', async (t) => {
  const body = '{"password":"hunter2-hunter2","password":null}';
  t.notMatch((await replayed(t, 'application/json', [body], text))[0], 'hunter2');
});

t.test('moving a directory changes nothing else', async (t) => {
  const map = { '/work/p': '/work/"q"' };
  t.strictSame(
    await replayed(t, 'application/json', ['{"in": "/work/p/a", "n": 1.10}'], text, { map }),
    ['{"in": "/work/\\"q\\"/a", "n": 1.10}'],
  );
});

t.test(
  'a recorded fault stays on its message when a rule cuts the stream into pieces',
  async (t) => {
    const rule = { match: { message: { type: 'b' } }, action: 'patch', patch: { n: 1 } };
    const events = ['data: {"type":"a"}\n\ndata: {"type":"b"}\n\n'];
    const read = async (proxy, path) => {
      if (proxy.records('run.start')[0].replay)
        await proxy.arm({ id: 'slow', match: { path }, action: 'throttle', bytesPerSecond: 200 });
      await (
        await openStream(proxy.proxy, path)
      ).closed;
      return proxy.records('fault').flatMap(({ replayed, event }) => (replayed ? event : []));
    };
    t.strictSame(await replayed(t, 'text/event-stream', events, read, { rule }), [['b']]);
  },
);

t.test('numbers keep their spelling beside a credential, wherever a body is read', async (t) => {
  const json = (id, password = 'pw') => `{"id":${id},"price":1.10,"password":"${password}"}`;
  const [id, neighbour] = ['9007199254740993', '9007199254740992'];
  const post = (proxy, path, body) => send(proxy.proxy, path, { method: 'POST', body });
  const shown = json(id, '[REDACTED]');
  const paths = ['/streamed', '/api/session/s/prompt'];
  const proxy = await replayOf(t, undefined, async (source) => {
    for (const path of paths) await post(source, path, json(id));
    t.match((await source.api('GET', '/wait?type=response&after=0')).text, shown);
  });
  const { log } = JSON.parse((await cli(['export', proxy.source.capture])).stdout);
  t.strictSame(
    log.entries.map(({ request }) => request.postData.text),
    [shown, shown],
  );
  await post(proxy, paths[0], json(id));
  await post(proxy, paths[1], json(neighbour));
  t.strictSame(mismatches(proxy).map(Boolean), [false, true]);
});

t.test("a patched message's native body keeps its numbers", async (t) => {
  const sent = ['{"price":1.10}', '{"price":1.1}'];
  const upstream = await httpUpstream(t, (_request, response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(sent.map((data) => `data: ${data}\n\n`).join('')),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  await proxy.arm({ match: { message: {} }, action: 'patch', patch: { n: 1 } });
  await send(proxy.proxy, '/');
  t.strictSame(
    proxy.records('message').map(({ native }) => native.body),
    [sent[0], { price: 1.1 }],
  );
});

t.test('a cookie keeps all but its value', async (t) => {
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, { 'set-cookie': 'sid=abcdef123456; Path=/' }).end(),
  );
  const source = await proxyTo(t, upstream, { bodies: 'full' });
  await send(source.proxy, '/');
  await source.close();
  const proxy = await proxyTo(t, undefined, { replay: { capture: source.capture } });
  t.strictSame((await send(proxy.proxy, '/')).headers['set-cookie'], ['sid=[REDACTED]; Path=/']);
});

t.test('a reply that a rule ended early is replayed with the same ending', async (t) => {
  const endings = ['close', 'reset'];
  async function endsNormally({ proxy }, ending) {
    const reply = rawSocket(t, proxy, `GET /${ending} HTTP/1.1\r\nHost: x\r\n\r\n`);
    await reply.closed;
    t.match(reply.text, '0123');
    return reply.ended;
  }
  const replay = await replayOf(
    t,
    (_request, response) => response.end('0123456789'),
    async (source) => {
      for (const ending of endings) {
        const match = { path: `/${ending}` };
        await source.arm({ id: ending, match, action: 'truncate', bytes: 4, ending });
        await endsNormally(source, ending);
      }
    },
  );
  t.equal(await endsNormally(replay, 'close'), true);
  t.equal(await endsNormally(replay, 'reset'), false);
  t.equal(replay.records('response')[1].ending, 'reset');
});
