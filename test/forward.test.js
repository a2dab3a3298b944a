import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import t from 'tap';
import { fetch, ProxyAgent } from 'undici';
import { WebSocket, WebSocketServer } from 'ws';
import { collect, rawSocket, send } from './support/clients.js';
import {
  connectThrough,
  exchange,
  forbiddenServer,
  httpsUpstream,
  secureTunnel,
  spawnForward,
  TRUST_UPSTREAM,
} from './support/forward.js';
import { captureFile, cli, proxyTo, run, scratch, spawnProxy } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const get = (target, headers = 'Host: x') =>
  `GET ${target} HTTP/1.1\r\n${headers}\r\nConnection: close\r\n\r\n`;

async function forwardTo(t, upstreams, options) {
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  const proxy = await proxyTo(t, undefined, { upstreams, forward: true, onWarning, ...options });
  return Object.assign(proxy, { warnings });
}

t.test('whole URLs and plain tunnels are routed by origin, and then by path', async (t) => {
  const [one, two] = [await httpUpstream(t), await httpUpstream(t)];
  const proxy = await forwardTo(t, { one: one.url, v2: `${one.url}/v2`, two: two.url });
  await proxy.arm({ match: { path: '/broken' }, action: 'fail', status: 418 });
  const dispatcher = new ProxyAgent(proxy.forward);
  t.teardown(() => dispatcher.close());
  t.equal((await send(proxy.forward, `${one.url}/v2/a?b=1`)).text, 'ok');
  t.equal((await send(proxy.forward, `${one.url}/v22`)).text, 'ok');
  t.equal((await send(proxy.forward, `${two.url}/broken`)).status, 418);
  t.equal(await (await fetch(`${two.url}/tunnelled`, { dispatcher })).text(), 'ok');
  t.equal((await send(proxy.forward, `${proxy.upstreams.two}/own-port`)).text, 'ok');
  t.same(
    proxy.records('request').map(({ upstream, url }) => `${upstream} ${url}`),
    ['v2 /v2/a?b=1', 'one /v22', 'two /broken', 'two /tunnelled', 'two /own-port'],
  );
  t.same(proxy.warnings, []);
});

t.test('an unnamed upstream gets the whole path once, and replays', async (t) => {
  const upstream = await httpUpstream(t, (request, response) =>
    response.writeHead(302, { location: `${upstream.url}/v1/next` }).end(request.url),
  );
  const options = { forward: true, profile: 'http' };
  const live = await proxyTo(t, { url: `${upstream.url}/v1` }, { ...options, bodies: 'full' });
  const expected = { text: '/v1/a', headers: { location: `${upstream.url}/v1/next` } };
  t.has(await send(live.forward, `${upstream.url}/v1/a`), expected);
  await live.close();
  const replay = await proxyTo(t, undefined, { ...options, replay: { capture: live.capture } });
  t.has(await send(replay.forward, `${upstream.url}/v1/a`), expected);
  t.equal(upstream.seen.length, 1);
});

t.test('no other origin is reached, whatever the client says', async (t) => {
  const [upstream, forbidden] = [await httpsUpstream(t), await forbiddenServer(t)];
  const proxy = await spawnForward(t, { api: upstream.url });
  const { host } = new URL(forbidden.url);
  const refused = /^HTTP\/1.1 403/;
  const inTunnel = async (bytes, options) =>
    (await exchange(await secureTunnel(t, proxy, upstream.url, options), bytes)).text;
  t.equal((await send(proxy.forward, `${forbidden.url}/a`)).status, 403);
  await proxy.stderr.until(`add --upstream NAME=${forbidden.url}`);
  t.match((await connectThrough(t, proxy, forbidden.url)).answer, refused);
  t.match(await inTunnel(get(`${forbidden.url}/a`)), refused);
  t.match(await inTunnel(`CONNECT ${host} HTTP/1.1\r\n\r\n`), refused);
  t.equal((await send(proxy.forward, '/a', { headers: { host } })).status, 400);
  const plain = await connectThrough(t, proxy, upstream.url);
  t.match((await exchange(plain.socket, get('/a'))).text, refused, 'the scheme is part of it');
  t.equal(upstream.seen.length, 0);

  const otherName = { servername: 'localhost', checkServerIdentity() {} };
  t.match(await inTunnel(get('/a', `Host: ${host}`), otherName), /ok$/);
  t.equal(upstream.seen[0].headers.host, host);
  for (const target of ['/', 'x', `${host}/a`, `x@${host}`, '127.0.0.1:99999'])
    t.match(
      await rawSocket(t, proxy.forward, `CONNECT ${target} HTTP/1.1\r\n\r\n`).until('\n'),
      /400/,
    );
  t.equal(forbidden.reached, 0);
});

