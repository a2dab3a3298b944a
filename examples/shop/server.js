// A shop that charges once for each idempotency key. Usage: node server.js [PORT]
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const chargesByKey = new Map();
const listeners = new Set();

function send(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

async function charge(request, response) {
  const key = request.headers['idempotency-key'];
  const body = await json(request).catch(() => undefined);
  if (!key || !body?.order)
    return send(response, 400, { error: 'a charge needs an order and an idempotency key' });
  if (chargesByKey.has(key)) return send(response, 200, chargesByKey.get(key));

  const { order } = body;
  chargesByKey.set(key, { id: `ch-${chargesByKey.size + 1}`, order });
  for (const listener of listeners)
    listener.write(`data: ${JSON.stringify({ type: 'order.paid', order })}\n\n`);
  return send(response, 201, chargesByKey.get(key));
}

function listen(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  listeners.add(response.on('close', () => listeners.delete(response)));
}

const server = createServer((request, response) => {
  const route = `${request.method} ${request.url}`;
  if (route === 'POST /charges') return void charge(request, response);
  if (route === 'GET /events') return listen(response);
  const charges = [...chargesByKey.values()];
  if (route === 'GET /charges') return send(response, 200, charges);
  const found = charges.find(({ id }) => route === `GET /charges/${id}`);
  return found ? send(response, 200, found) : send(response, 404, { error: 'not found' });
});

server.listen(Number(process.argv[2] ?? process.env.PORT ?? 4200), '127.0.0.1', () =>
  console.log(`The shop is open at http://127.0.0.1:${server.address().port}`),
);
