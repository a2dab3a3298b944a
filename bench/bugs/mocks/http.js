import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const PAUSE_BETWEEN_EVENTS_MS = 20;

/** Serves `mock(request, response, body)` on a free loopback port. */
export async function listen(mock) {
  const server = createServer(async (request, response) => {
    try {
      await mock(request, response, await text(request));
    } catch (error) {
      response.destroy(error);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

export function sendJson(response, value, status = 200) {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify(value));
}

export function openStream(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.flushHeaders();
}

/** Sends server-sent events one at a time. Each is `{event?, data}`, where `data` is text or JSON. */
export async function sendEvents(response, events) {
  openStream(response);
  for (const { event, data } of events) {
    const name = event ? `event: ${event}\n` : '';
    response.write(`${name}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`);
    await sleep(PAUSE_BETWEEN_EVENTS_MS);
  }
  response.end();
}
