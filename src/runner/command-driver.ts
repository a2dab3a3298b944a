import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FaultlineError } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { CLIENT_LOG } from './attempt.js';
import { NOT_STARTED } from './check.js';
import { Child } from './child.js';
import { outcomeOfExit } from './crash.js';
import type { Driver, Outcome, Side, Turn } from './driver.js';
import { forwardVariables } from './forward-variables.js';
import { installTapLauncher } from './tap-launcher.js';

/** Collects a stream's text. If there is too much, it keeps only the first or the last part. */
function collect(stream: Child['process']['stdout'], end: 'first' | 'last'): () => string {
  let text = '';
  stream?.on('data', (chunk: string) => {
    if (end === 'last') text = (text + chunk).slice(-limits.outputCharacters);
    else if (text.length < limits.outputCharacters) text += chunk;
  });
  return () => text;
}

/** The scenario's text goes in variables and never into the command, so a shell cannot run it. */
function variablesOf(turn: Turn, state: string): NodeJS.ProcessEnv {
  return {
    ...forwardVariables(turn),
    ...turn.upstreams,
    FAULTLINE_PROXY_URL: turn.proxyUrl,
    FAULTLINE_CONTROL_URL: turn.controlUrl,
    FAULTLINE_TOKEN: turn.token,
    FAULTLINE_ATTEMPT: turn.attempt.id,
    FAULTLINE_MESSAGE: turn.message,
    FAULTLINE_SCENARIO: turn.scenario.id,
    FAULTLINE_STATE_DIR: state,
    FAULTLINE_SETUP: JSON.stringify(turn.scenario.setup ?? {}),
  };
}

/** Reads what the command of a turn has printed so far. */
const stdoutOf = new WeakMap<Turn, () => string>();

async function outcomeOf(child: Child, usesShell: boolean, turn: Turn): Promise<Outcome> {
  const stdout = collect(child.process.stdout, 'first');
  const stderr = collect(child.process.stderr, 'last');
  stdoutOf.set(turn, stdout);
  turn.signal.addEventListener('abort', () => void child.stop());
  const code = await child.finished();
  await turn.keep('client-output', stdout());
  await turn.keep(CLIENT_LOG, stderr());
  if (code === undefined) {
    const problem = `is ${child.command[0]} an executable file, or on the PATH?`;
    throw new FaultlineError('failed', `the command did not start: ${problem}`);
  }
  if (usesShell && NOT_STARTED.includes(code))
    throw new FaultlineError('failed', `the command did not start\n${child.tail}`.trim());
  return { ...outcomeOfExit(child.process, stderr()), text: stdout().trim() };
}

/** Hints that ask for more than running a command once. */
const UNSERVED_HINTS = ['opencode', 'project', 'thread', 'attach', 'stopAt', 'pollFor', 'followUp'];

const remove = (folder: string): void =>
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });

function temporaryFolder(side: Side, prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  side.defer(() => remove(folder));
  return folder;
}

/** Drives a client in any language, by running its command once for each attempt. */
export const commandDriver: Driver = async (command, side) => {
  const state = temporaryFolder(side, 'faultline-state-');
  const usesShell = side.argv === undefined;
  const [executable = command, ...args] = side.argv ?? [];
  const tapVariables =
    side.argv && installTapLauncher(temporaryFolder(side, 'faultline-bin-'), await side.record());
  return {
    cannot({ setup = {}, suite }) {
      if (suite && Array.isArray(setup['script'])) return 'a command cannot follow setup.script';
      const hint = UNSERVED_HINTS.find((name) => name in setup);
      return hint && `a command cannot follow setup.${hint}`;
    },
    act(turn) {
      const env = { ...process.env, ...tapVariables, ...variablesOf(turn, state) };
      return outcomeOf(
        new Child([executable, ...args], { env, shell: usesShell }),
        usesShell,
        turn,
      );
    },
    whenStuck: (turn) => stdoutOf.get(turn)?.().trim() ?? '',
    hasKeptState: () => !existsSync(state) || readdirSync(state).length > 0,
    reset() {
      remove(state);
      mkdirSync(state, { mode: 0o700 });
    },
  };
};
