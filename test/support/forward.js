import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import tls from 'node:tls';
import { collect } from './clients.js';
import { run, scratch, spawnProxy } from './proxy.js';
import { listening } from './servers.js';

const folder = scratch();
const NEW_CERTIFICATE =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
await run('openssl', NEW_CERTIFICATE.split(' '), { cwd: folder });
const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)));

/** The variable with which the proxy trusts every `httpsUpstream`. */
export const TRUST_UPSTREAM = { NODE_EXTRA_CA_CERTS: join(folder, 'cert') };

/** An HTTPS upstream with a private certificate. It keeps each request in `seen`. */
export async function httpsUpstream(t, handle = (_request, response) => response.end('ok')) {
  const server = https.createServer({ key, cert }, (request, response) => {
    server.seen.push(request);
    handle(request, response);
  });
  await listening(t, server);
  return Object.assign(server, { seen: [], url: server.url.replace('http:', 'https:') });
}

/** A server that must never be reached. `reached` counts its connections. */
export async function forbiddenServer(t) {
  const server = net.createServer((socket) => {
    server.reached++;
    socket.destroy();
  });
  return Object.assign(await listening(t, server), { reached: 0 });
}

/** Starts `faultline serve --forward` in front of these named upstreams. */
export function spawnForward(t, upstreams, args = []) {
  const flags = Object.entries(upstreams).flatMap((pair) => ['--upstream', pair.join('=')]);
  return spawnProxy(t, ['--forward', ...flags, ...args], { env: TRUST_UPSTREAM });
}

/** Asks for a tunnel to a URL's host, and returns the socket with the proxy's answer. */
export async function connectThrough(t, proxy, url) {
  const socket = net.connect(new URL(proxy.forward).port, '127.0.0.1');
  t.teardown(() => socket.destroy());
  socket.write(`CONNECT ${new URL(url).host} HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\r\n`);
  const [answer] = await once(socket, 'data');
  return { socket, answer: String(answer) };
}

/** Opens a tunnel with TLS inside it, for a client that trusts the proxy's authority. */
export async function secureTunnel(t, proxy, url, options) {
  const { socket } = await connectThrough(t, proxy, url);
  const ca = readFileSync(proxy.ca);
  const secure = tls.connect({ socket, ca, host: new URL(url).hostname, ...options });
  await once(secure, 'secureConnect');
  return secure;
}

/** Sends bytes, and waits for the connection to close. `error` is the code of its failure, if any. */
export async function exchange(socket, bytes) {
  let error;
  const reply = collect(socket.on('error', ({ code }) => (error ??= code)));
  socket.write(bytes);
  await reply.closed;
  return { text: reply.text, error };
}
