// Sends many mixed exchanges through rules that fire at random, and then checks that the capture tags
// exactly those whose clients saw a change. It also prints the proxy's memory as it goes.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { Pool } from 'undici';
import { verifyCapture } from '../dist/reports/verify.js';
import { readRecords } from '../dist/capture/reader.js';
import { ControlClient } from '../dist/index.js';
import { profiles } from '../dist/integrations/profiles.js';
import { child, here, memoryOf } from './processes.js';
import { jsonOfSize } from './work.js';

const total = Number(
  parseArgs({ options: { exchanges: { type: 'string', default: '1000000' } } }).values.exchanges,
);
const CLIENTS = 32;
const ATTEMPT_EXCHANGES = 500;
const STREAM = 'data: {"type":"a"}\n\n: heartbeat\n\ndata: {"type":"b"}\n\ndata: {"type":"c"}\n\n';
const json = { 'content-type': 'application/json' };
const list = {
  body: gzipSync('{"data":[{"id":"greet"},{"id":"other"}]}'),
  headers: { ...json, 'content-encoding': 'gzip' },
};
const plain = { body: jsonOfSize(1024), headers: json };
const replies = {
  skill: list,
  model: list,
  event: { body: Buffer.from(STREAM), headers: { 'content-type': 'text/event-stream' } },
};
const replyTo = (path) => replies[/^\/api\/(\w+)/.exec(path)?.[1]] ?? plain;

const faults = [
  { action: 'fail' },
  { action: 'reset' },
  { action: 'reset', stage: 'response' },
  { action: 'empty-list' },
  { action: 'empty-body' },
  { action: 'remove-items', ids: ['other'] },
  { action: 'patch', patch: { patched: true } },
  { action: 'truncate', bytes: 10 },
  { action: 'delay', duration: 1, jitter: 3 },
  { action: 'throttle', bytesPerSecond: 1e6 },
  { action: 'hold-until-released' },
  ...[
    { action: 'drop' },
    { action: 'duplicate' },
    { action: 'cut' },
    { action: 'inject', data: 'x' },
  ].map((rule) => ({
    ...rule,
    match: { message: { type: 'b' } },
  })),
].map((rule, at) => ({
  id: `fault-${at}`,
  probability: rule.match ? 0.03 : 0.004,
  armed: true,
  ...rule,
}));

const upstream = createServer((request, response) => {
  const { body, headers } = replyTo(request.url);
  request.resume().on('end', () => response.writeHead(200, headers).end(body));
});
await once(upstream.listen(0, '127.0.0.1'), 'listening');
const folder = mkdtempSync(join(tmpdir(), 'faultline-soak-'));
const flags = [
  '--listen=0',
  '--control=0',
  `--captures=${folder}`,
  `--upstream=http://127.0.0.1:${upstream.address().port}`,
];
const served = child(
  [process.execPath, here('../dist/cli/main.js'), 'serve', ...flags],
  ['ignore', 'pipe', 'ignore'],
);
process
  .on('exit', () => rmSync(folder, { recursive: true, force: true }))
  .on('SIGINT', () => process.exit(130));
const { proxy, control, capture } = JSON.parse((await once(served.stdout, 'data'))[0]);
const client = new ControlClient(control);
for (const rule of faults)
  await fetch(`${control}/rules`, { method: 'POST', body: JSON.stringify(rule) });

/** For each exchange: whether its client saw anything but the upstream's own reply. */
const changed = new Uint8Array(total);
const pool = new Pool(proxy, { connections: CLIENTS });

function requestFor(n) {
  // A new token on each request, and a new directory and session on every tenth.
  const headers = { authorization: `Bearer soak-token-${n}`, ...json };
  const round = Math.floor(n / 10);
  const paths = [
    '/api/skill',
    '/api/model',
    '/api/skill',
    `/api/session/ses_${round}/prompt`,
    '/api/event',
  ];
  const path = `${paths[n % 10] ?? '/items'}?n=${n}&location[directory]=/soak/${round}`;
  return n % 10 === 3
    ? { method: 'POST', path, headers, body: '{"text":"hello"}' }
    : { method: 'GET', path, headers };
}

async function isChanged(request) {
  try {
    const { statusCode, headers, body } = await pool.request(request);
    const isSame = replyTo(request.path).body.equals(await body.bytes());
    return !isSame || statusCode !== 200 || 'x-harness' in headers;
  } catch {
    return true;
  }
}

let next = 0;
let attempts = client.attempt();
const releasing = setInterval(() => client.release().catch(() => {}), 5);
await Promise.all(
  Array.from({ length: CLIENTS }, async () => {
    while (next < total) {
      const n = next++;
      if (n % ATTEMPT_EXCHANGES === 0)
        attempts = attempts.then((open) => open.end()).then(() => client.attempt());
      if (n + 1 === 10_000 || (n + 1) % 100_000 === 0)
        console.log(`${n + 1} exchanges: ${memoryOf(served.pid, 'VmRSS').toFixed(0)} MB`);
      changed[n] = await isChanged(requestFor(n));
    }
  }),
);
clearInterval(releasing);
await attempts;
console.log(`Peak: ${memoryOf(served.pid, 'VmHWM').toFixed(0)} MB`);
served.kill();
await once(served, 'exit');

const counts = { requests: 0, responses: 0, injected: 0, untaggedChanges: 0, tagsOnUnchanged: 0 };
const open = new Map();
for await (const records of readRecords(profiles.openCapture(capture))) {
  for (const { type, exchange, url, injected } of records) {
    if (type === 'request') open.set(exchange, Number(/n=(\d+)/.exec(url)[1]));
    counts.requests += type === 'request';
    if (type !== 'response') continue;
    const wasChanged = changed[open.get(exchange)] === 1;
    open.delete(exchange);
    counts.responses++;
    counts.injected += injected;
    counts.untaggedChanges += wasChanged && !injected;
    counts.tagsOnUnchanged += injected && !wasChanged;
  }
}
const { state } = await verifyCapture(profiles.openCapture(capture));
console.log({ ...counts, verify: state });
const isSound =
  counts.requests === total &&
  counts.responses === total &&
  counts.untaggedChanges + counts.tagsOnUnchanged === 0;
process.exit(isSound && state === 'whole' ? 0 : 1);
