import t from 'tap';
import { rawSocket } from './support/clients.js';
import { proxyTo, run } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';

async function proxyToFixed(t, status, headers, body) {
  const answer = (_, response) => response.writeHead(status, headers).end(body);
  return proxyTo(t, await httpUpstream(t, answer));
}

t.test("a stream's byte order mark is not copied with its first event", async (t) => {
  const proxy = await proxyToFixed(
    t,
    200,
    { 'content-type': 'text/event-stream' },
    '\ufeffdata: {}\n\n',
  );
  await proxy.arm({ match: { message: {} }, action: 'duplicate' });
  const bytes = await (await fetch(proxy.proxy)).arrayBuffer();
  t.equal(Buffer.from(bytes).toString(), '\ufeffdata: {}\n\ndata: {}\n\n');
});

t.test('a range of a document is not rewritten', async (t) => {
  const headers = { 'content-type': 'application/json', 'content-range': 'bytes 4-6/9' };
  const proxy = await proxyToFixed(t, 206, headers, '[1]');
  await proxy.arm({ action: 'empty-list' });
  t.equal(await (await fetch(proxy.proxy)).text(), '[1]');
  t.match((await proxy.wait({ type: 'fault.skipped' })).reason, /a range/);
});

t.test('an injected 205 has no content', async (t) => {
  const proxy = await proxyToFixed(t, 200, {}, 'ok');
  await proxy.arm({ action: 'fail', status: 205 });
  const client = rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
  await client.until('\r\n\r\n');
  t.match(client.text, /^HTTP\/1.1 205 [^]*content-length: 0\r\n/);
});

const OK = 'HTTP/1.1 200 OK\r\n';
const HELLO = 'Content-Length: 5\r\n\r\nhello';
const CHUNKS = '\r\n\r\n5\r\nhello\r\n0\r\n\r\n';
const acceptedByCurl = [
  ...['5,5', '5, 6', `${'0'.repeat(30)}5`, '+5', '5x', '5.0', '9'.repeat(30)].map(
    (length) => `${OK}Content-Length: ${length}\r\n\r\nhello`,
  ),
  ...['X-A : b', 'X A: b', ': b', 'X-\xe9: b', 'X(a): b', 'A: b\rC: d', 'Content-Length: 3'].map(
    (header) => `${OK}${header}\r\n${HELLO}`,
  ),
  ...[
    'HTTP/1.1  200 OK',
    'HTTP/1.1 200OK',
    'HTTP/1.1 200\tOK',
    'http/1.1 200 OK',
    'HTTP/2 200',
  ].map((status) => `${status}\r\n${HELLO}`),
  ...['chunked\r\nContent-Length: 3', 'chunked, identity', 'chunked, chunked'].map(
    (coding) => `${OK}Transfer-Encoding: ${coding}${CHUNKS}`,
  ),
  `${OK}Content-Length : 3\r\n\r\nhello`,
  `${OK}Content-Length: 3\r\nTransfer-Encoding: identity\r\n\r\nhello`,
  `${OK}Transfer-Encoding: chunked\r\n\r\n5x\r\nhello\r\n0\r\nA : b\r\n\r\n`,
];

t.test('curl gets the same from an odd reply with and without the proxy', async (t) => {
  const upstream = await rawUpstream(t, (socket, request) =>
    socket.end(acceptedByCurl[/\d+/.exec(request)], 'latin1'),
  );
  const proxy = await proxyTo(t, upstream);
  for (const [at, reply] of acceptedByCurl.entries()) {
    const curl = (base) => run('curl', ['-qs', '--noproxy', '*', `${base}/${at}`]);
    const [direct, proxied] = await Promise.all([curl(upstream.url), curl(proxy.proxy)]);
    t.strictSame(proxied, direct, JSON.stringify(reply));
    t.match(await proxy.wait({ type: 'response', exchange: at + 1 }), {
      outcome: 'complete',
      bytes: 5,
    });
  }
});

t.test('a credential is hidden though its header has a space before the colon', async (t) => {
  const reply = `${OK}Set-Cookie : id=plainword\r\nX-Api-Key\t: otherword\r\n${HELLO}`;
  const proxy = await proxyTo(t, await rawUpstream(t, reply), { bodies: 'full' });
  const client = rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
  t.match(await client.until('hello'), 'Set-Cookie : id=plainword\r\n');
  t.notMatch(JSON.stringify(proxy.records()), /plainword|otherword/);
});
