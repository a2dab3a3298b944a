import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { send } from './support/clients.js';
import { captureFile, proxyTo } from './support/proxy.js';
import { httpUpstream, listening, sendJson } from './support/servers.js';
import { wired } from './support/taps.js';

const PLANTED = 'planted-4f9a8b7c6d5e';
const data = Array.from({ length: 30_000 }, (_, n) => ({ id: `item-${n}` }));
const large = { type: 'large', data, apiKey: PLANTED };
const redacted = { ...large, apiKey: '[REDACTED]' };
const after = { type: 'after', text: `it was ${PLANTED}` };

const same = (t, found, wanted, title) =>
  t.ok(JSON.stringify(found) === JSON.stringify(wanted), title);
const textOf = async (stream) => Buffer.concat(await stream.toArray()).toString();

async function webSocketThrough(t, onConnection, rules = []) {
  const server = http.createServer();
  new WebSocketServer({ server }).on('connection', onConnection);
  const proxy = await proxyTo(t, await listening(t, server), { bodies: 'full' });
  await proxy.api('POST', '/attempts', { id: 'a', rules });
  const socket = new WebSocket(proxy.proxy);
  const received = [];
  socket.on('message', (bytes) => received.push(JSON.parse(bytes)));
  return { proxy, socket, received };
}

function sendAndClose(socket) {
  for (const message of [large, after, large]) socket.send(JSON.stringify(message));
  socket.close();
}

t.test('large WebSocket messages keep their order, and are redacted', async (t) => {
  const { proxy, socket, received } = await webSocketThrough(t, sendAndClose);
  await once(socket, 'close');
  same(t, received, [large, after, large], 'the client gets all three');
  const bodies = proxy.records('message').map(({ body }) => body);
  same(t, bodies, [redacted, { ...after, text: 'it was [REDACTED]' }, redacted], 'the lines');
});

t.test('a rule matches a large message, and later ones wait behind its delay', async (t) => {
  const rule = { id: 'r', match: { message: { type: 'large' } }, action: 'delay', duration: 20 };
  const { proxy, socket, received } = await webSocketThrough(t, sendAndClose, [rule]);
  await once(socket, 'close');
  same(t, received, [large, after, large], 'the client gets all three');
  t.match(proxy.records('message')[0], { event: 'large', action: 'delay' });
  t.notOk(readFileSync(captureFile(proxy.capture), 'utf8').includes(PLANTED));
});

t.test('a large message arrives even if its sender hangs up straight after it', async (t) => {
  let arrived;
  const arrival = new Promise((resolve) => (arrived = resolve));
  const { socket } = await webSocketThrough(t, (peer) => peer.on('message', arrived));
  await once(socket, 'open');
  socket.send(JSON.stringify(large), () => socket.terminate());
  same(t, JSON.parse(await arrival), large, 'the upstream gets it');
});

t.test('a large event is delivered before the break that follows it', async (t) => {
  const event = `data: ${JSON.stringify(large)}\n\n`;
  const upstream = await httpUpstream(t, (_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(event, () => response.socket.end());
  });
  const proxy = await proxyTo(t, upstream);
  const [response] = await once(http.get(proxy.proxy), 'response');
  let text = '';
  response.on('data', (chunk) => (text += chunk));
  await once(response, 'error');
  t.ok(text === event);
  t.match(proxy.records('message'), [{ event: 'large', delivered: undefined }]);
});

t.test('on stdio, no line overtakes a large call or a large reply', async (t) => {
  const { proxy, client, agent } = await wired(t, { bodies: 'full' });
  const lines = (...messages) =>
    messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('');
  const asked = lines({ id: 1, method: 'big', params: large }, { method: 'next', params: after });
  const answered = lines({ id: 1, result: large }, { method: 'last' });
  client.says.end(asked);
  t.ok((await textOf(agent.hears)) === asked, 'the agent gets the same bytes');
  agent.says.end(answered);
  t.ok((await textOf(client.hears)) === answered, 'and so does the client');
  const recorded = proxy.records().filter(({ body }) => body);
  t.match(recorded, [
    { type: 'request', method: 'big', readMs: Number },
    { type: 'message', event: 'next' },
    { type: 'response', outcome: 'complete', readMs: Number },
    { type: 'message', event: 'last' },
  ]);
  same(t, recorded[2].body.result, redacted, 'the reply is stored');
  t.notOk(readFileSync(captureFile(proxy.capture), 'utf8').includes(PLANTED));
});

t.test('the worker thread edits a large reply, or says why it cannot', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) =>
    sendJson(response, url === '/list' ? large : { inner: large }),
  );
  const proxy = await proxyTo(t, upstream);
  const rule = { id: 'r', match: { method: 'GET' }, action: 'remove-items', ids: ['item-0'] };
  await proxy.api('POST', '/attempts', { id: 'a', rules: [rule] });
  await send(proxy.proxy, '/other');
  t.match(proxy.records('fault.skipped'), [{ reason: /the reply is no list/ }]);
  const edited = await (await fetch(`${proxy.proxy}/list`)).json();
  same(t, edited, { ...large, data: data.slice(1) }, 'the item is gone');
  t.match(proxy.records('response').at(-1), { action: 'remove-items' });
});
