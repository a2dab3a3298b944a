// Runs the benchmark, and prints the Markdown for "Figures" in docs/benchmark.md, which has the method.
import { existsSync, lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { here } from './processes.js';
import { measureStalls } from './stall.js';
import { startUpstream } from './start-upstream.js';
import { timeStarts, timeTaps } from './starts.js';
import { subjects } from './subjects.js';
import { printStalls, printTaps, printTargets, printThroughput, printTurns } from './tables.js';
import { measureThroughput } from './throughput.js';
import { timeTurns } from './turn.js';

const PARTS = ['throughput', 'stall', 'tap', 'turn'];
const TURNS = 9;

const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '7' },
    seconds: { type: 'string', default: '0.5' },
    'warm-up': { type: 'string', default: '4' },
    only: { type: 'string', default: '' },
    part: { type: 'string', multiple: true, default: ['throughput', 'stall', 'tap'] },
    released: { type: 'string', default: process.env.BENCH_RELEASED ?? '' },
  },
});
const unknown = flags.part.find((name) => !PARTS.includes(name));
if (unknown) throw new Error(`--part ${unknown}: expected one of ${PARTS.join(', ')}`);
const [rounds, seconds, warmUp] = ['rounds', 'seconds', 'warm-up'].map((name) => {
  if (!(Number(flags[name]) > 0)) throw new Error(`--${name}: expected a positive number`);
  return Number(flags[name]);
});

const folder = mkdtempSync(join(tmpdir(), 'faultline-bench-'));
const newFolder = () => mkdtempSync(join(folder, 'subject-'));
process
  .on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }))
  .on('SIGINT', () => process.exit(130));

/** The size of the files of every package that a user's install would get. */
function dependenciesMb() {
  const { packages } = JSON.parse(readFileSync(here('../package-lock.json')));
  const files = Object.entries(packages)
    .filter(([path, { dev }]) => path !== '' && !dev)
    .map(([path]) => here(`../${path}`))
    .filter((root) => existsSync(root))
    .flatMap((root) =>
      readdirSync(root, { recursive: true })
        // A nested package has its own entry in the lock file.
        .filter((name) => !name.startsWith('node_modules'))
        .map((name) => lstatSync(join(root, name))),
    );
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6;
}

/** Returns undefined if the part was not asked for. */
async function runPart(name, measure) {
  if (!flags.part.includes(name)) return undefined;
  console.error(`Starting the part "${name}"`);
  return measure();
}

const wanted = subjects(flags.released).filter(({ name }) =>
  new RegExp(`faultline|${flags.only}`, 'i').test(name),
);
const installed = wanted.filter(({ isInstalled }) => isInstalled);
const missing = wanted.filter(({ isInstalled }) => !isInstalled).map(({ name }) => name);
const upstream = await startUpstream(folder);
const origin = upstream.plain.upstream;

// These go before the throughput, whose captures keep the disk busy for a while afterwards.
const stall = await runPart('stall', measureStalls);
const taps = await runPart('tap', () => timeTaps(origin, newFolder, rounds));
const turns = await runPart('turn', () => timeTurns(newFolder, TURNS));
const throughput = await runPart('throughput', async () => ({
  starts: await timeStarts(installed, origin, newFolder, rounds),
  ...(await measureThroughput(installed, upstream, newFolder, { rounds, seconds, warmUp })),
}));

printTargets({ throughput, stall, dependenciesMb: dependenciesMb() });
if (throughput) printThroughput(throughput, throughput.starts);
if (stall) printStalls(stall);
if (taps) printTaps(taps);
if (turns) printTurns(turns);
const machine = `Node ${process.version} on ${availableParallelism()} cores (${cpus()[0].model})`;
const versions = installed.map(({ name, version }) => `${name} ${version()}`).join(', ');
console.log(`\nMeasured with ${machine}, as the median of ${rounds} rounds of ${seconds} s.`);
console.log(`Versions: ${versions}.`);
if (missing.length > 0) console.log(`Not installed: ${missing.join(', ')}.`);
process.exit(0);
