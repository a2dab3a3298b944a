/**
 * Connects T3 to OpenCode over ACP instead of HTTP. T3's Grok provider starts an executable and
 * speaks ACP to it on stdio. The driver points that provider at a shell script, which runs
 * `opencode acp` behind `faultline stdio`.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { packagePath } from '../../../model/package.js';
import { OpenCodeServer } from '../../opencode/launcher/server.js';
import { MODEL } from '../../opencode/launcher/settings.js';
import { StandInModel } from '../../opencode/launcher/stand-in-model.js';
import type { Side } from '../../../runner/driver.js';
import { chosenOpenCode, type Agent } from './agent.js';

/** With this model name, T3 lets the agent choose the model. */
const selection = { instanceId: 'grok', model: 'grok-build' };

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

/**
 * T3 starts one `opencode acp` for each thread. Those processes keep their files in `root`, so it
 * must not be removed before T3 has stopped.
 */
export async function acpAgent(side: Side, root: string): Promise<Agent> {
  const { binary, generation } = await chosenOpenCode(side, 2);
  const model = await new StandInModel().start();
  side.defer(() => model.close());
  const opencode = new OpenCodeServer(binary, join(root, 'opencode'), model.url, generation);
  const secrets = [opencode.password, opencode.apiKey, opencode.providerHeader];
  return {
    name: `OpenCode ${generation}.x, over ACP`,
    generation,
    acpVersion: 1,
    recording: { meta: { model: MODEL }, secrets },
    selection,
    async settings({ controlUrl, token, control }) {
      // T3 tries to log in to Grok, which OpenCode would refuse. A rule answers that call, so the
      // capture shows that the answer was injected.
      await control.arm('accept-authenticate');
      const tap = [process.execPath, packagePath('dist/cli/main.js'), 'stdio', '--attach'];
      const env = { ...opencode.environment, FAULTLINE_TOKEN: token };
      const binaryPath = join(root, 'agent.sh');
      const script = launcherScript(env, [...tap, controlUrl, '--', binary, 'acp']);
      writeFileSync(binaryPath, script, { mode: 0o700 });
      return {
        textGenerationModelSelection: selection,
        providerInstances: { grok: { driver: 'grok', enabled: true, config: { binaryPath } } },
      };
    },
    skills: () => Promise.resolve([]),
    own: { model },
  };
}

/** Refuses the options that cannot be used with an agent on stdio. */
export function checkAcpOptions({ given }: Side): void {
  if (given.upstream !== undefined)
    throw new FaultlineError('invalid', '--upstream: an agent on stdio has no address');
  if (process.platform === 'win32')
    throw new FaultlineError('invalid', '--profile acp: the t3 driver needs a POSIX shell for it');
}
