import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import zlib from 'node:zlib';
import t from 'tap';
import { collect, send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const B = { message: { type: 'b' } };
const formats = {
  'text/event-stream': (type) => `data: {"type":"${type}"}\n\n`,
  'application/x-ndjson': (type) => `{"type":"${type}"}\r\n`,
};
const codings = [
  ['gzip', zlib.createGzip, zlib.createGunzip, zlib.gunzipSync],
  ['deflate', zlib.createDeflate, zlib.createInflate, zlib.inflateSync],
  ['deflate', zlib.createDeflateRaw, zlib.createInflateRaw, zlib.inflateRawSync],
  ['br', zlib.createBrotliCompress, zlib.createBrotliDecompress, zlib.brotliDecompressSync],
];

/** An open stream whose first message has arrived. Each `emit` is one flush. */
async function opened(t, type, [coding, pack, unpack]) {
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, { 'content-type': type, 'content-encoding': coding }).flushHeaders(),
  );
  const proxy = await proxyTo(t, upstream);
  const seen = once(upstream, 'seen');
  const [reply] = await once(http.get(proxy.proxy, { agent: false }), 'response');
  const [, response] = await seen;
  const [sent, got, packer] = [[], [], pack()];
  packer.on('data', (chunk) => sent.push(chunk)).pipe(response);
  const plain = collect(reply.on('data', (chunk) => got.push(chunk)).pipe(unpack()));
  const text = (types) => [...types].map(formats[type]).join('');
  const emit = (types) => new Promise((done) => (packer.write(text(types)), packer.flush(done)));
  await emit('a');
  await plain.until('"a"');
  const end = async () => {
    packer.end();
    await plain.closed;
    return { sent: Buffer.concat(sent), got: Buffer.concat(got) };
  };
  return { proxy, plain, text, emit, end };
}

for (const type of Object.keys(formats)) {
  for (const coding of codings) {
    const name = `${type} as ${coding[1]().constructor.name}`;
    t.test(`${name} is read, and passes byte for byte while no rule fires`, async (t) => {
      const { proxy, plain, emit, end } = await opened(t, type, coding);
      await proxy.arm({ match: B, action: 'drop' });
      await emit('cd');
      await plain.until('"d"');
      const { sent, got } = await end();
      t.strictSame(got, sent);
      t.strictSame(
        proxy.records('message').map(({ event, injected }) => [event, injected]),
        ['a', 'c', 'd'].map((event) => [event, false]),
      );
    });

    t.test(`${name} takes a rule that is armed after it opened`, async (t) => {
      const { proxy, plain, text, emit, end } = await opened(t, type, coding);
      await proxy.arm({ match: B, action: 'patch', patch: { type: 'x' } });
      await emit('cbc');
      await plain.until('"x"');
      await emit('bd');
      t.equal(coding[3]((await end()).got).toString(), text('acxcxd'));
    });
  }
}

/** Sends a reply in these chunks through a proxy that has `rule` armed for the event `b`. */
async function served(t, headers, chunks, rule) {
  const upstream = await httpUpstream(t, (_request, response) => {
    response.writeHead(200, headers);
    for (const chunk of chunks) response.write(chunk);
    response.end();
  });
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: B, ...rule });
  return { proxy, reply: await send(proxy.proxy, '/') };
}

const sse = (types) => [...types].map(formats['text/event-stream']).join('');
const packed = (coding) => ({ 'content-type': 'text/event-stream', 'content-encoding': coding });

t.test(
  'a rule acts on a stream that is never flushed, or has one gzip member for each event',
  async (t) => {
    const cases = [
      ['gzip', [zlib.gzipSync(sse('abc'))], zlib.gunzipSync],
      ['gzip', [...'abc'].map((type) => zlib.gzipSync(sse(type))), zlib.gunzipSync],
      ['br', [zlib.brotliCompressSync(sse('abc'))], zlib.brotliDecompressSync],
    ];
    for (const [coding, chunks, unpack] of cases) {
      const { reply } = await served(t, packed(coding), chunks, { action: 'drop' });
      t.equal(unpack(reply.body).toString(), sse('ac'));
      const untouched = await served(t, packed(coding), chunks, { action: 'drop', skip: 1 });
      t.strictSame(untouched.reply.body, Buffer.concat(chunks));
    }
  },
);

