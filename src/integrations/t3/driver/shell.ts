import { limits } from '../../../model/limits.js';
import { Child } from '../../../runner/child.js';
import { gitEnvironment } from './repository.js';
import type { Workspace } from './workspace.js';

export interface ShellResult {
  command: string;
  /** The start of what it printed, on stdout and stderr together. */
  output: string;
  /** Null if the shell could not be started. */
  exitCode: number | null;
}

/** Runs a `shell` step in the project's directory. Of the user's variables it gets only PATH. */
export async function runShell(
  command: string,
  { project, worktree }: Pick<Workspace, 'project' | 'worktree'>,
  home: string,
  signal: AbortSignal,
): Promise<ShellResult> {
  signal.throwIfAborted();
  const env = { ...gitEnvironment(home), FAULTLINE_WORKTREE: worktree };
  const child = new Child([command], { cwd: project.directory, env, shell: true });
  let output = '';
  for (const stream of [child.process.stdout, child.process.stderr]) {
    stream?.on('data', (chunk: string) => {
      output += chunk.slice(0, limits.outcomeCharacters - output.length);
    });
  }
  const stop = (): void => void child.stop();
  signal.addEventListener('abort', stop);
  const exitCode = (await child.finished()) ?? null;
  signal.removeEventListener('abort', stop);
  return { command, output, exitCode };
}
