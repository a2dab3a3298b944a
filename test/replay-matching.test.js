import { once } from 'node:events';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { openStream, send } from './support/clients.js';
import { proxyTo, scratch, spawnProxy } from './support/proxy.js';
import { mismatches, replayOf } from './support/replay.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const post = (proxy, path, body, method = 'POST') =>
  send(proxy.proxy, path, { method, headers: JSON_TYPE, body: JSON.stringify(body) });

const rpc = (_request, response, body) => {
  const { id, method, params } = JSON.parse(body);
  response.writeHead(200, JSON_TYPE).end(JSON.stringify({ id, result: params?.n ?? method }));
};
const echoUrl = (request, response) => response.end(request.url);

t.test('an equal body is preferred; where none is equal, the line says so', async (t) => {
  const proxy = await replayOf(t, rpc, async (source) => {
    for (const [id, method] of ['a', 'b', 'c', 'd'].entries())
      await post(source, '/rpc', { id, method, token: 'first-credential' });
  });
  const ask = async (body) => (await post(proxy, '/rpc', { token: 'another-one', ...body })).text;
  t.equal(await ask({ method: 'b', id: 1 }), '{"id":1,"result":"b"}');
  t.equal(await ask({ id: 0, method: 'd' }), '{"id":0,"result":"d"}');
  t.equal(await ask({ id: 0, method: 'a' }), '{"id":0,"result":"a"}');
  t.equal(await ask({ id: 2, method: 'z' }), '{"id":2,"result":"c"}');
  t.strictSame(mismatches(proxy), [
    undefined,
    'it differs from capture.ndjson:L8 only in IDs, which are mapped',
    undefined,
    'its body differs from that of capture.ndjson:L6, and no equal one is left',
  ]);
});

t.test('forms and plain bodies are told apart too', async (t) => {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const ask = async (proxy, body, more) =>
    (await send(proxy.proxy, '/x', { method: 'POST', body, ...more })).text;
  const proxy = await replayOf(
    t,
    (_request, response, body) => response.end(body),
    async (source) => {
      for (const body of ['a=1&b=2', 'a=3&b=4']) await ask(source, body, { headers });
      for (const body of ['one', 'two']) await ask(source, body);
    },
  );
  t.equal(await ask(proxy, 'two'), 'two');
  t.equal(await ask(proxy, 'b=4&a=3', { headers }), 'a=3&b=4');
});

t.test('invented IDs are mapped in requests, replies and events, under any profile', async (t) => {
  const profile = `${scratch({ 'p.yaml': 'profile: { name: notes, labels: [{ id: write, match: { method: POST } }] }' })}/p.yaml`;
  let events;
  const handle = (request, response, body) => {
    if (request.url === '/events')
      return (events = response.writeHead(200, { 'content-type': 'text/event-stream' })).write(
        ':\n\n',
      );
    if (request.method === 'POST')
      events.write(`id: ${JSON.parse(body).noteId}\ndata: ${body}\n\n`);
    response.writeHead(200, { location: request.url }).end(`${request.url} ${body}`);
  };
  async function visit(proxy, id, uuid, readsFirst) {
    const stream = await openStream(proxy.proxy, '/events');
    if (readsFirst) await send(proxy.proxy, '/health');
    await post(proxy, '/notes', { noteId: id, text: 'hello' });
    if (!readsFirst) await send(proxy.proxy, '/health');
    const read = await send(proxy.proxy, `/notes/${id}?also=${id}`);
    const put = await post(proxy, `/files/${uuid}`, {}, 'PUT');
    const event = (await stream.until('hello')).replace(':\n\n', '');
    return [read.text, read.headers.location, put.text, event];
  }
  const uuids = ['0b9f6c1e-52f1-4f0e-9a55-0d2f6f7a1c11', '7c1d2e3f-aaaa-4bbb-8ccc-1234567890ab'];
  const act = (source) => visit(source, 'note_1', uuids[0]);
  const proxy = await replayOf(t, handle, act, {}, { profile });
  t.equal((await send(proxy.proxy, `/files/${uuids[1]}`)).status, 501);
  t.strictSame(await visit(proxy, 'note_22', uuids[1], true), [
    '/notes/note_22?also=note_22 ',
    '/notes/note_22?also=note_22',
    `/files/${uuids[1]} {}`,
    'id: note_22\ndata: {"noteId":"note_22","text":"hello"}\n\n',
  ]);
});

