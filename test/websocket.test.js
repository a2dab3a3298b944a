import { on, once } from 'node:events';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { rawSocket } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream, rawUpstream } from './support/servers.js';

async function connected(t, { perMessageDeflate = false, ...options } = {}) {
  const upstream = await httpUpstream(t);
  const verifyClient = ({ req }) => req.headers.authorization === 'Bearer let-me-in';
  const server = new WebSocketServer({ server: upstream, perMessageDeflate, verifyClient });
  const proxy = await proxyTo(t, upstream, options);
  const url = proxy.proxy.replace('http', 'ws');
  const client = new WebSocket(url, ['chat'], {
    headers: { authorization: 'Bearer let-me-in' },
    perMessageDeflate,
  });
  const [[peer]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
  return { proxy, client, peer, url };
}

/** The texts that a socket receives, up to and including "end". */
async function textsUntilEnd(socket) {
  const texts = [];
  for await (const [data] of on(socket, 'message')) {
    if (texts.push(data.toString()) && texts.at(-1) === 'end') return texts;
  }
}

t.test('messages pass both ways, and are recorded', async (t) => {
  const { proxy, client, peer } = await connected(t, { bodies: 'full' });
  t.equal(client.protocol, 'chat');
  peer.send(Buffer.from([0, 255]));
  t.same(await once(client, 'message'), [Buffer.from([0, 255]), true]);
  client.send('{"type":', { fin: false });
  client.ping();
  await once(client, 'pong');
  client.send('"hello"}');
  t.equal(String((await once(peer, 'message'))[0]), '{"type":"hello"}');
  t.match(proxy.records('response.start'), [{ status: 101 }]);
  t.match(proxy.records('message'), [
    { direction: 'to-client', body: 'AP8=', bodyEncoding: 'base64', injected: false },
    { direction: 'to-upstream', event: 'hello', body: { type: 'hello' } },
  ]);
});

t.test('the upstream’s refusal of a handshake reaches the client', async (t) => {
  const { url } = await connected(t);
  const [, response] = await once(new WebSocket(url), 'unexpected-response');
  t.equal(response.statusCode, 401);
});

t.test('close codes are as with no proxy', async (t) => {
  const endings = [
    [({ peer }) => peer.close(4001), 'client', 4001, 'complete'],
    [({ peer }) => peer.close(), 'client', 1005, 'complete'],
    [({ peer }) => peer.terminate(), 'client', 1006, 'complete'],
    [({ client }) => client.close(), 'peer', 1005, 'complete'],
    [({ client }) => client.terminate(), 'peer', 1006, 'client-abort'],
  ];
  for (const [end, witness, code, outcome] of endings) {
    const link = await connected(t);
    end(link);
    t.equal((await once(link[witness], 'close'))[0], code);
    t.equal((await link.proxy.wait({ type: 'response' })).outcome, outcome);
  }
});

t.test('another protocol is tunnelled, and marked as not inspected', async (t) => {
  const upstream = await rawUpstream(t, (socket) => {
    socket.write(
      'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nhi ',
    );
    socket.pipe(socket);
  });
  const proxy = await proxyTo(t, upstream);
  const client = rawSocket(
    t,
    proxy.proxy,
    'GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nearly',
  );
  t.match(await client.until('hi early'), /^HTTP\/1.1 101/);
  t.match(proxy.records('response.start')[0].uninspected, /other than WebSocket/);
});

for (const perMessageDeflate of [false, { threshold: 0 }]) {
  for (const direction of ['to-client', 'to-upstream']) {
    t.test(
      `rules act on messages ${direction}${perMessageDeflate ? ', compressed' : ''}`,
      async (t) => {
        const { proxy, client, peer } = await connected(t, { perMessageDeflate });
        const [sender, receiver] = direction === 'to-client' ? [peer, client] : [client, peer];
        // The repeated padding makes each compressed message refer back to the earlier ones.
        const message = (type, more) =>
          JSON.stringify({ type, pad: 'the same words again '.repeat(9), ...more });
        const match = (type) => ({ message: { type }, direction });
        await proxy.arm({ id: 'drop', match: match('a'), action: 'drop' });
        await proxy.arm({ id: 'patch', match: match('c'), action: 'patch', patch: { n: 1 } });
        await proxy.arm({ id: 'twice', match: match('d'), action: 'duplicate' });
        const received = textsUntilEnd(receiver);
        const passedBack = textsUntilEnd(sender);
        for (const type of 'abcd') sender.send(message(type));
        sender.send('end');
        t.same(await received, [
          message('b'),
          message('c', { n: 1 }),
          message('d'),
          message('d'),
          'end',
        ]);
        receiver.send(message('a'));
        receiver.send('end');
        t.same(await passedBack, [message('a'), 'end'], 'the other direction is untouched');
      },
    );
  }
}

t.test('pings pass a held message, and a close waits behind it', async (t) => {
  const { proxy, client, peer } = await connected(t);
  await proxy.arm({ match: { message: {} }, action: 'hold-until-released' });
  const received = textsUntilEnd(client);
  peer.send('end');
  peer.ping();
  await once(client, 'ping');
  peer.close(4002);
  t.equal(await proxy.client.release(), 1);
  const [texts, [code]] = await Promise.all([received, once(client, 'close')]);
  t.same([texts, code], [['end'], 4002]);
});

t.test('a cut breaks both sides', async (t) => {
  const { proxy, client, peer } = await connected(t);
  await proxy.arm({ match: { message: {} }, action: 'cut' });
  peer.send('x');
  const codes = await Promise.all(
    [client, peer].map(async (side) => (await once(side, 'close'))[0]),
  );
  t.same(codes, [1006, 1006]);
  t.match(proxy.records('response'), [{ outcome: 'reset', injected: true, rule: 'r' }]);
});

t.test('a message to a client that may have disconnected is an evidence gap', async (t) => {
  const upgrade = 'Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
  for (const [late, doubts] of [
    ['', []],
    ['\x81\x04late', ['messages']],
  ]) {
    const upstream = await rawUpstream(t, (socket) => {
      socket.allowHalfOpen = true;
      socket.on('end', () => socket.end(late, 'latin1')).write(`HTTP/1.1 101 Go\r\n${upgrade}`);
    });
    const proxy = await proxyTo(t, upstream);
    const attempt = await proxy.client.attempt({});
    const client = rawSocket(t, proxy.proxy, `GET / HTTP/1.1\r\nHost: x\r\n${upgrade}`);
    await client.until(upgrade);
    client.destroy();
    const { outcome, close } = await proxy.wait({ type: 'response' });
    t.strictSame([outcome, close], ['client-abort', { code: 1006, first: 'client' }]);
    await attempt.end();
    t.strictSame(
      (proxy.records('attempt.end')[0].doubts ?? []).map(({ about }) => about),
      doubts,
    );
  }
});
