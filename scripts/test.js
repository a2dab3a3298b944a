// Runs tap. Other arguments are tap's; `--quick` runs only the files that are quick.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file that starts the real OpenCode, T3 or a browser needs the machine to itself. */
const HEAVY = /support\/(real|browser|timeline)\.js|cached(OpenCode|T3)|=released|\['demo'/;

/** The core's promises, mostly in process. Together they must stay under a minute on two cores. */
const QUICK = [
  'capture',
  'control',
  'faults',
  'labels',
  'matching',
  'messages',
  'privacy',
  'reply-parser',
  'transparency',
  'verdicts',
  'waits',
  'websocket',
];

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const serial = readdirSync('test')
  .map((name) => `test/${name}`)
  .filter((file) => file.endsWith('.test.js') && HEAVY.test(readFileSync(file, 'utf8')))
  .map((file) => `--serial=${file}`);
const args = process.argv
  .slice(2)
  .flatMap((arg) => (arg === '--quick' ? QUICK.map((name) => `test/${name}.test.js`) : arg));
const tap = 'node_modules/tap/dist/esm/run.mjs';
const { status } = spawnSync(process.execPath, [tap, ...serial, ...args], { stdio: 'inherit' });
process.exit(status ?? 1);