t.test("a turn's times are renewed only when its prompt brings a new ID", async (t) => {
  const prompt = async (proxy, messageID) =>
    JSON.parse((await post(proxy, '/session/ses_1/message', { messageID })).text);
  let recorded;
  const proxy = await replayOf(
    t,
    (_request, response) => response.end(JSON.stringify([1e12, Date.now()])),
    async (source) => (recorded = await prompt(source, 'msg_1')),
  );
  t.strictSame(await prompt(proxy, 'msg_1'), recorded);
  await proxy.client.nextRun('again');
  const now = Date.now();
  const [old, renewed] = await prompt(proxy, 'msg_2');
  t.strictSame([old, renewed >= now], [1e12, true]);
});

t.test("the server's own IDs, and words, are never mapped", async (t) => {
  const proxy = await replayOf(
    t,
    (_request, response) => response.end('cart_1 hello'),
    async (source) => {
      await send(source.proxy, '/cart');
      await post(source, '/pay', { cartId: 'cart_1', textId: 'hello' });
    },
  );
  t.equal((await post(proxy, '/pay', { cartId: 'cart_2', textId: 'other' })).text, 'cart_1 hello');
  t.match(mismatches(proxy)[0], /body differs/);
});

t.test("a WebSocket's answers carry the client's IDs", async (t) => {
  async function talk(proxy, call) {
    const client = new WebSocket(proxy.proxy.replace('http', 'ws'));
    await once(client, 'open');
    client.send(JSON.stringify(call));
    const [answer] = await once(client, 'message');
    client.close(1000);
    await once(client, 'close');
    return JSON.parse(answer);
  }
  const proxy = await replayOf(t, undefined, (source, server) => {
    new WebSocketServer({ server }).on('connection', (peer) =>
      peer.on('message', (data) => peer.send(String(data))),
    );
    return talk(source, { id: 1, n: 1, threadId: 'thread-a' });
  });
  const call = { id: 9, n: 1, threadId: 'thread-b' };
  t.strictSame(await talk(proxy, call), call);
});

t.test('ignore leaves a query parameter or a JSON field out of matching', async (t) => {
  const proxy = await replayOf(
    t,
    (request, response, body) =>
      body.length ? rpc(request, response, body) : echoUrl(request, response),
    async (source) => {
      for (const page of [1, 2]) await send(source.proxy, `/list?ts=${page}&page=${page}`);
      for (const n of [1, 2]) await post(source, '/rpc', { params: { n, ts: n } });
    },
    { ignore: ['ts'] },
  );
  t.equal((await send(proxy.proxy, '/list?ts=77&page=2')).text, '/list?ts=2&page=2');
  t.equal((await post(proxy, '/rpc', { params: { n: 2, ts: 77 } })).text, '{"result":2}');
  t.strictSame(mismatches(proxy), [undefined, undefined]);

  const { capture } = proxy.source;
  const strict = await proxyTo(t, undefined, { replay: { capture } });
  t.match(await send(strict.proxy, '/list?ts=77&page=2'), { status: 501, text: /--ignore/ });
  const flags = [capture, '--ignore', 'ts', '--ignore', 'page'];
  const loose = await spawnProxy(t, flags, { command: 'replay' });
  t.equal((await send(loose.proxy, '/list')).text, '/list?ts=1&page=1');
});

