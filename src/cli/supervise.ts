import { givenSecrets } from '../daemon/given-secrets.js';
import { FaultlineError } from '../model/errors.js';
import { redactText } from '../redaction/index.js';
import type { RunnerResult } from '../runner/run.js';
import type { RunnerOptions } from '../runner/side-runner.js';
import { ProcessGuard } from './process-guard.js';
import { onStopSignal, say } from './terminal.js';

/** The runner's options that connect it to this process. */
export type ProcessOptions = Required<Pick<RunnerOptions, 'serve' | 'say' | 'signal' | 'crash'>>;

const INTERRUPTED = 130;

/**
 * Runs the work of `run`, `explore` or `demo`. Ctrl-C or a crash in the driver stops it in good order.
 * Then this prints the line of JSON on stdout, if a report was written, and sets the exit code.
 */
export async function supervise(
  serve: RunnerOptions['serve'],
  work: (options: ProcessOptions) => Promise<RunnerResult>,
): Promise<void> {
  const stop = new AbortController();
  onStopSignal(() => stop.abort());
  const { signal } = stop;
  const secrets = givenSecrets(serve);
  const guard = new ProcessGuard((text) => redactText(text, secrets));
  try {
    const { passed, error, ...line } = await work({ serve, say, signal, crash: guard.crash });
    if (line.report !== undefined) guard.print(`${JSON.stringify(line)}\n`);
    if (error !== undefined) throw error as Error;
    // The runner cannot have seen a crash that came while the report was being written.
    if (!signal.aborted) guard.crash.throwIfAborted();
    if (signal.aborted) say('Stopped. All that the run started is gone.');
    guard.finish(signal.aborted ? INTERRUPTED : passed ? 0 : 1);
  } catch (error) {
    if (signal.aborted && error === signal.reason) return guard.finish(INTERRUPTED);
    guard.finish(error instanceof FaultlineError ? error.exitCode : 1);
    throw error;
  }
}
