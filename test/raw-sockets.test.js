import { once } from 'node:events';
import net from 'node:net';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { proxyTo } from './support/proxy.js';
import { listening } from './support/servers.js';

const GET = 'GET / HTTP/1.1\r\nHost: x\r\n\r\n';
const POST = 'POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n';
const UPGRADE =
  'GET / HTTP/1.1\r\nHost: x:1\r\nOrigin: http://x:1\r\nConnection: Upgrade\r\nUpgrade: ';
const SWITCHED = 'HTTP/1.1 101 Go On\r\nConnection: Upgrade\r\nUpgrade: ';
const OK = 'HTTP/1.1 200 OK\r\n';
const WHOLE = `${OK}Content-Length: 2\r\n\r\nok`;
const CHUNKED = `${OK}Transfer-Encoding: chunked\r\n\r\n`;
const packed = gzipSync('hello').toString('latin1');
const PACKED = `Transfer-Encoding: gzip, chunked\r\n\r\n${packed.length.toString(16)}\r\n${packed}\r\n0\r\n\r\n`;

const withoutConnectionHeader = (text) =>
  text.replaceAll(/^Connection: (close|keep-alive)\r\n/gm, '');

/** Wraps one end of a connection. `seen` holds the text that it received, and how its peer closed. */
function party(socket) {
  const seen = { text: '' };
  const ending = new Promise((resolve) => {
    socket.on('error', () => resolve('reset'));
    // Node takes a reset that comes together with data for an end. A write tells them apart.
    socket.on('end', () => {
      if (socket.writable) socket.write('', (error) => resolve(error ? 'reset' : 'end'));
      else resolve('end');
    });
  });
  socket.setEncoding('latin1').on('data', (text) => (seen.text += text));
  let heard = 0;
  return {
    seen,
    socket,
    say: (text) => new Promise((resolve) => socket.write(text, 'latin1', resolve)),
    async hear(text) {
      while (!seen.text.includes(text, heard)) await once(socket, 'data');
      heard = seen.text.indexOf(text, heard) + text.length;
    },
    end: () => socket.end(),
    reset: () => socket.resetAndDestroy(),
    ending: async () => (seen.ending = await ending),
  };
}

/** Performs steps such as ['client', 'say', TEXT] in order, and returns what each side saw. */
async function play(upstream, url, script) {
  const accepted = once(upstream, 'connection').then(([socket]) => party(socket));
  const client = party(
    net.connect({ port: new URL(url).port, host: '127.0.0.1', allowHalfOpen: true }),
  );
  for (const [who, verb, text] of script)
    await (who === 'client' ? client : await accepted)[verb](text);
  const sides = [client, await accepted];
  for (const { socket } of sides) socket.destroy();
  return sides.map(({ seen }) => ({ ...seen, text: withoutConnectionHeader(seen.text) }));
}

const passes = (from, to) => (text) => [
  [from, 'say', text],
  [to, 'hear', text.slice(-4)],
];
const [asks, answers] = [passes('client', 'server'), passes('server', 'client')];
const finishes = (from, to) => (how) => [
  [from, how],
  [to, 'ending'],
];
const [client, server] = [finishes('client', 'server'), finishes('server', 'client')];
const tunnel = (protocol) => [
  asks(`${UPGRADE}${protocol}\r\n\r\n`),
  answers(`${SWITCHED}${protocol}\r\n\r\n`),
];

const stages = {
  'before the head': [asks(GET)],
  'in an upload': [asks(`${POST}ab`.replace(': 4', ': 9') + 'cd')],
  'after a 103': [asks(GET), answers('HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n')],
  'after the head': [asks(GET), answers(CHUNKED)],
  'in a body with a length': [asks(GET), answers(`${OK}Content-Length: 9\r\n\r\nhalf`)],
  'between chunks': [asks(GET), answers(`${CHUNKED}4\r\nhalf\r\n`)],
  'in a body that ends by closing': [asks('GET / HTTP/1.0\r\n\r\n'), answers(`${OK}\r\nhalf`)],
  'in a WebSocket': tunnel('websocket'),
  'in another tunnel': tunnel('other'),
};