t.test('a redirect to the recorded upstream, or to its proxy, stays on the replay', async (t) => {
  const elsewhere = 'https://elsewhere.invalid/?next=';
  let upstream;
  const proxy = await replayOf(
    t,
    (request, response) => {
      const location = decodeURIComponent(request.headers['x-to']);
      response
        .writeHead(307, {
          location,
          link: `<${location}>; rel=next`,
          'operation-location': location,
          refresh: `1; url=${location}`,
        })
        .end();
    },
    async (source, { url }) => {
      upstream = url;
      const bases = [
        url,
        url.replace('127.0.0.1', 'localhost'),
        url.slice(5),
        source.proxy,
        elsewhere + url,
      ];
      for (const base of bases)
        await send(source.proxy, '/old', {
          headers: { 'x-to': encodeURIComponent(`${base}/new?a=1`) },
        });
    },
  );
  for (const base of [...Array(4).fill(proxy.proxy), elsewhere + upstream]) {
    const { location, link, ...more } = (await send(proxy.proxy, '/old')).headers;
    t.strictSame([more['operation-location'], more.refresh], [location, `1; url=${location}`]);
    t.strictSame([location, link], [`${base}/new?a=1`, `<${base}/new?a=1>; rel=next`]);
  }
});

t.test(
  'one attempt keeps the write that made its session, wherever the reply names it',
  async (t) => {
    let made = 0;
    const proxy = await replayOf(
      t,
      (_request, response) => response.writeHead(200, JSON_TYPE).end(`{"id":"ses_${++made}"}`),
      async (source) => {
        for (const _ of 'abc') await post(source, '/session', {});
        await (await source.client.attempt({ id: 'second', session: 'ses_2' })).end();
      },
      { attempt: 'second' },
    );
    t.equal((await post(proxy, '/session', {})).text, '{"id":"ses_2"}');
  },
);

t.test('polls are answered in order, and a check on the server never runs out', async (t) => {
  let count = 0;
  const paths = [...Array(40).fill('/poll'), '/global/health'];
  const visit = async (proxy) => {
    const got = [];
    for (const path of paths) got.push((await send(proxy.proxy, path)).text);
    return got;
  };
  const proxy = await replayOf(t, (_request, response) => response.end(String(count++)), visit);
  t.strictSame(await visit(proxy), [...paths.keys()].map(String));
  t.equal((await send(proxy.proxy, '/poll')).status, 501);
  t.equal((await send(proxy.proxy, '/global/health')).text, '40');
  t.match(mismatches(proxy).at(-1), /is repeated/);
});

t.test(
  'a range or a condition chooses among replies; where none fits, the line says so',
  async (t) => {
    const ask = async ({ proxy }, headers) => {
      const reply = await send(proxy, '/file', { headers });
      return `${reply.status} ${reply.body}`;
    };
    const proxy = await replayOf(
      t,
      ({ headers: { range, 'if-none-match': tag } }, response) =>
        response.writeHead(tag ? 304 : range ? 206 : 200).end(range ?? 'whole'),
      async (source) => {
        await ask(source, { 'if-none-match': '"a"' });
        await ask(source, { range: 'bytes=0-1' });
        await ask(source, { range: 'bytes=2-3' });
        await ask(source, {});
      },
    );
    t.equal(await ask(proxy, {}), '200 whole');
    t.equal(await ask(proxy, { range: 'bytes=2-3' }), '206 bytes=2-3');
    await ask(proxy, { range: 'bytes=4-5' });
    const [whole, part, other] = mismatches(proxy);
    t.strictSame([whole, part], [undefined, undefined]);
    t.match(other, /^its range header differs/);
  },
);

t.test('a page that has moved to another port can read its replies', async (t) => {
  const ask = ({ proxy }, origin) => fetch(`${proxy}/x`, { headers: { origin } });
  const proxy = await replayOf(
    t,
    ({ headers }, response) =>
      response.writeHead(200, { 'access-control-allow-origin': headers.origin }).end(),
    (source) => ask(source, 'http://localhost:1111'),
  );
  const { headers } = await ask(proxy, 'http://localhost:2222');
  t.equal(headers.get('access-control-allow-origin'), 'http://localhost:2222');
});

