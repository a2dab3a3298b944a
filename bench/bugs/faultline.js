// Runs the built command line, as a user would.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Returns the JSON that the command prints. Exit code 1 only means that it found something. */
function faultline(...args) {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [MAIN, ...args], { maxBuffer: Infinity }, (error, stdout) => {
      if (error && (error.code !== 1 || stdout === '')) reject(error);
      else resolve(JSON.parse(stdout));
    });
  });
}

/** Explores a client. The result has `findings`, and `scenarios` is the file that repeats them. */
export async function explore(client, flags) {
  const started = performance.now();
  const result = await faultline('explore', ...flags, '--', process.execPath, client);
  if (!result.tried) throw new Error(`explore tried no fault on ${client}; see ${result.report}`);
  return { ...result, seconds: Math.round((performance.now() - started) / 1000) };
}

/** Runs the scenarios of some files on a client, and returns a map from each scenario's ID to its verdict. */
export async function verdicts(client, files, flags) {
  const rules = files.flatMap((file) => ['--rules', file]);
  const run = await faultline('run', ...rules, ...flags, '--', process.execPath, client);
  const { scenarios } = await faultline('report', '--format', 'json', ...run.captures);
  return new Map(scenarios.map(({ scenario, sides }) => [scenario, sides.client.result]));
}
