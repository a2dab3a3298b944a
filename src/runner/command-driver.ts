import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FaultlineError } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { Child } from './child.js';
import type { Driver, Outcome, Turn } from './driver.js';

/** A shell's exit codes for a command that it cannot run or find. 9009 is from cmd.exe. */
const NOT_STARTED = [126, 127, 9009];

/** Collects a stream's text. If there is too much, it keeps only the first or the last part. */
function collect(stream: Child['process']['stdout'], end: 'first' | 'last'): () => string {
  let text = '';
  stream?.on('data', (chunk: string) => {
    if (end === 'last') text = (text + chunk).slice(-limits.outputCharacters);
    else if (text.length < limits.outputCharacters) text += chunk;
  });
  return () => text;
}

async function runCommand(command: string, state: string, turn: Turn): Promise<Outcome> {
  // The scenario's text goes in variables and never into the command, so a shell cannot run it.
  const env = {
    ...process.env,
    FAULTLINE_PROXY_URL: turn.proxyUrl,
    FAULTLINE_CONTROL_URL: turn.controlUrl,
    FAULTLINE_TOKEN: turn.token,
    FAULTLINE_ATTEMPT: turn.attempt.id,
    FAULTLINE_MESSAGE: turn.message,
    FAULTLINE_SCENARIO: turn.scenario.id,
    FAULTLINE_STATE_DIR: state,
    FAULTLINE_SETUP: JSON.stringify(turn.scenario.setup ?? {}),
  };
  const child = new Child([command], { env, shell: true });
  const stdout = collect(child.process.stdout, 'first');
  const stderr = collect(child.process.stderr, 'last');
  turn.signal.addEventListener('abort', () => void child.stop());
  const code = await child.finished();
  await turn.keep('client-output', stdout());
  await turn.keep('client-log', stderr());
  if (code === undefined || NOT_STARTED.includes(code))
    throw new FaultlineError('failed', `the command did not start\n${child.tail}`.trim());
  return { status: code === 0 ? 'completed' : 'failed', text: stdout().trim() };
}

/** Hints that ask for more than running a command once. */
const UNSERVED_HINTS = ['opencode', 'project', 'thread', 'attach', 'stopAt', 'pollFor', 'followUp'];

/** Drives a client in any language, by running a shell command once for each attempt. */
export const commandDriver: Driver = (command, side) => {
  const state = mkdtempSync(join(tmpdir(), 'faultline-state-'));
  const removeState = (): void => rmSync(state, { recursive: true, force: true, maxRetries: 5 });
  side.defer(removeState);
  return {
    cannot({ setup = {} }) {
      const hint = UNSERVED_HINTS.find((name) => name in setup);
      return hint && `a command cannot follow setup.${hint}`;
    },
    act: (turn) => runCommand(command, state, turn),
    reset() {
      removeState();
      mkdirSync(state, { mode: 0o700 });
    },
  };
};
