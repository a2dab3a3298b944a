// `--check COMMAND`: the user's own judge of a client's output.
import { exec } from 'node:child_process';
import { FaultlineError } from '../model/errors.js';

const CHECK_TIMEOUT_MS = 60_000;
/** A shell's exit codes for a command that it cannot run or find. 9009 is from cmd.exe. */
export const NOT_STARTED = [126, 127, 9009];

/**
 * Runs the check in a shell, with the client's output on its stdin. A check that cannot start or
 * does not finish has judged nothing, so that is an error and never counts against the client.
 */
export function runCheck(
  command: string,
  output: string,
  signal: AbortSignal,
): Promise<'passed' | 'failed'> {
  return new Promise((resolve, reject) => {
    const options = { signal, timeout: CHECK_TIMEOUT_MS, maxBuffer: Infinity };
    const check = exec(command, options, (error, _stdout, stderr) => {
      if (!error) return resolve('passed');
      const { code } = error;
      if (typeof code === 'number' && !NOT_STARTED.includes(code)) return resolve('failed');
      const problem = typeof code === 'number' ? 'did not start' : 'did not finish';
      reject(new FaultlineError('failed', `the --check command ${problem}\n${stderr}`.trim()));
    });
    // A check may exit without reading its input.
    check.stdin?.on('error', () => undefined).end(output === '' ? '' : `${output}\n`);
  });
}
