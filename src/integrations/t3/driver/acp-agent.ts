/** T3's other road to OpenCode: its Grok provider starts an ACP agent, and is given the tap. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { packagePath } from '../../../model/package.js';
import { OpenCodeServer, MODEL } from '../../opencode/launcher/server.js';
import { StandInModel } from '../../opencode/launcher/stand-in-model.js';
import type { Side } from '../../../runner/driver.js';
import { chosenOpenCode, type Agent } from './agent.js';

/** That model's name makes T3 leave the choice to the agent. */
const selection = { instanceId: 'grok', model: 'grok-build' };

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** T3 also runs it with `--version`, `models` and `inspect`, where a silent success will do. */
function shim(env: NodeJS.ProcessEnv, command: string[]): string {
  const exports = Object.entries(env).flatMap(([name, value]) =>
    value === undefined ? [] : `export ${name}=${quoted(value)}`,
  );
  const start = `[ "$1" != agent ] || exec ${command.map(quoted).join(' ')}`;
  return ['#!/bin/sh', ...exports, start, ''].join('\n');
}

/** T3 starts one `opencode acp` for each thread. `root` must outlast T3, as they do. */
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
      // T3 logs in to Grok, which OpenCode refuses. As a rule's doing, the success is tagged.
      await control.arm('accept-authenticate');
      const tap = [process.execPath, packagePath('dist/cli/main.js'), 'stdio', '--attach'];
      const env = { ...opencode.environment, FAULTLINE_TOKEN: token };
      const binaryPath = join(root, 'agent.sh');
      const script = shim(env, [...tap, controlUrl, '--', binary, 'acp']);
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

/** Refuses, before T3 starts, what cannot go with an agent on stdio. */
export function checkAcpOptions({ given }: Side): void {
  if (given.upstream !== undefined)
    throw new FaultlineError('invalid', '--upstream: an agent on stdio has no address');
  if (process.platform === 'win32')
    throw new FaultlineError('invalid', '--profile acp: the t3 driver needs a POSIX shell for it');
}
