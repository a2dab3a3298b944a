// The benchmark's upstream. It writes prepared bytes to a bare socket, so that it takes as little CPU
// as possible from the proxies. It prints its plain port and its TLS port as JSON.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import net from 'node:net';
import tls from 'node:tls';
import { gunzipSync, gzipSync } from 'node:zlib';
import { EVENTS, jsonOfSize } from './work.js';

const [skillsFile, keyFile, certificateFile] = process.argv.slice(2);

/** Each path serves this many different replies in turn, so that a proxy gains nothing by caching. */
const VERSIONS = 100;
const EVENTS_PER_CHUNK = 4;
const WORDS = 'once upon a time there was a reply that came slowly and in many small parts'.split(
  ' ',
);

const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const head = (...lines) => Buffer.from(`HTTP/1.1 200 OK\r\n${lines.join('\r\n')}\r\n\r\n`);

function jsonReplies(json, { isGzipped = false } = {}) {
  return times(VERSIONS, (n) => {
    const text = `{"version":${1000 + n},${String(json).slice(1)}`;
    const body = isGzipped ? gzipSync(text) : Buffer.from(text);
    const headers = ['Content-Type: application/json', `Content-Length: ${body.length}`];
    if (isGzipped) headers.push('Content-Encoding: gzip');
    return Buffer.concat([head(...headers), body]);
  });
}

function streamReplies(makeEvent) {
  const headers = head('Content-Type: text/event-stream', 'Transfer-Encoding: chunked');
  return times(VERSIONS, (version) => {
    const events = times(EVENTS, (n) => {
      const text = `${WORDS[n % WORDS.length]} ${version * EVENTS + n} `;
      return `data: ${JSON.stringify(makeEvent(text, version))}\n\n`;
    });
    const chunks = times(EVENTS / EVENTS_PER_CHUNK, (n) => {
      const data = events.slice(n * EVENTS_PER_CHUNK, (n + 1) * EVENTS_PER_CHUNK).join('');
      return `${data.length.toString(16)}\r\n${data}\r\n`;
    });
    return Buffer.concat([headers, Buffer.from(`${chunks.join('')}0\r\n\r\n`)]);
  });
}

const openCodeEvent = (delta, version) => ({
  type: 'session.text.delta',
  location: { directory: '/bench' },
  data: { sessionID: 'ses_bench', messageID: `msg_${version}`, delta },
});

const chatChunk = (content, version) => ({
  id: `chatcmpl-${version}`,
  object: 'chat.completion.chunk',
  created: 1_700_000_000 + version,
  model: 'bench',
  choices: [{ index: 0, delta: { content }, finish_reason: null }],
});

const replies = {
  '/small': jsonReplies(jsonOfSize(1024)),
  '/large': jsonReplies(jsonOfSize(30 * 1024)),
  '/api/skill': jsonReplies(gunzipSync(readFileSync(skillsFile)), { isGzipped: true }),
  '/api/event': streamReplies(openCodeEvent),
  '/v1/chat/completions': streamReplies(chatChunk),
};
let served = 0;

function serve(socket) {
  socket.setNoDelay();
  socket.on('error', () => {});
  socket.on('data', (request) => {
    // A chunk with no request line is the body of a POST, which needs no reply of its own.
    const path = /^(?:GET|POST) ([^ ?]*)/.exec(request.toString('latin1', 0, 64))?.[1];
    if (path) socket.write(replies[path][served++ % VERSIONS]);
  });
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

const identity = { key: readFileSync(keyFile), cert: readFileSync(certificateFile) };
const port = await listen(net.createServer(serve));
const tlsPort = await listen(tls.createServer(identity, serve));
console.log(JSON.stringify({ port, tlsPort }));