t.test('both sides see the headers that they would with no proxy', async (t) => {
  const upstream = await httpsUpstream(t, (_request, response) =>
    response.writeHead(302, { location: `${url}/b`, 'set-cookie': 'a=b; Secure' }).end(),
  );
  const url = upstream.url.replace('127.0.0.1', 'localhost');
  const proxy = await spawnForward(t, { api: url }, ['--bodies', 'full']);
  const socket = await secureTunnel(t, proxy, url, { ALPNProtocols: ['h2', 'http/1.1'] });
  t.equal(socket.alpnProtocol, 'http/1.1');
  const sent = [`Host: ${new URL(url).host}`, `Origin: ${url}`, 'Cookie: c=d'];
  const forProxy = ['Proxy-Authorization: Basic c2VjcmV0', 'Proxy-Connection: keep-alive'];
  const { text } = await exchange(socket, get('/a', [...sent, ...forProxy].join('\r\n')));
  t.match(text, `location: ${url}/b\r\nset-cookie: a=b; Secure\r\n`);
  t.same(
    upstream.seen[0].rawHeaders,
    [...sent, 'Connection: close'].flatMap((line) => line.split(': ')),
  );
  t.equal(proxy.records('response')[0].adapted, undefined);
  t.notMatch(readFileSync(captureFile(proxy.capture), 'utf8'), /proxy-(auth|conn)|c2VjcmV0/i);
});

t.test('faults work inside TLS', async (t) => {
  const upstream = await httpsUpstream(t, (request, response) => {
    if (request.url !== '/events') return response.end('0123456789');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write('data: {"type":"a"}\n\ndata: {"type":"b"}\n\n');
  });
  new WebSocketServer({ server: upstream }).on('connection', (peer) =>
    peer.on('message', (text) => peer.send(String(text))),
  );
  const proxy = await spawnForward(t, { api: upstream.url });
  const open = () => secureTunnel(t, proxy, upstream.url);
  const cases = {
    fail: [{ action: 'fail', status: 503 }, /^HTTP\/1.1 503/],
    reset: [{ action: 'reset' }, /^$/, 'ECONNRESET'],
    closed: [{ action: 'truncate', bytes: 4 }, /\n0123$/],
    cutByReset: [{ action: 'truncate', bytes: 4, ending: 'reset' }, /\n0123$/, 'ECONNRESET'],
    delayed: [{ action: 'delay', duration: '10ms' }, /injected[^]*\n0123456789$/],
  };
  for (const [id, [rule, text, error]] of Object.entries(cases)) {
    await proxy.arm({ id, match: { path: `/${id}` }, ...rule });
    const reply = await exchange(await open(), get(`/${id}`));
    t.match(reply.text, text, id);
    t.equal(reply.error, error, id);
  }

  const halfClosed = await open();
  halfClosed.end(get('/plain'));
  t.match(await collect(halfClosed).until('789'), /^HTTP\/1.1 200/);

  await proxy.arm({ id: 'hold', match: { path: '/hold' }, action: 'hold-until-timeout' });
  const held = await open();
  held.write(get('/hold'));
  const { seq } = await proxy.wait({ type: 'fault', rule: 'hold' });
  held.destroy();
  t.equal((await proxy.wait({ type: 'response', after: seq })).outcome, 'client-abort');

  await proxy.arm({ id: 'drop', match: { event: 'a' }, action: 'drop' });
  const stream = await open();
  stream.write(get('/events'));
  t.notMatch(await collect(stream).until('"b"'), '"a"');

  const tunnel = await open();
  const client = new WebSocket(upstream.url, { createConnection: () => tunnel });
  await once(client, 'open');
  for (const type of ['a', 'b']) client.send(JSON.stringify({ type }));
  t.equal(String((await once(client, 'message'))[0]), '{"type":"b"}');
  client.close(1000);
  t.equal((await once(client, 'close'))[0], 1000);
});

