// Explores the real `opencode run` on its link to the model, which is a stand-in. Its arguments go
// to `explore`. docs/real-bugs.md has the results.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cachedOpenCode } from '../../dist/integrations/opencode/launcher/binary.js';
import { createProject } from '../../dist/integrations/opencode/launcher/project.js';
import { offlineSettings } from '../../dist/integrations/opencode/launcher/settings.js';
import { StandInModel } from '../../dist/integrations/opencode/launcher/stand-in-model.js';
import { ASK } from '../../dist/integrations/opencode/launcher/stand-in-prompts.js';
import { isolated } from '../../dist/runner/child.js';
import { MAIN } from './faultline.js';

const binary = await cachedOpenCode(console.error, undefined, 1);
const model = await new StandInModel().start();
const home = mkdtempSync(join(tmpdir(), 'faultline-opencode-'));

// OpenCode replaces {env:MODEL} with the variable that faultline sets for the upstream of that name.
const access = { modelUrl: '{env:MODEL}', password: '', apiKey: 'none', providerHeader: 'none' };
const settings = offlineSettings(1, access);
// With no such setting, OpenCode waits longer for a silent stream than a search can.
const config = JSON.parse(settings.OPENCODE_CONFIG_CONTENT);
config.provider.standin.options.chunkTimeout = 3000;

const flags = ['--upstream', `MODEL=${model.url}`, '--captures', join(home, 'captures')];
// The title saves a second request to the model.
const command = [binary, 'run', '--title', 'test', ASK.longReply];
const search = spawn(
  process.execPath,
  [MAIN, 'explore', ...flags, '--patience', '25s', ...process.argv.slice(2), '--', ...command],
  {
    cwd: createProject(join(home, 'project')),
    env: { ...isolated(home), ...settings, OPENCODE_CONFIG_CONTENT: JSON.stringify(config) },
    stdio: 'inherit',
  },
);
[process.exitCode] = await once(search, 'exit');
model.close();
