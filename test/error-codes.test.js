// Other programs read `error.code` in captures, so a code must never be renamed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import zlib from 'node:zlib';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { collect, rawSocket, send } from './support/clients.js';
import { proxyTo, root } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';
import { wired } from './support/taps.js';

const OK = 'HTTP/1.1 200 OK\r\n';
const CHUNKED = `${OK}transfer-encoding: chunked\r\n\r\n`;
const manual = readFileSync(join(root, 'docs/capture.md'), 'utf8');

async function expectCode(t, proxy, code) {
  const { outcome, error } = await proxy.wait({ type: 'response' });
  t.strictSame([outcome, error.code], ['upstream-error', code]);
  t.ok(manual.includes(`\n| \`${code}\``), `docs/capture.md lists ${code}`);
}

for (const [code, cause, reply] of [
  ['UPSTREAM_CLOSED', 'a close with no reply', (socket) => socket.end()],
  ['UPSTREAM_CLOSED', 'a short body', (socket) => socket.end(`${OK}content-length: 9\r\n\r\nab`)],
  ['UPSTREAM_CLOSED', 'a missing last chunk', (socket) => socket.end(`${CHUNKED}1\r\na\r\n`)],
  ['INVALID_REPLY', 'a reply that is not HTTP', 'junk\r\n\r\n'],
  ['INVALID_REPLY', 'a bad chunk size', `${CHUNKED}zz\r\n`],
  ['INVALID_REPLY', 'oversized headers', `${OK}a: ${'x'.repeat(limits.headerBytes)}\r\n\r\n`],
  ['INVALID_REPLY', 'a 101 that nobody asked for', 'HTTP/1.1 101 Switching\r\nupgrade: x\r\n\r\n'],
  ['ECONNRESET', 'a reset', (socket) => socket.resetAndDestroy()],
])
  t.test(`${cause} is ${code}`, async (t) => {
    const proxy = await proxyTo(t, await rawUpstream(t, reply));
    await send(proxy.proxy, '/');
    await expectCode(t, proxy, code);
  });

t.test('an upstream that has stopped is ECONNREFUSED', async (t) => {
  const stopped = await proxyTo(t, await httpUpstream(t));
  const proxy = await proxyTo(t, { url: stopped.proxy });
  await stopped.close();
  await send(proxy.proxy, '/');
  await expectCode(t, proxy, 'ECONNREFUSED');
});

t.test('a compressed stream that turns invalid after a fault is UNREADABLE', async (t) => {
  const upstream = await httpUpstream(t, async (_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': 'gzip' });
    response.write(zlib.gzipSync('data: {}\n\n', { finishFlush: zlib.constants.Z_SYNC_FLUSH }));
    await proxy.wait({ type: 'fault' });
    response.write(Buffer.alloc(8, 0xff));
  });
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { message: {} }, action: 'drop' });
  rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
  await expectCode(t, proxy, 'UNREADABLE');
});

t.test('a call that an agent leaves open when it exits is NEVER_ANSWERED', async (t) => {
  const { proxy, client, agent } = await wired(t);
  client.says.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  await collect(agent.hears).until('\n');
  agent.says.end();
  await expectCode(t, proxy, 'NEVER_ANSWERED');
});
