import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import t from 'tap';
import { openStream, rawSocket, send } from './support/clients.js';
import { proxyTo, run, scratch, spawnProxy } from './support/proxy.js';
import { httpUpstream, listening, rawUpstream } from './support/servers.js';

const sse = (response) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();

t.test('a 503 or a redirect passes once, as it is', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) =>
    response.writeHead(Number(url.slice(1)), { location: '/200' }).end(),
  );
  const { proxy } = await proxyTo(t, upstream);
  t.equal((await send(proxy, '/503')).status, 503);
  t.match(await send(proxy, '/302'), { status: 302, headers: { location: '/200' } });
  t.same(
    upstream.seen.map(({ url }) => url),
    ['/503', '/302'],
  );
});

t.test('a request target is forwarded exactly as it was sent', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  const targets = [
    '//session',
    '/a/../b',
    '/bad%zz',
    '/a/./b',
    '/a?flag&x=1;2&q=!a+b%20c',
    '/a?',
    '/a?b?c',
    '/%2e%2e/\\x',
    '*',
  ];
  for (const target of targets)
    t.equal((await send(proxy.proxy, target, { method: 'OPTIONS' })).status, 200);
  t.same(
    upstream.seen.map(({ url }) => url),
    targets,
  );
  t.same(
    proxy.records('request').map(({ url }) => url),
    targets,
  );
});

t.test('any method, content type and body passes', async (t) => {
  const upstream = await httpUpstream(t);
  const { proxy } = await proxyTo(t, upstream);
  const cases = [
    ['GET', 'application/json', Buffer.from('{"a": 1}')],
    ['PROPFIND', 'text/xml', Buffer.from('<a/>')],
    ['POST', 'nonsense', Buffer.from('x')],
    ['POST', 'application/json', Buffer.from('{broken')],
    ['PUT', 'text/plain; charset=latin1', Buffer.from('caf\xe9', 'latin1')],
    ['DELETE', 'text/plain', Buffer.alloc(2 << 20, 'x')],
  ];
  for (const [method, type, body] of cases) {
    const headers = { 'content-type': type, 'content-length': body.length };
    t.equal((await send(proxy, '/', { method, headers, body })).status, 200);
    t.equal(upstream.seen.at(-1).method, method);
    t.ok(upstream.seen.at(-1).body.equals(body), `${method} ${type}`);
  }
});

t.test('framing is neither added nor taken away', async (t) => {
  const upstream = await httpUpstream(t);
  const { proxy } = await proxyTo(t, upstream);
  const framingOf = async (request) => {
    await rawSocket(t, proxy, request).until('\r\n\r\nok');
    return upstream.seen
      .at(-1)
      .rawHeaders.filter((text) => /^(content-length|transfer-encoding)$/i.test(text));
  };
  t.same(await framingOf('POST / HTTP/1.1\r\nHost: x\r\n\r\n'), []);
  t.same(await framingOf('GET / HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n'), [
    'Content-Length',
  ]);
  const chunked =
    'Transfer-Encoding: chunked\r\nTrailer: X-Sum\r\n\r\n1\r\na\r\n0\r\nX-Sum: 7\r\n\r\n';
  t.same(await framingOf(`POST / HTTP/1.1\r\nHost: x\r\n${chunked}`), ['Transfer-Encoding']);
  t.same(upstream.seen.at(-1).rawTrailers, ['X-Sum', '7']);
});

t.test('headers keep their case, order, repeats and bytes', async (t) => {
  const name = Buffer.from('attachment; filename="é€.txt"').toString('latin1');
  const kept = `X-Ab: 1\r\nSet-Cookie: a=1\r\nx-aB: caf\xc3\xa9\r\nSet-Cookie: b=2\r\nContent-Disposition: ${name}\r\n`;
  let received;
  const upstream = await rawUpstream(t, (socket, head) => {
    received = head.toString('latin1');
    socket.write(
      `HTTP/1.1 299 Odd Words\r\nContent-Length: 2\r\n${kept}Keep-Alive: timeout=5\r\n\r\nok`,
      'latin1',
    );
  });
  const { proxy } = await proxyTo(t, upstream);
  const hop = 'Keep-Alive: timeout=5\r\nConnection: keep-alive, X-Hop\r\nX-Hop: 1\r\n';
  const reply = await rawSocket(t, proxy, `GET / HTTP/1.1\r\nHost: x\r\n${kept}${hop}\r\n`).until(
    '\r\n\r\nok',
  );
  t.match(received, kept);
  t.notMatch(received, /x-hop|timeout=5/i);
  t.match(reply, `HTTP/1.1 299 Odd Words\r\nContent-Length: 2\r\n${kept}`);
  t.notMatch(reply, /date:|x-harness/i);
});

