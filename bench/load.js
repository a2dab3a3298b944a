import net from 'node:net';

const LAST_CHUNK = '0\r\n\r\n';
const PATIENCE_MS = 60_000;
const readBuffer = Buffer.alloc(1 << 18);

/** Follows one reply's framing without keeping its body. */
class Reply {
  head = '';
  left;
  tail = '';

  /** True once the reply is whole. */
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

function connection(port, nextRequest, deadline, latencies) {
  return new Promise((resolve, reject) => {
    let reply, sentAt;
    const send = () => {
      [reply, sentAt] = [new Reply(), performance.now()];
      socket.write(nextRequest());
    };
    const callback = (length) => {
      try {
        if (!reply.take(readBuffer.subarray(0, length))) return;
      } catch (error) {
        return socket.destroy(error);
      }
      const now = performance.now();
      latencies.push(now - sentAt);
      if (now >= deadline) resolve();
      else if (/connection: close/i.test(reply.head))
        resolve(connection(port, nextRequest, deadline, latencies));
      else return send();
      socket.destroy();
    };
    const socket = net.connect(
      { port, host: '127.0.0.1', noDelay: true, onread: { buffer: readBuffer, callback } },
      send,
    );
    socket.setTimeout(PATIENCE_MS, () => socket.destroy(new Error('timed out')));
    socket.on('error', reject).on('close', () => reject(new Error('closed in mid-reply')));
  });
}

/** A closed loop on loopback: each connection sends again as soon as its reply is whole. */
export async function load(port, { path, connections, freshTokens = false }, seconds) {
  const request = (token) =>
    `GET ${path} HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\nConnection: keep-alive\r\nAccept-Encoding: gzip\r\nAuthorization: Bearer ${token}\r\n\r\n`;
  const fixed = Buffer.from(request('bench-token-0123456789'));
  const nextRequest = () => (freshTokens ? request(`bench-token-${Math.random()}`) : fixed);
  const latencies = [];
  const started = performance.now();
  await Promise.all(
    Array.from({ length: connections }, () =>
      connection(port, nextRequest, started + seconds * 1000, latencies),
    ),
  );
  const perSecond = (latencies.length / (performance.now() - started)) * 1000;
  latencies.sort((a, b) => a - b);
  const percentile = (fraction) => latencies[Math.floor(latencies.length * fraction)];
  return { perSecond, p50: percentile(0.5), p99: percentile(0.99) };
}
