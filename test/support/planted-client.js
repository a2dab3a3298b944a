// A driver whose client orders what a shop lists. The side's command names the one bug that it has.
import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { httpUpstream, sendJson } from './servers.js';

const TIMEOUT_MS = 1500;

function shop(request, response) {
  if (request.url === '/orders') return sendJson(response, { id: 'o_1' }, 201);
  if (request.url !== '/orders/o_1/events') return sendJson(response, ['pen', 'ink']);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of ['{"type":"step","n":1}', '{"type":"step","n":2}', '{"type":"done"}'])
    response.write(`data: ${event}\n\n`);
  response.end();
}

function clientOf(bug, cache, { proxyUrl, signal }) {
  async function call(path, { waitsForEver, ...init } = {}) {
    const limit = waitsForEver ? signal : AbortSignal.timeout(TIMEOUT_MS);
    const reply = await fetch(proxyUrl + path, { ...init, signal: limit });
    if (reply.status === 429) await pause(1000 * Number(reply.headers.get('retry-after')));
    if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
    return reply;
  }

  async function items() {
    const read = async (path, waitsForEver) => (await call(path, { waitsForEver })).json();
    try {
      return await read('/items', bug === 'no-timeout');
    } catch {
      if (bug === 'error-as-empty') return [];
      if (bug === 'no-back-off' && !signal.aborted) return items();
      if (bug === 'poisoned-cache') throw (cache.failure = new Error('the shop is down'));
      return read('/mirror/items', bug === 'fallback');
    }
  }

  async function order(list) {
    const key = randomUUID();
    const post = async () => {
      const headers = { 'idempotency-key': bug === 'new-key' ? randomUUID() : key };
      return (await call('/orders', { method: 'POST', headers, body: list.join() })).json();
    };
    return post().catch(() => pause(20).then(post));
  }

  async function progress(id) {
    const steps = new Set();
    try {
      const reply = await call(`/orders/${id}/events`);
      for await (const text of reply.body.pipeThrough(new TextDecoderStream())) {
        for (const [, n] of text.matchAll(/"n":(\d)/g)) steps.add(n);
        if (text.includes('"done"') && steps.size === 2) return steps.size;
      }
    } catch (error) {
      if (bug === 'trusts-a-cut' && steps.size > 0 && error.name === 'TypeError') return steps.size;
    }
    throw new Error('the order was lost sight of');
  }

  return async () => {
    if (cache.failure) throw cache.failure;
    const list = await items();
    const { id } = await order(list);
    if (bug === 'varies') return randomUUID();
    return `Ordered [${list}] in ${await progress(id)} steps`;
  };
}

export default async function driver(bug, side) {
  const server = await httpUpstream({ teardown: (stop) => side.defer(stop) }, shop);
  await side.record({ upstream: server.url });
  const cache = {};
  return {
    act: (turn) =>
      clientOf(bug, cache, turn)().then(
        (text) => ({ status: 'completed', text }),
        (error) => ({ status: 'failed', text: error.message }),
      ),
    reset: () => delete cache.failure,
  };
}
