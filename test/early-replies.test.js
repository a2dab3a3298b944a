import { once } from 'node:events';
import net from 'node:net';
import t from 'tap';
import { rawSocket } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { listening, rawUpstream } from './support/servers.js';

const upload = Buffer.alloc(24_000_000);
const put = (more = '') =>
  `PUT / HTTP/1.1\r\nHost: x\r\n${more}Content-Length: ${upload.length}\r\n\r\n`;
const refusal = (more = '') => `HTTP/1.1 413 Too Large\r\n${more}Content-Length: 2\r\n\r\nno`;
const CLOSE = 'Connection: close\r\n';

/** A proxy to a server that reads the start of a request, and leaves the rest to `answer`. */
async function proxyToEarlyReplier(t, answer) {
  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    t.teardown(() => socket.destroy());
    socket.on('error', () => {}).once('data', () => answer(socket.pause()));
  });
  return proxyTo(t, await listening(t, server));
}

/** Sends the whole upload even if a reply comes first, as Python's client does. */
async function sendAll(t, proxy, head) {
  const port = new URL(proxy.proxy).port;
  const socket = net.connect({ port, host: '127.0.0.1', allowHalfOpen: true });
  t.teardown(() => socket.destroy());
  socket.on('error', () => {}).write(head);
  const reply = once(socket, 'data');
  const error = await new Promise((resolve) => socket.write(upload, resolve));
  return [error?.code, String(await reply).slice(0, 12)];
}

const cases = {
  'keeps the connection': [put(), (socket) => socket.resume().write(refusal())],
  'closes its side, and keeps reading': [put(), (socket) => socket.resume().end(refusal(CLOSE))],
  'was asked to close': [put(CLOSE), (socket) => socket.resume().write(refusal())],
  'closes at once': [put(), (socket) => socket.write(refusal(CLOSE), () => socket.destroy())],
};
for (const [name, [head, answer]] of Object.entries(cases)) {
  t.test(`an upload is refused early by a server that ${name}`, async (t) => {
    const proxy = await proxyToEarlyReplier(t, answer);
    t.strictSame(await sendAll(t, proxy, head), [undefined, 'HTTP/1.1 413']);
    t.match(await proxy.wait({ type: 'response' }), { outcome: 'complete', adapted: ['upload'] });
  });
}

t.test('a reply that ends by closing is whole though the upload has stalled', async (t) => {
  const proxy = await proxyToEarlyReplier(t, (socket) =>
    setTimeout(() => socket.end('HTTP/1.1 413 Too Large\r\n\r\nno'), 500),
  );
  t.strictSame(await sendAll(t, proxy, put()), [undefined, 'HTTP/1.1 413']);
  t.equal((await proxy.wait({ type: 'response' })).outcome, 'complete');
});

t.test(
  "the client learns the upstream's idle timeout, which closes its connection too",
  async (t) => {
    const proxy = await proxyTo(
      t,
      await rawUpstream(t, refusal('Keep-Alive: timeout=1, max=5\r\n')),
    );
    const client = rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
    t.match(await client.until('\r\n\r\nno'), 'Keep-Alive: timeout=1, max=5\r\n');
  },
);
