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

const PAUSE_MS = 5;
const JSON_TYPE = { 'content-type': 'application/json' };

function bodiesOf(megabytes) {
  const item = (n) => ({
    id: `item-${n}`,
    title: `Item number ${n} of the list`,
    location: { directory: '/bench' },
    tags: ['alpha', 'beta'],
    size: n * 37,
  });
  const length = Math.floor((megabytes * 1e6) / (JSON.stringify(item(1e5)).length + 1));
  const data = Array.from({ length }, (_, n) => item(n));
  const list = Buffer.from(JSON.stringify({ data, apiKey: 'sk-bench-0123456789' }));
  const text = 'a few words of a prompt. '.repeat(megabytes * 40_000);
  return {
    list,
    zipped: gzipSync(list, { level: 1 }),
    prompt: Buffer.from(JSON.stringify({ text })),
  };
}

const cases = {
  'unlabelled reply': { path: '/list' },
  'gzipped skill list': { path: '/api/skill' },
  'session list': { path: '/api/session' },
  'settings, with secrets': { path: '/api/config' },
  prompt: { path: '/api/session/ses_bench/prompt', sends: 'prompt' },
  upload: { path: '/upload', sends: 'list' },
};

async function fetchWhole(url, body) {
  const request = http.request(url, body ? { method: 'POST', headers: JSON_TYPE } : {});
  const [response] = await once(request.end(body), 'response');
  await finished(response.resume());
  if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode}`);
}

async function longestWait(proxy, work) {
  let isOver = false;
  const working = work().finally(() => (isOver = true));
  let longest = 0;
  while (!isOver) {
    const started = performance.now();
    await fetchWhole(`${proxy}/small`);
    longest = Math.max(longest, performance.now() - started);
    await sleep(PAUSE_MS);
  }
  await working;
  return longest;
}

/** Of all its threads, from Linux's /proc, which counts in hundredths of a second. */
function cpuMs(pid) {
  if (process.platform !== 'linux') return NaN;
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

export async function printStalls(megabytes = 30, only = '', main = here('../dist/cli/main.js')) {
  const bodies = bodiesOf(Number(megabytes));
  const upstream = http.createServer(async (request, response) => {
    await finished(request.resume());
    const isZipped = request.url === '/api/skill';
    const isSmall = request.url === '/small' || request.method === 'POST';
    response.writeHead(200, { ...JSON_TYPE, ...(isZipped && { 'content-encoding': 'gzip' }) });
    response.end(isSmall ? '{}' : isZipped ? bodies.zipped : bodies.list);
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  console.log(
    `\n### The longest wait of a small request while ${megabytes} MB of JSON is recorded\n`,
  );
  console.log('| Body | `--bodies` | longest wait, ms | CPU, ms |\n| --- | --- | --- | --- |');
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
    for (const [name, { path, sends }] of wanted) {
      const { seq } = await (await fetch(`${control}/status`)).json();
      const before = cpuMs(serving.pid);
      const longest = await longestWait(proxy, async () => {
        await fetchWhole(proxy + path, bodies[sends]);
        // As a driver and the timeline do.
        await fetchWhole(`${control}/wait?type=response&after=${seq}&path=${path}`);
        await fetchWhole(`${control}/records?after=${seq}`);
      });
      console.log(`| ${name} | ${mode} | ${longest.toFixed(0)} | ${cpuMs(serving.pid) - before} |`);
    }
    serving.kill();
    await once(serving, 'exit');
    rmSync(captures, { recursive: true });
  }
  upstream.close();
}

if (process.argv[1] === here('stall.js')) await printStalls(...process.argv.slice(2));
