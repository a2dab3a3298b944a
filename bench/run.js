// The method and the current figures are in docs/benchmark.md.
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { request } from 'undici';
import { TestBed } from '../dist/programs/bed.js';
import { cachedOpenCode } from '../dist/programs/opencode-binary.js';
import { load } from './load.js';
import { child, here, launch, memoryOf, subjects } from './subjects.js';
import { printTables } from './tables.js';
import { DOWNLOAD_MB, workloads } from './work.js';

const WARM_UP_SECONDS = 10;
const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
  },
});
const [rounds, seconds] = [Number(flags.rounds), Number(flags.seconds)];
const folder = mkdtempSync(join(tmpdir(), 'faultline-bench-'));
process.on('SIGINT', () => process.exit(130));

async function realSkillList() {
  const bed = await TestBed.create(await cachedOpenCode(console.error));
  try {
    await bed.opencode.start();
    const query = `?location[directory]=${bed.newProject()}`;
    const headers = { ...bed.opencode.headers, 'accept-encoding': 'gzip' };
    const get = async (what) =>
      (await request(`${bed.opencode.url}/api/${what}${query}`, { headers })).body.bytes();
    await get('model');
    return await get('skill');
  } finally {
    await bed.close();
  }
}

const skillList = join(folder, 'skills.gz');
writeFileSync(skillList, await realSkillList());
const upstream = child(
  [process.execPath, here('upstream.js'), skillList],
  ['ignore', 'pipe', 'inherit'],
);
const upstreamPort = Number((await once(upstream.stdout, 'data'))[0]);

const wanted = subjects().filter(({ name }) =>
  new RegExp(`faultline|${flags.only}`, 'i').test(name),
);
const running = [];
for (const subject of wanted.filter(({ needs }) => needs)) {
  running.push(
    await launch(
      subject,
      `http://127.0.0.1:${upstreamPort}`,
      mkdtempSync(join(folder, 'subject-')),
    ),
  );
}
running.push({ name: 'no proxy', port: upstreamPort });
// After the children's own exit hooks, so that nothing writes here any more.
process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

/** A subject that fails a workload gets no figure for it. */
async function measure(subject, key, work, duration) {
  const result = await load(subject.port, work, duration).catch((error) => {
    console.error(`${subject.name} failed ${key}: ${error.message}`);
    return {};
  });
  ((subject.results ??= {})[key] ??= []).push(result);
}

console.error('Warming up');
for (const subject of running) await measure(subject, 'warm-up', workloads[0], WARM_UP_SECONDS);

async function interleaved(works) {
  for (let round = 0; round < rounds; round++) {
    console.error(`Round ${round + 1} of ${rounds}: ${Object.keys(works).join('; ')}`);
    const order = round % 2 ? running.toReversed() : running;
    for (const [key, work] of Object.entries(works))
      for (const subject of order) await measure(subject, key, work, seconds);
  }
}

function notePeak(key) {
  for (const subject of running) subject[key] = memoryOf(subject.pid, 'VmHWM');
}

const [small, ...others] = workloads;
await interleaved({
  [small.name]: small,
  tokens: { ...small, freshTokens: true },
  latency: { ...small, connections: 1 },
});
notePeak('peakSmall');
await interleaved(Object.fromEntries(others.map((work) => [work.name, work])));
console.error(`Downloading ${DOWNLOAD_MB} MB`);
for (const subject of running)
  await measure(subject, 'download', { path: '/download', connections: 1 }, 0);
notePeak('peakAll');

console.log(
  `Node ${process.version}, ${availableParallelism()} cores (${cpus()[0].model}), median of ${rounds} rounds of ${seconds} s.`,
);
console.log(
  `Versions: ${running.flatMap(({ name, version }) => (version && !name.includes('--') ? `${name} ${version}` : [])).join(', ')}.`,
);
console.log(
  `Missing: ${wanted.flatMap(({ name, needs }) => (needs ? [] : name)).join(', ') || 'none'}.`,
);
printTables(running);
process.exit(0);
