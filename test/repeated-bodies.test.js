import { gzipSync } from 'node:zlib';
import t from 'tap';
import { send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const PLANTED = 'tok-4f9a8b7c6d5e1234';
const filler = Array.from({ length: 2000 }, (_, n) => n * 7919);
const list = (id, more) => JSON.stringify({ data: [{ id }], filler, ...more });

/** Gives `read`, which has the upstream answer with a body, and gives that reply's line. */
async function reader(t, options) {
  let next;
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, { 'content-type': 'application/json', ...next.head }).end(next.body),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full', ...options });
  return async (body, { path = '/api/skill', headers, head } = {}) => {
    next = { body, head };
    await send(proxy.proxy, path, { headers });
    return proxy.records('response').at(-1);
  };
}

t.test('lists of one length keep their own facts and bodies', async (t) => {
  const read = await reader(t);
  for (const id of 'aababcdefa') {
    const { facts, body } = await read(list(id));
    t.strictSame([facts.skills, body.data], [[id], [{ id }]]);
  }
});

t.test('a list that comes again is scrubbed of a secret that became known between', async (t) => {
  const read = await reader(t);
  const body = list('a', { note: `it is ${PLANTED}` });
  t.equal((await read(body)).body.note, `it is ${PLANTED}`);
  const headers = { authorization: `Bearer ${PLANTED}` };
  t.equal((await read(body, { headers })).body.note, 'it is [REDACTED]');
  t.equal((await read(body)).body.note, 'it is [REDACTED]');
});

t.test('the same bytes are read by their own route and coding', async (t) => {
  const read = await reader(t);
  const body = list('a', { code: 'a1b2' });
  t.equal((await read(body)).body.code, 'a1b2');
  t.equal((await read(body, { path: '/api/pair' })).body.code, '[REDACTED]');
  const zipped = gzipSync(body);
  t.equal((await read(zipped, { head: { 'content-encoding': 'gzip' } })).bodyEncoding, 'json');
  t.equal((await read(zipped)).bodyEncoding, 'base64');
});

t.test('a listener gets each body as plain JSON', async (t) => {
  const heard = [];
  const upstream = await httpUpstream(t, (_request, response) => response.end('{"b": 2}'));
  const onRecord = (record) => heard.push(record);
  const proxy = await proxyTo(t, upstream, { bodies: 'full', onRecord });
  await send(proxy.proxy, '/upload', { method: 'PUT', body: '{"a": 1}' });
  const { requestBody, body } = heard.at(-1);
  t.strictSame([requestBody, body], [{ a: 1 }, { b: 2 }]);
});

t.test('a listener that changes a body changes no later line', async (t) => {
  const onRecord = ({ type, body }) => type === 'response' && body.data.pop();
  const read = await reader(t, { onRecord });
  for (const more of [{}, {}, { apiKey: PLANTED }, { apiKey: PLANTED }, { apiKey: PLANTED }]) {
    const { facts, body } = await read(list('a', more));
    t.strictSame([facts.skills, body.data], [['a'], [{ id: 'a' }]]);
  }
});