t.test('a corrupt stream passes as it is, and says that it was not read', async (t) => {
  const { proxy, reply } = await served(t, packed('gzip'), ['not ', 'gzip'], { action: 'drop' });
  t.equal(reply.text, 'not gzip');
  t.match(proxy.records('response')[0], { outcome: 'complete', uninspected: /not valid/ });
});

t.test('what a compressed stream had sent before it broke still arrives', async (t) => {
  const bytes = zlib.gzipSync(sse('a'), { finishFlush: zlib.constants.Z_SYNC_FLUSH });
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, packed('gzip')).write(bytes, () => response.socket.end()),
  );
  const proxy = await proxyTo(t, upstream);
  t.match(await send(proxy.proxy, '/'), { body: bytes, error: 'INCOMPLETE' });
  t.equal(proxy.records('message').length, 1);
});

t.test('NDJSON: blank lines are no messages, and a last line needs no newline', async (t) => {
  const headers = { 'content-type': 'application/x-ndjson' };
  const chunks = ['{"type":"a"}\r', '\n\n{"ty', 'pe":"b"}'];
  const { proxy, reply } = await served(t, headers, chunks, { action: 'duplicate' });
  t.equal(reply.text, '{"type":"a"}\r\n\n{"type":"b"}\n{"type":"b"}\n');
  t.strictSame(
    proxy.records('message').map(({ event }) => event),
    ['a', 'b', 'b'],
  );
  t.equal(
    (await served(t, headers, chunks, { action: 'drop', skip: 1 })).reply.text,
    chunks.join(''),
  );
});

t.test('an NDJSON line past the limit passes whole, and the next is read', async (t) => {
  const long = `${'x'.repeat((16 << 20) + 1)}\n`;
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, { 'content-type': 'application/jsonl' }).end(`${long}{"type":"a"}\n`),
  );
  const proxy = await proxyTo(t, upstream);
  const [reply] = await once(http.get(proxy.proxy, { agent: false }), 'response');
  t.equal((await buffer(reply)).length, long.length + 13);
  t.match(proxy.records('message'), [{ uninspected: /16 MiB/ }, { event: 'a' }]);
});

t.test('NDJSON on a route that carries credentials is redacted as its JSON is', async (t) => {
  const upstream = await httpUpstream(t, (_request, response) =>
    response
      .writeHead(200, { 'content-type': 'application/x-ndjson' })
      .end('{"value":{"access":"planted-0123456789"}}\n'),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  await send(proxy.proxy, '/api/credential');
  t.strictSame(proxy.records('message')[0].body, { value: { access: '[REDACTED]' } });
});

t.test(
  'a burst that arrives in pieces of any size is altered only where the rule says',
  async (t) => {
    const noise = (at) => createHash('sha512').update(String(at)).digest('hex');
    const lines = Array.from({ length: 1000 }, (_, at) => `data: ${noise(at)}\n\n`);
    const [before, after] = [lines.slice(0, 700).join(''), lines.slice(700).join('')];
    for (const [coding, pack, unpack] of [
      ['gzip', zlib.gzipSync, zlib.gunzipSync],
      ['br', zlib.brotliCompressSync, zlib.brotliDecompressSync],
    ]) {
      const bytes = pack(before + sse('b') + after);
      const chunks = [];
      for (let at = 0; at < bytes.length; at += 30_011)
        chunks.push(bytes.subarray(at, at + 30_011));
      const { proxy, reply } = await served(t, packed(coding), chunks, { action: 'drop' });
      // The proxy waits only so long for a point where it can splice the compressed stream.
      // On a slow machine it may give up, and then it records that the rule was skipped.
      const left = proxy.records('fault.skipped').length > 0 ? sse('b') : '';
      t.ok(
        unpack(reply.body).toString() === before + left + after,
        `${coding}, skipped: ${!!left}`,
      );
      t.equal(proxy.records('fault').length, left ? 0 : 1);
    }
  },
);