const MONDAY = 'Mon, 01 Jun 2020 00:00:00 GMT';

/** Records these requests for one file, whose content is the `x-version` that each request names. */
async function replayOfFile(t, recorded, replay) {
  const serve = ({ headers }, response) => {
    const version = headers['x-version'] ?? 'v1';
    const validators = { etag: `"${version}"`, 'last-modified': MONDAY };
    if (headers['if-none-match'] === validators.etag || headers['if-modified-since'])
      return response.writeHead(304, validators).end();
    if (headers['if-match']) return response.writeHead(412).end();
    if (headers.range === 'bytes=9-') return response.writeHead(416).end();
    response.writeHead(headers.range ? 206 : 200, validators).end(headers.range ?? version);
  };
  const ask = async ({ proxy }, requests) => {
    const replies = [];
    for (const headers of requests) {
      const { status, text } = await send(proxy, '/file', { headers });
      replies.push(`${status} ${text}`.trim());
    }
    return replies;
  };
  const proxy = await replayOf(t, serve, (source) => ask(source, recorded), replay);
  return { proxy, ask: (...requests) => ask(proxy, requests) };
}

t.test('a client that sends no condition or range gets the complete reply', async (t) => {
  const conditions = [
    { 'if-none-match': '"v1"' },
    { 'if-modified-since': MONDAY },
    { 'if-match': '"v0"' },
    { range: 'bytes=0-0' },
    { range: 'bytes=9-' },
  ];
  const { proxy, ask } = await replayOfFile(t, [{}, ...conditions]);
  t.strictSame(await ask({}, ...conditions.map(() => ({}))), Array(6).fill('200 v1'));
  t.equal(
    mismatches(proxy)[1],
    'its if-none-match header differs from that of capture.ndjson:L4, so it gets the reply to L2 in place of a 304',
  );
  const same = await replayOfFile(t, conditions);
  t.strictSame(await same.ask(...conditions), ['304', '304', '412', '206 bytes=0-0', '416']);
});

t.test('a 304 is replaced by the version that it confirmed', async (t) => {
  const v2 = { 'x-version': 'v2' };
  const [cachedV1, cachedV2] = [{ 'if-none-match': '"v1"' }, { ...v2, 'if-none-match': '"v2"' }];
  const { ask } = await replayOfFile(t, [{}, cachedV1, { ...cachedV1, ...v2 }, cachedV2]);
  t.strictSame(await ask({}, {}, {}, {}), ['200 v1', '200 v1', '200 v2', '200 v2']);
});

t.test('a 304 or 206 goes only to a client whose copy is the current one', async (t) => {
  const cached = { 'if-none-match': '"v1"' };
  const part = { range: 'bytes=0-0', 'if-range': '"v1"' };
  for (const [recorded, live, expected, replay] of [
    [cached, { 'if-none-match': '"v0"' }, '200 v1'],
    [cached, { 'if-none-match': '"v0", W/"v1"' }, '304'],
    [cached, { 'if-modified-since': MONDAY }, '304'],
    [cached, { 'if-modified-since': 'Fri, 01 May 2020 00:00:00 GMT' }, '200 v1'],
    [cached, { 'if-none-match': '"v0"' }, '304', { ignore: ['if-none-match'] }],
    [cached, {}, '200 v1', { ignore: ['if-none-match'] }],
    [part, { range: 'bytes=1-1' }, '200 v1'],
    [part, { ...part, 'if-range': '"v0"' }, '200 v1'],
  ]) {
    const { ask } = await replayOfFile(t, [{}, recorded], replay);
    t.equal((await ask({}, live))[1], expected, JSON.stringify(live));
  }
});

t.test('a 304 with no complete reply to replace it is refused', async (t) => {
  const { ask } = await replayOfFile(t, [{ 'if-none-match': '"v1"' }]);
  t.match(await ask({}), [/^501 .*its 304 depends on its if-none-match header, and no complete/]);
});
