import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import zlib from 'node:zlib';

export const PROVIDER_KEY = 'sk-provider-0123456789';
export const PROVIDER_HEADER = 'gateway-pass-9876543210';

export async function listening(t, server, port = 0) {
  const sockets = new Set();
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening');
  server.url = `http://127.0.0.1:${server.address().port}`;
  server.stop = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  t.teardown(() => server.stop());
  return server;
}

/** An HTTP upstream. It reads each request whole, keeps it in `seen`, and then calls `handle`. */
export async function httpUpstream(t, handle = (_request, response) => response.end('ok')) {
  const server = http.createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
    buffer(request).then(
      (body) => {
        const { method, url, rawHeaders, rawTrailers } = request;
        server.seen.push({ method, url, rawHeaders, rawTrailers, body });
        handle(request, response, body);
        server.emit('seen', request, response);
      },
      () => {},
    );
  });
  server.seen = [];
  return listening(t, server);
}

/** An upstream that answers each request head with these exact bytes. */
export function rawUpstream(t, reply) {
  const server = net.createServer((socket) => {
    socket.on('data', (chunk) => {
      if (!chunk.includes('\r\n\r\n')) return;
      if (typeof reply === 'function') reply(socket, chunk);
      else socket.write(reply, 'latin1');
    });
  });
  return listening(t, server);
}

export function sendJson(response, value, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

/**
 * A mock of the few OpenCode routes that the proxy's tests need. `event()` sends an event to every
 * open stream. `coldLists` are skill lists to serve before `skills`. A test can set `override` to a
 * handler, which returns true for the requests that it has taken over.
 */
export async function mockOpenCode(t) {
  const streams = new Set();
  const server = await httpUpstream(t, (request, response, body) => {
    const url = new URL(request.url, 'http://mock');
    const location = { directory: url.searchParams.get('location[directory]') };
    const list = (data) => {
      const bytes = zlib.gzipSync(JSON.stringify({ location, data }));
      response.setHeader('content-type', 'application/json').setHeader('content-encoding', 'gzip');
      response.setHeader('etag', '"native"').setHeader('content-length', bytes.length).end(bytes);
    };
    if (server.override?.(request, response, body)) return;
    switch (url.pathname) {
      case '/api/skill':
        return list(
          (server.coldLists.shift() ?? server.skills).map((id) => ({
            id,
            path: `${location.directory}/${id}.md`,
          })),
        );
      case '/api/model':
        return list([
          {
            id: 'echo',
            settings: { apiKey: PROVIDER_KEY },
            headers: { 'x-gateway': PROVIDER_HEADER },
          },
        ]);
      case '/api/command':
        return list([{ name: 'hello' }, { name: 'private-command' }]);
      case '/api/info':
        return sendJson(response, { version: '2.2.5' });
      case '/api/session':
        return sendJson(response, {
          data: { id: `ses_${++server.sessions}`, ...JSON.parse(body) },
        });
      case '/api/event':
        response.writeHead(200, { 'content-type': 'text/event-stream' });
        response.write('data: {"type":"server.connected"}\n\n');
        streams.add(response.on('close', () => streams.delete(response)));
        return;
      default:
        if (/\/(command|move)$/.test(url.pathname)) return response.writeHead(204).end();
        return sendJson(response, { data: { delivery: 'steer' } });
    }
  });
  return Object.assign(server, {
    skills: ['greet', 'other'],
    coldLists: [],
    sessions: 0,
    streams,
    write: (text) => streams.forEach((stream) => stream.write(text)),
    event(type, sessionID, extra = {}) {
      server.write(`data: ${JSON.stringify({ type, data: { sessionID }, ...extra })}\n\n`);
    },
  });
}
