import t from 'tap';
import { rawSocket } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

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