/** Each case lists the outcome that the capture must record, and then the steps. */
const cases = {
  'a half-close, and then the reply': [
    'complete',
    asks(GET),
    client('end'),
    answers(WHOLE),
    server('end'),
  ],
  'a half-close after an upload': ['complete', asks(`${POST}body`), client('end'), answers(WHOLE)],
  'a half-close in a download': [
    'complete',
    asks(GET),
    answers(`${OK}Content-Length: 8\r\n\r\nhalf`),
    client('end'),
    answers('more'),
  ],
  'a half-close that the upstream hangs up on': [
    'client-abort',
    asks(GET),
    answers(`${OK}Content-Length: 8\r\n\r\nhalf`),
    client('end'),
    server('end'),
  ],
  'a tunnel that the client half-closes': [
    'complete',
    ...tunnel('other'),
    client('end'),
    answers('more'),
    server('end'),
  ],
  'a WebSocket that the client half-closes': [
    'client-abort',
    ...tunnel('websocket'),
    client('end'),
    answers('\x81\x04late'),
    server('end'),
  ],
  'a tunnel that the upstream half-closes': [
    'complete',
    ...tunnel('other'),
    server('end'),
    asks('more'),
    client('end'),
  ],
  'a 100 that nobody asked for': [
    'complete',
    asks(GET),
    answers(`HTTP/1.1 100 Carry On\r\nX-A: 1\r\n\r\n${WHOLE}`),
  ],
  'several interim heads': [
    'complete',
    asks(GET),
    answers(`HTTP/1.1 102 A\r\n\r\nHTTP/1.1 103 B\r\n\r\nHTTP/1.1 199 C\r\n\r\n${WHOLE}`),
  ],
  Expect: [
    'complete',
    asks(POST.replace('Host', 'Expect: 100-continue\r\nHost')),
    answers('HTTP/1.1 100 Continue\r\n\r\n'),
    asks('body'),
    answers(WHOLE),
  ],
  'transfer codings both ways': [
    'complete',
    asks(`PUT / HTTP/1.1\r\nHost: x\r\nTE: gzip\r\n${PACKED}`),
    answers(OK + PACKED),
  ],
  'a transfer coding with no chunks': [
    'complete',
    asks(GET),
    answers(`${OK}Transfer-Encoding: gzip\r\n\r\n${packed}`),
    server('end'),
  ],
  'the codings of a reply to HEAD': [
    'complete',
    asks(GET.replace('GET', 'HEAD')),
    answers(CHUNKED),
  ],
  'an HTTP/1.0 client': ['complete', asks('GET / HTTP/1.0\r\n\r\n'), answers(WHOLE), server('end')],
  'an HTTP/1.0 upstream': [
    'complete',
    asks(GET),
    answers('HTTP/1.0 200 OK\r\n\r\nbody'),
    server('end'),
  ],
  "an upstream's Connection: close": [
    'complete',
    asks(GET),
    answers(WHOLE.replace(OK, `${OK}Connection: close\r\n`)),
    server('end'),
  ],
  'two requests in turn': [
    'complete',
    asks(GET),
    answers(WHOLE),
    asks(`${POST}body`),
    answers(WHOLE),
  ],
  'Host, Origin, Referer and Location': [
    'complete',
    asks('GET / HTTP/1.1\r\nOrigin: http://x:1\r\nhOsT: x:1\r\nReferer: http://x:1/a\r\n\r\n'),
    answers('HTTP/1.1 307 Moved\r\nLocation: http://x:1/b\r\nContent-Length: 0\r\n\r\n'),
  ],
};
for (const reason of ['', 'caf\xe9', 'caf\xc3\xa9', ' two  spaces\t'])
  cases[`the reason ${JSON.stringify(reason)}`] = [
    'complete',
    asks(GET),
    answers(WHOLE.replace('OK', reason)),
  ];
for (const [name, start] of Object.entries({
  'a length': `${POST}ab`,
  chunks: 'POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n',
  'a prompt': `${POST.replace('/', '/api/session/ses_x/prompt')}{"`,
}))
  cases[`a half-close after a short body: ${name}`] = [
    'complete',
    [['client', 'say', start]],
    client('end'),
    answers('HTTP/1.1 400 Bad Request\r\nContent-Length: 5\r\n\r\nshort'),
    server('end'),
  ];
for (const [stage, steps] of Object.entries(stages)) {
  cases[`the client resets ${stage}`] = ['client-abort', ...steps, client('reset')];
  cases[`the upstream resets ${stage}`] = ['upstream-error', ...steps, server('reset')];
  if (!/closing|WebSocket|tunnel/.test(stage))
    cases[`the upstream closes ${stage}`] = ['upstream-error', ...steps, server('end')];
}

for (const [name, [outcome, ...steps]] of Object.entries(cases)) {
  t.test(`the same with and without the proxy: ${name}`, { timeout: 20_000 }, async (t) => {
    const upstream = await listening(t, net.createServer({ allowHalfOpen: true }));
    const proxy = await proxyTo(t, upstream);
    const direct = await play(upstream, upstream.url, steps.flat());
    t.strictSame(await play(upstream, proxy.proxy, steps.flat()), direct);
    t.match(await proxy.wait({ type: 'response' }), { outcome, injected: false });
  });
}

t.test(
  'a reset reaches the client even when it comes with the last bytes of a close-delimited body',
  async (t) => {
    const upstream = await listening(t, net.createServer());
    const proxy = await proxyTo(t, upstream);
    const script = [...asks(GET), ['server', 'say', `${OK}\r\nhalf`], ...server('reset')];
    const [got] = await play(upstream, proxy.proxy, script);
    t.equal(got.ending, 'reset');
    t.match(await proxy.wait({ type: 'response' }), {
      outcome: 'upstream-error',
      adapted: ['chunked'],
    });
  },
);
