/**
 * Connects T3 to an agent over ACP instead of HTTP. T3's Grok provider starts an executable and
 * speaks ACP to it on stdio. The driver points that provider at a shell script, which runs
 * `opencode acp`, or the user's `--agent`, behind `faultline stdio`.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { STDIO } from '../../../daemon/options.js';
import { FaultlineError } from '../../../model/errors.js';
import { packagePath } from '../../../model/package.js';
import { OpenCodeServer } from '../../opencode/launcher/server.js';
import { MODEL } from '../../opencode/launcher/settings.js';
import { StandInModel } from '../../opencode/launcher/stand-in-model.js';
import type { Recorder, Side } from '../../../runner/driver.js';
import { agentCommand, hashesOf } from './agent-command.js';
import { chosenOpenCode, modelLink, portForModel, type Agent } from './agent.js';

/** With this model name, T3 lets the agent choose the model. */
const selection = { instanceId: 'grok', model: 'grok-build' };

/** The name of the upstream between T3 and its agent. */
const LINK = 'agent';

const ON_STDIO = { acpVersion: 1, selection, skills: () => Promise.resolve([]) };

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * The script that T3 takes for Grok's executable. T3 also runs it with `--version`, `models` and
 * `inspect`, and for those it only has to exit with 0.
 */
function launcherScript(env: NodeJS.ProcessEnv, command: string[]): string {
  const exports = Object.entries(env).flatMap(([name, value]) =>
    value === undefined ? [] : `export ${name}=${quoted(value)}`,
  );
  const start = `[ "$1" != agent ] || exec ${command.map(quoted).join(' ')}`;
  return ['#!/bin/sh', ...exports, start, ''].join('\n');
}

/** The settings that make T3 start this command, behind a tap, for each thread. */
async function usingTap(
  { upstreams, token, control }: Recorder,
  root: string,
  command: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<object> {
  // T3 tries to log in to Grok, which another agent would refuse. A rule answers that call, so the
  // capture shows that the answer was injected.
  await control.arm('accept-authenticate');
  const tap = [process.execPath, packagePath('dist/cli/main.js'), 'stdio'];
  const words = [...tap, '--attach', upstreams?.[LINK] ?? '', '--', ...command];
  const binaryPath = join(root, 'agent.sh');
  const script = launcherScript({ ...env, FAULTLINE_TOKEN: token }, words);
  writeFileSync(binaryPath, script, { mode: 0o700 });
  return {
    textGenerationModelSelection: selection,
    providerInstances: { grok: { driver: 'grok', enabled: true, config: { binaryPath } } },
  };
}

/** The user's own agent. It brings its own model, so there is no link to record for that. */
function usersAgent(text: string, root: string): Agent {
  const command = agentCommand(text);
  return {
    ...ON_STDIO,
    name: 'your agent, over ACP',
    generation: 1,
    recording: {
      upstreams: { [LINK]: STDIO },
      defaultUpstream: LINK,
      meta: { agent: text, agentSha256: hashesOf(command) },
    },
    settings: (recorder) => usingTap(recorder, root, command),
  };
}

/**
 * T3 starts one agent for each thread. Those processes keep their files in `root`, so it must not be
 * removed before T3 has stopped.
 */
export async function acpAgent(side: Side, root: string): Promise<Agent> {
  if (side.given.agent !== undefined) return usersAgent(side.given.agent, root);
  const { binary, generation } = await chosenOpenCode(side, 2);
  const model = await new StandInModel().start();
  side.defer(() => model.close());
  const modelPort = await portForModel(side);
  const home = join(root, 'opencode');
  const opencode = new OpenCodeServer(binary, home, `http://127.0.0.1:${modelPort}`, generation);
  return {
    ...ON_STDIO,
    name: `OpenCode ${generation}.x, over ACP`,
    generation,
    recording: {
      upstreams: { [LINK]: STDIO, ...modelLink(model, modelPort) },
      defaultUpstream: LINK,
      meta: { model: MODEL },
      secrets: [opencode.password, opencode.apiKey, opencode.providerHeader],
    },
    settings: (recorder) => usingTap(recorder, root, [binary, 'acp'], opencode.environment),
    own: { model },
  };
}

/** Refuses the options that do not suit the way in which T3 reaches its agent. */
export function checkAgentOptions({ given }: Side, isOnStdio: boolean): void {
  if (given.agent !== undefined) {
    if (!isOnStdio) throw new FaultlineError('invalid', '--agent: needs --profile acp');
    if (given.opencode !== undefined)
      throw new FaultlineError('invalid', '--agent: cannot be given with --opencode');
    agentCommand(given.agent);
  }
  if (!isOnStdio) return;
  if (given.upstream !== undefined)
    throw new FaultlineError('invalid', '--upstream: an agent on stdio has no address');
  if (process.platform === 'win32')
    throw new FaultlineError('invalid', '--profile acp: the t3 driver needs a POSIX shell for it');
}
