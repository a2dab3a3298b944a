// `--reset COMMAND`: the user's way to put the upstream back as it was.
import { FaultlineError } from '../model/errors.js';
import { Child } from './child.js';

const RESET_TIMEOUT_MS = 120_000;

/** Runs the command in a shell. If it fails, the upstream's state is unknown, so the run must stop. */
export async function resetUpstream(command: string, signal: AbortSignal): Promise<void> {
  const child = new Child([command], { env: process.env, shell: true });
  const stop = (): void => void child.stop();
  signal.addEventListener('abort', stop);
  const timer = setTimeout(stop, RESET_TIMEOUT_MS);
  const code = await child.exited();
  clearTimeout(timer);
  signal.removeEventListener('abort', stop);
  signal.throwIfAborted();
  if (code === 0) return;
  await child.finished();
  const problem = code === undefined ? 'did not finish' : `exited with code ${code}`;
  throw new FaultlineError('failed', `the --reset command ${problem}\n${child.tail}`.trim());
}
