/** Each client must get from a careless server exactly what it would get with no proxy. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import fc from 'fast-check';
import t from 'tap';
import { rawSocket } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { holds } from './support/random.js';
import { listening } from './support/servers.js';

const reply = (status, body, more = '') =>
  `HTTP/1.1 ${status}\r\n${more}Content-Length: ${body.length}\r\n\r\n${body}`;

/** What the server does for each path. All but the first three are mistakes that real servers make. */
const habits = {
  plain: (socket, text) => socket.write(text.correct),
  'announced-close': (socket, text) =>
    socket.end(text.correct.replace('\r\n', '\r\nConnection: close\r\n')),
  hang: (socket) => socket.write('HTTP/1.1 103 Wait\r\n\r\n'),
  'unread-body': (socket, text) => socket.write(text.correct),
  'body-on-head': (socket, text) => socket.write(text.withBody),
  'extra-bytes': (socket, text) => socket.write(`${text.correct}extra`),
  'unannounced-close': (socket, text) => socket.end(text.correct),
  'no-reply': (socket) => socket.end(),
  'half-a-head': (socket, text) => socket.end(text.correct.slice(0, 20)),
};
const closing = /close|no-reply|half/;

/** It reads its input as a stream, so what it does never depends on how TCP splits the bytes. */
function carelessServer(socket) {
  let input = '';
  socket.setEncoding('latin1').on('data', (more) => {
    input += more;
    while (socket.writable && input.includes('\r\n\r\n')) {
      const headEnd = input.indexOf('\r\n\r\n') + 4;
      const [method, path] = input.split(' ');
      const habit = path.split('/')[1];
      const declared = Number(/length: (\d+)/i.exec(input.slice(0, headEnd))?.[1] ?? 0);
      const end = headEnd + (habit === 'unread-body' ? 0 : declared);
      if (input.length < end) return;
      const body = `${method} ${path} ${input.slice(headEnd, end)}.`;
      const status = /^[A-Z]+$/.test(method) ? '200 OK' : '501 Unsupported';
      const withBody = reply(status, body, `X-Path: ${path}\r\n`);
      const correct = method.endsWith('HEAD') ? withBody.slice(0, -body.length) : withBody;
      input = input.slice(end);
      habits[habit](socket, { withBody, correct });
    }
  });
}

const requests = fc.record({
  method: fc.constantFrom('GET', 'HEAD', 'POST', 'PUT', 'DELETE'),
  habit: fc.constantFrom(...Object.keys(habits)),
  body: fc.constantFrom('', '{"a":1}', 'x'.repeat(300)),
});
const clients = fc.record({
  requests: fc.array(requests, { minLength: 1, maxLength: 4 }),
  leavesBy: fc.constantFrom('end', 'destroy', 'resetAndDestroy'),
});

/** The text that ends what the server sends for a request. Waiting for it makes the test untimed. */
function lastText({ method, habit }, path) {
  if (habit === 'hang') return /Wait\r\n\r\n$/;
  const hasBody = method !== 'HEAD' || habit === 'body-on-head';
  const extra = habit === 'extra-bytes' ? 'extra' : '';
  return new RegExp(`${path}\r\n[^]*\r\n\r\n${hasBody ? '[^]*\\.' : ''}${extra}$`);
}

/** Sends one client's requests in turn on one connection, and returns all that it received. */
async function visit(t, url, { requests, leavesBy }, name) {
  const client = rawSocket(t, url, '');
  const isClosed = client.closed.then(() => true);
  for (const [at, request] of requests.entries()) {
    const { method, habit, body } = request;
    const path = `/${habit}/${name}-${at}`;
    client.socket.write(
      `${method} ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
    const isDone = () => !closing.test(habit) && lastText(request, path).test(client.text);
    while (!isDone() && !client.socket.destroyed)
      await Promise.race([once(client.socket, 'data').catch(() => {}), isClosed]);
    if (habit === 'hang' || client.socket.destroyed) break;
  }
  if (!client.socket.destroyed) client.socket[leavesBy]();
  return client.text.replaceAll(/Connection: (close|keep-alive)\r\n/g, '');
}

t.test('random clients get the same from a careless server through the proxy', async (t) => {
  const upstream = await listening(t, net.createServer(carelessServer));
  const proxy = await proxyTo(t, upstream);
  const noTeardown = { teardown() {} };
  async function received(url, waves) {
    const texts = [];
    for (const [at, wave] of waves.entries()) {
      const visits = wave.map((client, index) => visit(noTeardown, url, client, `${at}-${index}`));
      texts.push(await Promise.all(visits));
    }
    return texts;
  }
  const waves = fc.array(fc.array(clients, { minLength: 1, maxLength: 3 }), { maxLength: 3 });
  await holds(
    t,
    'in every mix',
    fc.asyncProperty(waves, async (mix) => {
      assert.deepEqual(await received(proxy.proxy, mix), await received(upstream.url, mix));
    }),
    120,
  );
});