t.test('replies that have no body end at their headers', async (t) => {
  for (const [method, status] of [
    ['GET', 304],
    ['HEAD', 200],
    ['GET', 204],
  ]) {
    const proxy = await proxyTo(
      t,
      await rawUpstream(t, `HTTP/1.1 ${status} X\r\nContent-Length: 12\r\n\r\n`),
    );
    for (const time of [1, 2]) {
      const reply = await send(proxy.proxy, '/', { method });
      t.match(
        reply,
        { status, text: /^$/, headers: { 'content-length': '12' } },
        `${status}, time ${time}`,
      );
    }
    t.same(
      proxy.records('response').map(({ outcome }) => outcome),
      ['complete', 'complete'],
    );
  }
});

t.test('trailers, early hints and close-delimited bodies pass', async (t) => {
  const hints = 'HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n';
  const trailed =
    'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTrailer: X-Sum\r\n\r\n1\r\na\r\n0\r\nX-Sum: 7\r\n\r\n';
  const first = await proxyTo(t, await rawUpstream(t, hints + trailed));
  t.match(
    await rawSocket(t, first.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n').until(
      '0\r\nX-Sum: 7\r\n\r\n',
    ),
    hints,
  );

  const body = Buffer.alloc(8 << 20, 'z');
  const closing = await rawUpstream(t, (socket) =>
    socket.end(Buffer.concat([Buffer.from('HTTP/1.0 200 OK\r\n\r\n'), body])),
  );
  const reply = await send((await proxyTo(t, closing)).proxy, '/');
  t.equal(reply.error, undefined);
  t.ok(reply.body.equals(body));
});

t.test('the upstream, not the proxy, answers Expect: 100-continue', async (t) => {
  const upstream = await httpUpstream(t);
  upstream.on('checkContinue', (request, response) => {
    if (request.url === '/refused') return response.writeHead(417).end();
    response.writeContinue();
    upstream.emit('request', request, response);
  });
  const { proxy } = await proxyTo(t, upstream);
  const head = (path) =>
    `POST ${path} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n`;
  t.notMatch(await rawSocket(t, proxy, head('/refused')).until('417'), '100 Continue');
  for (const path of ['/', '/api/session/s/prompt']) {
    const client = rawSocket(t, proxy, head(path));
    await client.until('100 Continue');
    client.socket.write('{}');
    t.equal((await client.until('\r\n\r\nok')).match(/100 Continue/g).length, 1, path);
  }
});

t.test('an h2c offer that the upstream ignores is an ordinary exchange', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  const headers = {
    connection: 'Upgrade, HTTP2-Settings',
    upgrade: 'h2c',
    'http2-settings': 'AAMA',
  };
  t.match(await send(proxy.proxy, '/', { headers }), { status: 200, text: 'ok' });
  const body = '{"text":"hi"}';
  t.match(await send(proxy.proxy, '/api/session/s/prompt', { method: 'POST', headers, body }), {
    text: 'ok',
  });
  t.equal(upstream.seen[1].body.toString(), body);
  t.match(proxy.records('request')[1], { label: 'P', facts: { text: 'hi' } });
});

t.test('aborts pass both ways', async (t) => {
  const upstream = await httpUpstream(t, () => {});
  const proxy = await proxyTo(t, upstream);
  for (let exchange = 1; exchange <= 130; exchange++) {
    const client = rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n');
    const [, response] = await once(upstream, 'seen');
    client.destroy();
    await once(response, 'close');
  }
  t.match(await proxy.wait({ type: 'response', exchange: 130 }), {
    outcome: 'client-abort',
    injected: false,
  });

  const reply = send(proxy.proxy, '/');
  const [, response] = await once(upstream, 'seen');
  response.write('half', () => response.destroy());
  t.match(await reply, { status: 200, text: 'half', error: 'INCOMPLETE' });
  t.match(proxy.records('response').at(-1), {
    outcome: 'upstream-error',
    bytes: 4,
    error: { code: String },
  });
});

t.test('streams are not buffered, and 130 open ones block no other request', async (t) => {
  const responses = [];
  const upstream = await httpUpstream(t, ({ url }, response) =>
    url === '/' ? response.end('ok') : (sse(response), responses.push(response)),
  );
  const proxy = await proxyTo(t, upstream);
  const streams = [];
  while (streams.length < 130) streams.push(await openStream(proxy.proxy));
  t.equal(proxy.records('response.start').length, 130, 'headers come with no event yet');
  t.equal((await send(proxy.proxy, '/')).text, 'ok');
  responses[0].write('data: half an ev');
  t.equal(await streams[0].until('ev'), 'data: half an ev');
});

