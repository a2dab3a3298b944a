// Prints Markdown for docs/benchmark.md, which has the method.
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { request } from 'undici';
import { OpenCodeFixture } from '../dist/integrations/opencode/launcher/fixture.js';
import { cachedOpenCode } from '../dist/integrations/opencode/launcher/binary.js';
import { timeStarts, timeTaps } from './starts.js';
import { printStalls } from './stall.js';
import { child, here, launch, subjects } from './subjects.js';
import { printStarts, printThroughput, printTurns } from './tables.js';
import { measureThroughput } from './throughput.js';
import { timeTurns } from './turn.js';

const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '1' },
    'warm-up': { type: 'string', default: '10' },
    turns: { type: 'string', default: '9' },
    only: { type: 'string', default: '' },
    part: { type: 'string', multiple: true, default: ['throughput', 'stall', 'start', 'turn'] },
    released: { type: 'string', default: process.env.BENCH_RELEASED ?? '' },
  },
});
const [rounds, seconds, warmUp, turns] = ['rounds', 'seconds', 'warm-up', 'turns'].map((name) =>
  Number(flags[name]),
);
const folder = mkdtempSync(join(tmpdir(), 'faultline-bench-'));
const newFolder = () => mkdtempSync(join(folder, 'subject-'));
process
  .on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }))
  .on('SIGINT', () => process.exit(130));

async function realSkillList() {
  const fixture = await OpenCodeFixture.create(await cachedOpenCode(console.error));
  try {
    await fixture.opencode.start();
    const query = `?location[directory]=${fixture.newProject()}`;
    const headers = { ...fixture.opencode.headers, 'accept-encoding': 'gzip' };
    const get = async (what) =>
      (await request(`${fixture.opencode.url}/api/${what}${query}`, { headers })).body.bytes();
    await get('model');
    return await get('skill');
  } finally {
    await fixture.close();
  }
}

const skillList = join(folder, 'skills.gz');
writeFileSync(skillList, await realSkillList());
const upstream = child(
  [process.execPath, here('upstream.js'), skillList],
  ['ignore', 'pipe', 'inherit'],
);
const upstreamPort = Number((await once(upstream.stdout, 'data'))[0]);

const origin = `http://127.0.0.1:${upstreamPort}`;

const wanted = subjects(flags.released).filter(({ name }) =>
  new RegExp(`faultline|${flags.only}`, 'i').test(name),
);
const installed = wanted.filter(({ needs }) => needs);
const programs = installed.filter(({ name }) => !name.includes('--'));

const parts = {
  async throughput() {
    const running = [];
    for (const subject of installed) running.push(await launch(subject, origin, newFolder()));
    const direct = { name: 'no proxy', port: upstreamPort, isCompiled: true };
    await measureThroughput([...running, direct], { rounds, seconds, warmUp });
    await Promise.all(running.map(({ stop }) => stop()));
    printThroughput([...running, direct]);
  },
  stall: () => printStalls(),
  async start() {
    console.error('Timing starts');
    const starts = await timeStarts(programs, origin, newFolder, rounds);
    printStarts(starts, await timeTaps(origin, newFolder, rounds));
  },
  async turn() {
    console.error("Timing T3's turns");
    printTurns(await timeTurns(newFolder, turns));
  },
};
const unknown = flags.part.find((name) => !(name in parts));
if (unknown) throw new Error(`--part ${unknown}: expected ${Object.keys(parts).join(', ')}`);

const missing = wanted.filter(({ needs }) => !needs).map(({ name }) => name);
console.log(
  `Node ${process.version}, ${availableParallelism()} cores (${cpus()[0].model}), median of ${rounds} rounds of ${seconds} s, after ${warmUp} s of warm-up.`,
);
console.log(`Versions: ${programs.map(({ name, version }) => `${name} ${version()}`).join(', ')}.`);
if (missing.length > 0) console.log(`Missing: ${missing.join(', ')}.`);
for (const name of flags.part) await parts[name]();
process.exit(0);
