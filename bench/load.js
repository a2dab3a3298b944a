// The load generator. It reads only as much of each reply as it needs to find the reply's end.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import tls from 'node:tls';

const LAST_CHUNK = '0\r\n\r\n';
const TIMEOUT_MS = 60_000;
const readBuffer = Buffer.alloc(1 << 18);

/** Follows one reply's framing without keeping its body. */
class Reply {
  head = '';
  left;
  tail = '';

  /** Returns true once the reply is complete. */
  take(bytes) {
    let bodyBytes = bytes.length;
    if (this.left === undefined) {
      const before = this.head.length;
      this.head += bytes.toString('latin1', 0, 1024);
      const end = this.head.indexOf('\r\n\r\n');
      if (end < 0) return false;
      if (!this.head.startsWith('HTTP/1.1 200')) throw new Error(this.head.split('\r')[0]);
      this.head = this.head.slice(0, end);
      this.left = Number(/content-length: *(\d+)/i.exec(this.head)?.[1] ?? Infinity);
      bodyBytes -= end + 4 - before;
    }
    if (this.left !== Infinity) return (this.left -= bodyBytes) <= 0;
    this.tail = (this.tail + bytes.toString('latin1', Math.max(0, bytes.length - 5))).slice(-5);
    return this.tail === LAST_CHUNK;
  }
}

/** Connects to a proxy. With `tunnelTo`, it asks for a tunnel to that host, and starts TLS inside. */
async function connect({ port, tunnelTo }, onData) {
  const address = { host: '127.0.0.1', port };
  if (!tunnelTo) {
    const callback = (length) => void onData(readBuffer.subarray(0, length));
    const socket = net.connect({ ...address, onread: { buffer: readBuffer, callback } });
    await once(socket.setNoDelay(), 'connect');
    return socket;
  }
  const request = http.request({ ...address, method: 'CONNECT', path: tunnelTo });
  const [, tunnel] = await once(request.end(), 'connect');
  // Each proxy signs with an authority of its own, and checking it is no part of the measurement.
  const options = { servername: 'localhost', rejectUnauthorized: false };
  const socket = tls.connect({ socket: tunnel.setNoDelay(), ...options });
  await once(socket.on('data', onData), 'secureConnect');
  return socket;
}

/** One connection, which has one request open at a time. */
class Client {
  #socket;
  #reply;
  #waiting;

  constructor(target) {
    this.target = target;
  }

  async open() {
    const socket = (this.#socket = await connect(this.target, (bytes) => this.#read(bytes)));
    const fail = (error) => socket === this.#socket && this.#waiting?.reject(error);
    socket.setTimeout(TIMEOUT_MS, () => socket.destroy(new Error('timed out')));
    socket.on('error', fail).on('close', () => fail(new Error('closed in mid-reply')));
  }

  async send(request) {
    if (!this.#socket) await this.open();
    this.#reply = new Reply();
    await new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#socket.write(request);
    });
    if (/connection: close/i.test(this.#reply.head)) this.close();
  }

  close() {
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  #read(bytes) {
    try {
      if (this.#reply.take(bytes)) this.#waiting.resolve();
    } catch (error) {
      this.#waiting.reject(error);
    }
  }
}

function requestBytes({ port, tunnelTo }, { path, body = '' }) {
  const lines = [
    `${body ? 'POST' : 'GET'} ${path} HTTP/1.1`,
    `Host: ${tunnelTo ?? `127.0.0.1:${port}`}`,
    'Connection: keep-alive',
    'Accept-Encoding: gzip',
    'Authorization: Bearer bench-token-0123456789',
  ];
  if (body) lines.push('Content-Type: application/json', `Content-Length: ${body.length}`);
  return Buffer.from(`${lines.join('\r\n')}\r\n\r\n${body}`);
}

/**
 * Loads a proxy for this many seconds. Each connection sends its next request as soon as it has the
 * last reply. The clock starts once all the connections are open.
 */
export async function load(target, work, seconds) {
  const request = requestBytes(target, work);
  const clients = Array.from({ length: work.connections }, () => new Client(target));
  const latencies = [];
  try {
    await Promise.all(clients.map((client) => client.open()));
    const started = performance.now();
    const keepSending = async (client) => {
      for (let sentAt; (sentAt = performance.now()) < started + seconds * 1000;) {
        await client.send(request);
        latencies.push(performance.now() - sentAt);
      }
    };
    await Promise.all(clients.map(keepSending));
    const perSecond = (latencies.length / (performance.now() - started)) * 1000;
    latencies.sort((a, b) => a - b);
    const percentile = (fraction) => latencies[Math.floor(latencies.length * fraction)];
    return { replies: latencies.length, perSecond, p50: percentile(0.5), p99: percentile(0.99) };
  } finally {
    for (const client of clients) client.close();
  }
}