t.test('an upload is forwarded before it is complete', async (t) => {
  const upstream = await listening(
    t,
    http.createServer((request, response) => request.pipe(response)),
  );
  const { proxy } = await proxyTo(t, upstream);
  for (const [framing, part] of [
    ['Content-Length: 99', 'first'],
    ['Transfer-Encoding: chunked', '5\r\nfirst\r\n'],
  ]) {
    const head = `POST / HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n${framing}\r\n\r\n`;
    t.match(await rawSocket(t, proxy, head + part).until('first'), '200 OK', framing);
  }
});

t.test('nothing times out, but for an idle connection that the upstream drops', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) =>
    url === '/' ? response.end() : sse(response),
  );
  upstream.keepAliveTimeout = 300;
  // In this child every long timer runs 1,000 times too fast.
  const hurry =
    'const real=setTimeout;globalThis.setTimeout=(f,ms,...a)=>real(f,ms>5e3?ms/1e3:ms,...a)';
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hurry)}` };
  const proxy = await spawnProxy(t, ['--upstream', upstream.url], { env });
  const stream = await openStream(proxy.proxy);
  await rawSocket(t, proxy.proxy, 'GET / HTTP/1.1\r\nHost: x\r\n\r\n').closed;
  t.match((await proxy.client.status()).exchanges, [{ label: 'events' }]);
  stream.destroy();
});

t.test('an upstream that is down gives a reset, and the next request works', async (t) => {
  const upstream = await httpUpstream(t);
  const { port } = upstream.address();
  const proxy = await proxyTo(t, upstream);
  await upstream.stop();
  t.same(await send(proxy.proxy, '/'), { error: 'ECONNRESET' });
  t.same(
    await send(proxy.proxy, '/', { headers: { connection: 'upgrade', upgrade: 'websocket' } }),
    { error: 'ECONNRESET' },
  );
  for (const response of proxy.records('response')) {
    t.match(response, {
      outcome: 'upstream-error',
      injected: false,
      error: { code: 'ECONNREFUSED' },
    });
  }
  await listening(t, upstream, port);
  t.equal((await send(proxy.proxy, '/')).text, 'ok');
});

t.test('a request that dies on a reused connection is not sent again', async (t) => {
  const upstream = await httpUpstream(t, ({ url }, response) =>
    url === '/dies' ? response.destroy() : response.end(),
  );
  const { proxy } = await proxyTo(t, upstream);
  await send(proxy, '/');
  t.same(await send(proxy, '/dies'), { error: 'ECONNRESET' });
  await send(proxy, '/');
  t.same(
    upstream.seen.map(({ url }) => url),
    ['/', '/dies', '/'],
  );
});

t.test(
  'pipelined requests are answered in order, and all end when the client leaves',
  async (t) => {
    const upstream = await httpUpstream(
      t,
      ({ url }, response) => url === '/hang' || response.end(url),
    );
    const proxy = await proxyTo(t, upstream);
    const get = (path) => `GET ${path} HTTP/1.1\r\nHost: x\r\n\r\n`;
    const client = rawSocket(t, proxy.proxy, get('/a') + get('/b') + get('/hang') + get('/hang'));
    t.match(await client.until('/b'), /\/a[^]*\/b$/);
    client.destroy();
    for (const exchange of [3, 4])
      t.match(await proxy.wait({ type: 'response', exchange }), { outcome: 'client-abort' });
  },
);

t.test('an https upstream is verified, and its path is a prefix', async (t) => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratch(), name));
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await run('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-keyout',
    key,
    '-out',
    cert,
    ...subject,
  ]);
  const tls = { key: readFileSync(key), cert: readFileSync(cert) };
  const upstream = await listening(
    t,
    https.createServer(tls, ({ url }, response) => response.end(url)),
  );
  const url = `${upstream.url.replace('http', 'https')}/base/`;
  const trusting = await spawnProxy(t, ['--upstream', url], { env: { NODE_EXTRA_CA_CERTS: cert } });
  t.equal((await send(trusting.proxy, '/x')).text, '/base/x');
  t.equal(
    (
      await send(trusting.proxy, '/x', {
        method: 'POST',
        headers: { 'transfer-encoding': 'chunked' },
      })
    ).text,
    '/base/x',
  );
  const wary = await proxyTo(t, { url });
  t.same(await send(wary.proxy, '/x'), { error: 'ECONNRESET' });
  t.match(wary.records('response')[0].error.code, /SELF_SIGNED/);
});
