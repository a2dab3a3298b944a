// The longest wait of a small request while one large body is recorded. `node bench/stall.js [MB] [CASE] [MAIN]` runs it alone.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { child, here } from './subjects.js';

const PAUSE_MS = 10;
const JSON_TYPE = { 'content-type': 'application/json' };

function list(megabytes) {
  const item = (n) =>
    `{"id":"item-${n}","title":"Item number ${n} of the list","location":{"directory":"/bench"},"tags":["alpha","beta"],"size":${n * 37}}`;
  const length = Math.floor((megabytes * 1e6) / (item(1e5).length + 1));
  const items = Array.from({ length }, (_, n) => item(n));
  return Buffer.from(`{"data":[${items.join()}],"apiKey":"sk-bench-0123456789"}`);
}
const zipped = (megabytes) => gzipSync(list(megabytes), { level: 1 });
const prompt = (megabytes) =>
  Buffer.from(`{"text":"${'a few words of a prompt. '.repeat(megabytes * 40_000)}"}`);

const cases = {
  'unlabelled reply': { path: '/list', make: list },
  'gzipped skill list': { path: '/api/skill', make: zipped },
  'session list': { path: '/api/session', make: list },
  'settings, with secrets': { path: '/api/config', make: list },
  prompt: { path: '/api/session/ses_bench/prompt', make: prompt, isSent: true },
  upload: { path: '/upload', make: list, isSent: true },
};

async function fetchWhole(url, body) {
  const request = http.request(url, body ? { method: 'POST', headers: JSON_TYPE } : {});
  const [response] = await once(request.end(body), 'response');
  await finished(response.resume());
  if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode}`);
}

/** What the event loop's own thread has used. Unlike a wait, it does not grow on a busy machine. */
function loopMs(pid) {
  if (process.platform !== 'linux') return NaN;
  return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'utf8')) / 1e6;
}

async function longestWait(proxy, pid, work) {
  let isOver = false;
  const working = work().finally(() => (isOver = true));
  let [longest, busiest] = [0, 0];
  while (!isOver) {
    const [started, used] = [performance.now(), loopMs(pid)];
    await fetchWhole(`${proxy}/small`);
    longest = Math.max(longest, performance.now() - started);
    await sleep(PAUSE_MS);
    busiest = Math.max(busiest, loopMs(pid) - used);
  }
  await working;
  return [longest, busiest].map(Math.round);
}

/** Of all its threads, from Linux's /proc, which counts in hundredths of a second. */
function cpuMs(pid) {
  if (process.platform !== 'linux') return NaN;
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

export async function printStalls(megabytes = 30, only = '', main = here('../dist/cli/main.js')) {
  let body;
  const upstream = http.createServer(async (request, response) => {
    await finished(request.resume());
    const isZipped = request.url === '/api/skill';
    const isSmall = request.url === '/small' || request.method === 'POST';
    response.writeHead(200, { ...JSON_TYPE, ...(isZipped && { 'content-encoding': 'gzip' }) });
    response.end(isSmall ? '{}' : body);
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  console.log(
    `\n### The longest wait of a small request while ${megabytes} MB of JSON is recorded\n`,
  );
  console.log(
    '| Body | `--bodies` | longest wait, ms | most event-loop CPU in one wait, ms | all CPU, ms |\n| --- | --- | --- | --- | --- |',
  );
  for (const mode of ['facts', 'full']) {
    const wanted = Object.entries(cases).filter(([name]) =>
      new RegExp(only).test(`${name} ${mode}`),
    );
    if (wanted.length === 0) continue;
    const captures = mkdtempSync(join(tmpdir(), 'faultline-stall-'));
    const flags = [`--upstream=http://127.0.0.1:${upstream.address().port}`, `--bodies=${mode}`];
    const serving = child(
      [
        process.execPath,
        main,
        'serve',
        '--listen=0',
        '--control=0',
        `--captures=${captures}`,
        ...flags,
      ],
      ['ignore', 'pipe', 'ignore'],
    );
    const { proxy, control } = JSON.parse((await once(serving.stdout, 'data'))[0]);
    for (let n = 0; n < 50; n++) await fetchWhole(`${proxy}/small`);
    await fetchWhole(`${control}/records`);
    for (const [name, { path, make, isSent }] of wanted) {
      body = make(Number(megabytes));
      const { seq } = await (await fetch(`${control}/status`)).json();
      const before = cpuMs(serving.pid);
      const waits = await longestWait(proxy, serving.pid, async () => {
        await fetchWhole(proxy + path, isSent ? body : undefined);
        // As a driver and the timeline do.
        await fetchWhole(`${control}/wait?type=response&after=${seq}&path=${path}`);
        await fetchWhole(`${control}/records?after=${seq}`);
      });
      console.log(`| ${name} | ${mode} | ${waits.join(' | ')} | ${cpuMs(serving.pid) - before} |`);
    }
    serving.kill();
    await once(serving, 'exit');
    rmSync(captures, { recursive: true });
  }
  upstream.close();
}

if (process.argv[1] === here('stall.js')) await printStalls(...process.argv.slice(2));
