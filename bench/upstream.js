// Canned replies from a bare socket, so that the upstream takes as little of the machine as it can.
import { readFileSync } from 'node:fs';
import net from 'node:net';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DOWNLOAD_MB, EVENTS, jsonOfSize } from './work.js';

const head = (lines) => Buffer.from(`HTTP/1.1 200 OK\r\n${lines.join('\r\n')}\r\n\r\n`);
const sized = (body, ...more) =>
  Buffer.concat([
    head(['Content-Type: application/json', `Content-Length: ${body.length}`, ...more]),
    body,
  ]);

function eventStream() {
  const data = { sessionID: 'ses_bench', messageID: 'msg_bench', delta: 'a few words of a reply' };
  const event = `data: ${JSON.stringify({ type: 'session.text.delta', location: { directory: '/bench' }, data })}\n\n`;
  const chunk = `${(event.length * 4).toString(16)}\r\n${event.repeat(4)}\r\n`;
  const lines = ['Content-Type: text/event-stream', 'Transfer-Encoding: chunked'];
  return Buffer.concat([head(lines), Buffer.from(`${chunk.repeat(EVENTS / 4)}0\r\n\r\n`)]);
}

const large = jsonOfSize(30 * 1024).toString();
const skills = gunzipSync(readFileSync(process.argv[2])).toString();
/** Too many for a proxy to remember, and as long as each other. */
const editions = (json) =>
  Array.from({ length: 100 }, (_, n) => Buffer.from(`{"edition":${100 + n},${json.slice(1)}`));

const replies = {
  '/small': [sized(jsonOfSize(1024))],
  '/large': editions(large).map((body) => sized(body)),
  '/api/skill': editions(skills).map((body) => sized(gzipSync(body), 'Content-Encoding: gzip')),
  '/api/event': [eventStream()],
};
let changes = 0;
const megabyte = Buffer.alloc(1e6, 'x');

function download(socket) {
  let left = DOWNLOAD_MB;
  const pour = () => {
    while (left-- > 0) if (!socket.write(megabyte)) return socket.once('drain', pour);
  };
  socket.write(
    head(['Content-Type: application/octet-stream', `Content-Length: ${DOWNLOAD_MB * 1e6}`]),
  );
  pour();
}

const server = net.createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {});
  socket.on('data', (request) => {
    const [, path, changing] =
      /^GET ([^ ?]*)(\?changing)?/.exec(request.toString('latin1', 0, 64)) ?? [];
    if (path === '/download') download(socket);
    else if (path) socket.write(replies[path][changing ? changes++ % replies[path].length : 0]);
  });
});
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
