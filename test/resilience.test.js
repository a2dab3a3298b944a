import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import zlib from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { openStream, rawSocket, send } from './support/clients.js';
import { cli, spawnProxy } from './support/proxy.js';
import { httpUpstream, mockOpenCode } from './support/servers.js';

t.setTimeout(300_000);
const serve = (t, upstream, options) => spawnProxy(t, ['--upstream', upstream.url], options);

/** Starts sixteen clients that send requests until stopped. `received` holds the path of every reply that arrived whole. */
function load(proxy) {
  const agent = new http.Agent({ keepAlive: true });
  const state = { received: [], sent: 0, running: true };
  const loops = Array.from({ length: 16 }, async () => {
    while (state.running && state.sent < 200_000) {
      const path = `/${++state.sent}`;
      if (!(await send(proxy.proxy, path, { agent })).error) state.received.push(path);
    }
  });
  state.stop = async () => {
    state.running = false;
    await Promise.all(loops);
    agent.destroy();
  };
  return state;
}

function unrecorded(proxy, { received }) {
  const urls = new Map(proxy.records('request').map(({ exchange, url }) => [exchange, url]));
  const complete = proxy.records('response').filter(({ outcome }) => outcome === 'complete');
  const recorded = new Set(complete.map(({ exchange }) => urls.get(exchange)));
  return received.filter((path) => !recorded.has(path));
}

async function stopsWithValidCapture(t, proxy) {
  t.equal(await proxy.stop(), 0);
  t.match(await cli(['verify', proxy.capture]), { code: 0, stderr: /whole/ });
}

function peakMiB({ child }) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024;
}

t.test(
  'every reply that a client received is in the capture, whenever the proxy is killed',
  async (t) => {
    const upstream = await httpUpstream(
      t,
      ({ url }, response) => (url.endsWith('0') && response.write('chunk'), response.end('ok')),
    );
    for (const [round, moment] of fc
      .sample(fc.integer({ min: 20, max: 300 }), { seed: 5, numRuns: 8 })
      .entries()) {
      const signal = round % 2 ? 'SIGTERM' : 'SIGKILL';
      const proxy = await serve(t, upstream);
      const clients = load(proxy);
      for (let seen = 0; seen < moment; seen++) await once(upstream, 'seen');
      t.equal(await proxy.stop(signal), round % 2 ? 0 : signal);
      await clients.stop();
      t.same(unrecorded(proxy, clients), [], `${signal} after ${clients.received.length} replies`);
      t.match(
        await cli(['verify', proxy.capture]),
        round % 2 ? { code: 0 } : { code: 1, stderr: /incomplete after line \d+: .*no run\.end/ },
      );
    }
  },
);

t.test(
  'a disk that fills stops the proxy with an error, and the partial capture still gives a report',
  async (t) => {
    // A limit on file size fails a write part-way through, as a full disk does, and needs no mount.
    const proxy = await serve(t, await httpUpstream(t), {
      prefix: ['sh', '-c', 'ulimit -f 200; exec "$@"', 'sh'],
    });
    await (await proxy.client.attempt({ scenario: 'R15', side: 'before' })).end();
    const clients = load(proxy);
    t.equal(await proxy.exited, 1);
    await clients.stop();
    await proxy.stderr.closed;
    t.match(proxy.stderr.text, /faultline: cannot write the capture .*EFBIG/);
    t.same(unrecorded(proxy, clients), []);
    t.match(await cli(['verify', proxy.capture]), { code: 1, stderr: /incomplete/ });
    t.match(await cli(['report', proxy.capture]), { code: 0, stdout: /cut short[^]*R15/ });
  },
);

t.test('no request is sent twice when the upstream restarts 100 times under load', async (t) => {
  const upstream = await httpUpstream(t);
  const { port } = upstream.address();
  const proxy = await serve(t, upstream);
  const clients = load(proxy);
  for (let restart = 0; restart < 100; restart++) {
    await once(upstream, 'seen');
    await upstream.stop();
    await once(upstream.listen(port, '127.0.0.1'), 'listening');
  }
  await clients.stop();
  t.equal((await send(proxy.proxy, '/last')).text, 'ok');
  t.equal(
    new Set(upstream.seen.map(({ url }) => url)).size,
    upstream.seen.length,
    'nothing was sent twice',
  );
  t.ok(proxy.records('response').some(({ outcome }) => outcome === 'upstream-error'));
  await stopsWithValidCapture(t, proxy);
});

