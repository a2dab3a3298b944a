// Measures the longest wait of a small request while something large passes through the same proxy.
// `node bench/stall.js [PATTERN]` runs only the cases whose names match.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished, pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket, WebSocketServer } from 'ws';
import { child, here, launch, MAIN } from './processes.js';
import { faultline } from './subjects.js';

const PAUSE_MS = 10;
const JSON_TYPE = { 'content-type': 'application/json' };
const PATCH = { id: 'edit', match: { path: '/edited' }, action: 'patch', patch: { edited: true } };

/** A JSON list of this size. It ends in a credential, so that all of it has to be redacted. */
function list(megabytes) {
  const item = (n) =>
    `{"id":"item-${n}","title":"Item number ${n} of the list","tags":["alpha","beta"],"size":${n * 37}}`;
  const length = Math.floor((megabytes * 1e6) / (item(1e5).length + 1));
  const items = Array.from({ length }, (_, n) => item(n));
  return Buffer.from(`{"data":[${items.join()}],"apiKey":"sk-bench-0123456789"}`);
}

async function fetchWhole(url, body) {
  const request = http.request(url, body ? { method: 'POST', headers: JSON_TYPE } : {});
  const [response] = await once(request.end(body), 'response');
  await finished(response.resume());
  if (response.statusCode >= 300) throw new Error(`${url} gave ${response.statusCode}`);
}

async function receiveMessage({ url }) {
  const socket = new WebSocket(`${url}/socket`, { skipUTF8Validation: true });
  await once(socket, 'message');
  socket.close();
  await once(socket, 'close');
}

/** Sends a large JSON-RPC call to an agent, which answers with a result of the same size. */
async function callAgent({ control }, body) {
  const agent = ['sed', 's/"method":"echo","params"/"result"/'];
  const command = [process.execPath, MAIN, 'stdio', `--attach=${control}`, '--', ...agent];
  const tap = child(command, ['pipe', 'ignore', 'ignore']);
  const exited = once(tap, 'exit');
  await pipeline(['{"jsonrpc":"2.0","id":1,"method":"echo","params":', body, '}\n'], tap.stdin);
  const [code] = await exited;
  if (code !== 0) throw new Error(`faultline stdio exited with ${code}`);
}

/** A message over 16 MiB passes unread, so messages are also measured just under that limit. */
const cases = [
  { name: 'Reply', megabytes: 30, pass: ({ url }) => fetchWhole(`${url}/list`) },
  { name: 'Edited reply', megabytes: 30, pass: ({ url }) => fetchWhole(`${url}/edited`) },
  { name: 'WebSocket message', megabytes: 30, pass: receiveMessage },
  { name: 'WebSocket message', megabytes: 15, pass: receiveMessage },
  { name: 'stdio line', megabytes: 30, pass: callAgent },
  { name: 'stdio line', megabytes: 15, pass: callAgent },
];

/** The CPU time of the proxy's event loop. Unlike a wait, it does not grow on a busy machine. */
function eventLoopMs(pid) {
  if (process.platform !== 'linux') return NaN;
  return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'utf8')) / 1e6;
}

/** Sends a small request every few milliseconds until `passing` has settled. */
async function longestWait({ url, pid }, passing) {
  let isOver = false;
  const stop = () => (isOver = true);
  passing.then(stop, stop);
  let [waitMs, busyMs] = [0, 0];
  while (!isOver) {
    const [started, used] = [performance.now(), eventLoopMs(pid)];
    await fetchWhole(`${url}/small`);
    waitMs = Math.max(waitMs, performance.now() - started);
    await sleep(PAUSE_MS);
    busyMs = Math.max(busyMs, eventLoopMs(pid) - used);
  }
  await passing;
  return { waitMs, busyMs };
}

async function startUpstream(largeBody) {
  const server = http.createServer((request, response) => {
    response.writeHead(200, JSON_TYPE).end(request.url === '/small' ? '{}' : largeBody());
  });
  new WebSocketServer({ server }).on('connection', (socket) =>
    socket.send(largeBody(), { binary: false }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** The proxy stores whole bodies, which is the most work that it can be asked to do. */
export async function measureStalls(pattern = '') {
  const bodies = { 15: list(15), 30: list(30) };
  let body;
  const server = await startUpstream(() => body);
  const folder = mkdtempSync(join(tmpdir(), 'faultline-stall-'));
  const upstream = `http://127.0.0.1:${server.address().port}`;
  const running = await launch(faultline(['--bodies=full']), { upstream, folder });
  const proxy = { ...running, url: `http://127.0.0.1:${running.port}` };
  try {
    await fetchWhole(`${proxy.control}/rules`, JSON.stringify({ ...PATCH, armed: true }));
    for (let n = 0; n < 50; n++) await fetchWhole(`${proxy.url}/small`);
    const results = [];
    for (const { name, megabytes, pass } of cases) {
      if (!new RegExp(pattern, 'i').test(name)) continue;
      body = bodies[megabytes];
      results.push({ name, megabytes, ...(await longestWait(proxy, pass(proxy, body))) });
    }
    return results;
  } finally {
    await proxy.stop();
    server.close();
    rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === here('stall.js')) console.table(await measureStalls(process.argv[2]));