t.test("an upstream's bad certificate fails the connection, and is recorded", async (t) => {
  const upstream = await httpsUpstream(t);
  const proxy = await forwardTo(t, { api: upstream.url });
  const reply = await exchange(await secureTunnel(t, proxy, upstream.url), get('/a'));
  t.same(reply, { text: '', error: 'ECONNRESET' });
  t.match(proxy.records('response'), [
    { outcome: 'upstream-error', injected: false, error: { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' } },
  ]);
  t.match(proxy.warnings, [/certificate was rejected .*NODE_EXTRA_CA_CERTS/]);
  t.equal(upstream.seen.length, 0);
});

t.test('the certificate passes strict checks, and only the authority is saved', async (t) => {
  const urls = ['https://localhost:1', 'https://127.0.0.1:1', 'https://[::1]:1'];
  const proxy = await forwardTo(t, Object.fromEntries(urls.map((url, at) => [`u${at}`, url])));
  const socket = await secureTunnel(t, proxy, urls[0]);
  const cwd = scratch({ leaf: socket.getPeerX509Certificate().toString() });
  socket.destroy();
  const verify = ['verify', '-x509_strict', '-purpose', 'sslserver', '-CAfile', proxy.ca];
  const codeFor = async (...name) =>
    (await run('openssl', [...verify, ...name, 'leaf'], { cwd })).code;
  t.equal(await codeFor('-verify_hostname', 'localhost'), 0);
  t.equal(await codeFor('-verify_ip', '127.0.0.1'), 0);
  t.equal(await codeFor('-verify_ip', '::1'), 0);
  t.not(await codeFor('-verify_hostname', 'other.invalid'), 0);
  const saved = readFileSync(proxy.ca, 'utf8');
  t.same(
    [readdirSync(dirname(proxy.ca)), saved.match(/BEGIN \w+/g)],
    [['ca.pem'], ['BEGIN CERTIFICATE']],
  );
  t.equal((await send(proxy.forward, '/ca.pem')).text, saved);
  await proxy.close();
  t.notOk(existsSync(proxy.ca));
});

t.test('a client that cannot complete the handshake is explained', async (t) => {
  const url = 'https://localhost:1';
  const proxy = await spawnForward(t, { api: url });
  await proxy.stderr.until(`${proxy.forward} (HTTP/1.1 only)`);
  await t.rejects(secureTunnel(t, proxy, url, { ca: [] }));
  await proxy.stderr.until("probably rejected the proxy's certificate");
  await run('curl', ['--proxy', proxy.forward, '--noproxy', '', url]);
  await proxy.stderr.until(`${url} rejected the proxy's certificate. Make it trust`);
  await t.rejects(secureTunnel(t, proxy, url, { ALPNProtocols: ['h2'] }));
  t.match(await proxy.stderr.until('does not speak HTTP/1.1'), proxy.ca);
});

t.test('run redirects a command, and explains one that sends nothing', async (t) => {
  const upstream = await httpsUpstream(t);
  const cwd = scratch({
    'a.yaml': 'scenarios: [{ id: a, expect: { client: [{ label: GET /a, result: ok }] } }]',
  });
  const flags = ['--forward', '--upstream', upstream.url, '--rules', 'a.yaml', '--tries', '1'];
  const env = { ...TRUST_UPSTREAM, NO_PROXY: '*', no_proxy: '*' };
  const runWith = (...command) => cli(['run', ...flags, '--', ...command], { cwd, env });
  t.match(await runWith('curl', '-f', `${upstream.url}/a`), { code: 0, stderr: 'HTTP/1.1 only' });
  t.match((await runWith('true')).stderr, 'it must obey HTTP_PROXY and HTTPS_PROXY');
});

t.test('the variables turn it on, and bad settings are refused', async (t) => {
  t.match((await spawnProxy(t, [], { env: { FAULTLINE_FORWARD: '1' } })).forward, /^http:/);
  const serve = (args, env) =>
    cli(['serve', '--listen', '0', '--control', '0', ...args], { cwd: scratch(), env });
  t.match(await serve([], { FAULTLINE_FORWARD: 'maybe' }), {
    code: 2,
    stderr: 'FORWARD: expected',
  });
  t.match(await serve(['--forward-listen', 'x']), {
    code: 2,
    stderr: '--forward-listen: expected',
  });
  await t.rejects(forwardTo(t, { agent: 'stdio' }), /--forward needs an upstream/);
});