t.test('the proxy serves 2,000 streams and 1,000 held requests at once', async (t) => {
  const upstream = await mockOpenCode(t);
  const proxy = await serve(t, upstream);
  await proxy.arm({ match: { path: '/held' }, action: 'hold-until-released' });
  const streams = [];
  while (streams.length < 2000)
    streams.push(
      ...(await Promise.all(Array.from({ length: 100 }, () => openStream(proxy.proxy)))),
    );
  const held = Array.from({ length: 1000 }, () => send(proxy.proxy, '/held'));
  await proxy.wait({ type: 'fault', exchange: 3000, timeout: '60s' });
  t.equal((await send(proxy.proxy, '/free')).status, 200);
  upstream.event('to.all');
  await Promise.all(streams.map((stream) => stream.until('to.all')));
  t.equal(await proxy.client.release(), 1000);
  t.ok((await Promise.all(held)).every(({ status }) => status === 200));
  await stopsWithValidCapture(t, proxy);
});

t.test(
  'a client that never reads causes backpressure, and an unread /records stream blocks nothing',
  async (t) => {
    const chunk = Buffer.alloc(1 << 20);
    let written = 0;
    const upstream = await httpUpstream(t, ({ url }, response) => {
      const flood = () => {
        while (written < 1000)
          if ((written++, !response.write(chunk))) return response.once('drain', flood);
      };
      if (url === '/flood') flood();
      else response.end();
    });
    const proxy = await serve(t, upstream);
    rawSocket(t, proxy.proxy, 'GET /flood HTTP/1.1\r\nHost: x\r\n\r\n').socket.pause();
    rawSocket(
      t,
      proxy.control,
      'GET /records?follow=1 HTTP/1.1\r\nHost: localhost\r\n\r\n',
    ).socket.pause();
    for (let round = 0; round < 100; round++) {
      await proxy.client.note({ name: 'n', data: 'x'.repeat(200_000) });
      await send(proxy.proxy, '/other');
    }
    t.ok(written > 0 && written < 64, `${written} MiB left the upstream`);
    await stopsWithValidCapture(t, proxy);
  },
);

t.test('a list that inflates to 1 GB passes uninspected', async (t) => {
  // Compressed twice, it fits in one packet, so it arrives at once even on a slow machine.
  const members = Array(1024).fill(zlib.gzipSync(Buffer.alloc(1 << 20, ' ')));
  const bomb = zlib.gzipSync(Buffer.concat(members));
  const upstream = await httpUpstream(t, (_request, response) =>
    response.setHeader('content-encoding', 'gzip, gzip').end(bomb),
  );
  const proxy = await serve(t, upstream);
  await proxy.api('POST', '/rules/empty-s2/arm');
  for (const read of ['S1', 'S2'])
    t.ok((await send(proxy.proxy, '/api/skill')).body.equals(bomb), read);
  t.match(
    proxy.records('response'),
    Array(2).fill({ uninspected: /32 MiB/, injected: false, facts: { skills: undefined } }),
  );
  if (process.platform === 'linux') t.ok(peakMiB(proxy) < 500, 'it was never inflated whole');
  await stopsWithValidCapture(t, proxy);
});

t.test('a closed stdout and stderr, and malformed requests, do not stop the proxy', async (t) => {
  const proxy = await serve(t, await httpUpstream(t));
  proxy.stdout.destroy();
  proxy.stderr.destroy();
  await proxy.arm({ match: { path: '/warned' }, action: 'fail', status: 421 });
  const nonsense = [
    '\x16\x03\x01 not http',
    'CONNECT example.test:443 HTTP/1.1\r\n\r\n',
    'POST /api/session/s/prompt HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n',
    `GET / HTTP/1.1\r\nX: ${'x'.repeat(2 << 20)}\r\n\r\n`,
  ];
  for (const bytes of nonsense) {
    const client = rawSocket(t, proxy.proxy, bytes);
    await client.closed;
    t.equal(client.text, '', 'no reply is made up');
  }
  t.equal((await send(proxy.proxy, '/')).text, 'ok');
  await stopsWithValidCapture(t, proxy);
});

t.test('a malformed reply is recorded as an upstream error', async (t) => {
  const replies = [
    'not http\r\n\r\n',
    'HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort',
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n',
    'HTTP/1.1 099 Low\r\nContent-Length: 0\r\n\r\n',
    'HTTP/1.1 200 OK\r\nno colon\r\nContent-Length: 0\r\n\r\n',
    'HTTP/1.1 101 Unasked\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n',
  ];
  const upstream = await httpUpstream(t, ({ url, socket }) =>
    socket.end(replies[url.slice(1)], 'latin1'),
  );
  const proxy = await serve(t, upstream);
  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    for (const at of replies.keys()) {
      t.ok((await send(proxy.proxy, `/${at}`, { headers })).error, JSON.stringify(replies[at]));
      t.match(proxy.records('response').at(-1), { outcome: 'upstream-error' });
    }
  }
  await stopsWithValidCapture(t, proxy);
});
