// Runs test files side by side, and prints one line of TAP for each. Its arguments are test files,
// or folders whose *.test.js files it runs. It does not look into subfolders.
//
// Every file is a plain tap program. tap's own runner is not used, because the loaders that it adds
// to each process cost more CPU time than most of our files need for their tests.
import { execFile } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

const FILE_TIMEOUT_SECONDS = 900;
// One more than the cores, so that they stay busy while a test waits for a timeout or a child.
const jobs = Number(process.env.TAP_JOBS) || availableParallelism() + 1;

function testFilesAt(path) {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => name.endsWith('.test.js'))
    .map((name) => join(path, name));
}

function runFile(file) {
  const options = {
    env: { ...process.env, TAP_TIMEOUT: String(FILE_TIMEOUT_SECONDS) },
    // tap gets the time to say which test timed out. This ends a file that still does not exit.
    timeout: (FILE_TIMEOUT_SECONDS + 30) * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: Infinity,
  };
  return new Promise((resolve) =>
    execFile(process.execPath, [file], options, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    ),
  );
}

/** Reads the line with which tap ends, such as `# { total: 9, pass: 8, fail: 1 }`. */
function countAssertions(output) {
  const line = output.match(/^# \{ total.*/gm)?.at(-1) ?? '';
  const count = (name) => Number(new RegExp(`${name}: (\\d+)`).exec(line)?.[1] ?? 0);
  return { pass: count('pass'), fail: count('fail'), skip: count('skip') };
}

function printFailure({ error, stdout, stderr }) {
  const isNoise = (line) => /^\s*(ok |1\.\.|# Subtest|$)/.test(line);
  for (const line of `${stdout}${stderr}`.split('\n'))
    if (!isNoise(line)) console.log(`#   ${line}`);
  console.log(`#   The file ended with ${error.signal ?? `exit code ${error.code}`}.`);
}

const files = process.argv.slice(2).flatMap(testFilesAt);
if (files.length === 0) throw new Error('Name a test file, or a folder that holds some.');
const totals = { pass: 0, fail: 0, skip: 0 };
let finished = 0;

async function runAndReport(file) {
  const started = performance.now();
  const result = await runFile(file);
  const { pass, fail, skip } = countAssertions(result.stdout);
  totals.pass += pass;
  totals.skip += skip;
  // A file that crashes may have no failed assertion.
  totals.fail += result.error ? Math.max(fail, 1) : 0;
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  const directive = /^1\.\.0 # (SKIP.*)/m.exec(result.stdout)?.[1] ?? `time=${seconds}s`;
  console.log(`${result.error ? 'not ok' : 'ok'} ${++finished} - ${file} # ${directive}`);
  if (result.error) printFailure(result);
}

console.log(`TAP version 14\n1..${files.length}`);
const queue = files.values();
await Promise.all(
  Array.from({ length: jobs }, async () => {
    for (const file of queue) await runAndReport(file);
  }),
);
const { pass, fail, skip } = totals;
console.log(`# { total: ${pass + fail + skip}, pass: ${pass}, fail: ${fail}, skip: ${skip} }`);
process.exitCode = fail > 0 ? 1 : 0;
