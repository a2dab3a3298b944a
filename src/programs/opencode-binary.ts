import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { makeFolders } from '../capture/capture.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { dig } from '../model/json.js';

export const OPENCODE_VERSION = '2.2.5';

/** The makers publish one package for each platform. */
function packageName(): string {
  const parts: string[] = [
    process.platform === 'win32' ? 'windows' : process.platform,
    process.arch,
  ];
  if (process.platform === 'linux') {
    if (process.arch === 'x64' && !/\bavx2\b/.test(readFileSync('/proc/cpuinfo', 'utf8')))
      parts.push('baseline');
    if (!dig(process.report.getReport(), 'header', 'glibcVersionRuntime')) parts.push('musl');
  }
  return `@opencode/cli-${parts.join('-')}`;
}

/** The path of the makers' binary, fetched with npm into the user's cache on first need. */
export async function cachedOpenCode(
  say: (text: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  const name = packageName();
  const isWindows = process.platform === 'win32';
  const cache = join(process.env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'faultline');
  const installed = join(cache, `${name.slice(1).replace('/', '-')}-${OPENCODE_VERSION}`);
  const binary = join(installed, 'bin', isWindows ? 'opencode.exe' : 'opencode');
  if (existsSync(binary)) return binary;

  say(`Fetching ${name}@${OPENCODE_VERSION} into ${cache}`);
  makeFolders(cache);
  const draft = mkdtempSync(join(cache, 'fetching-'));
  try {
    const flags = [
      '--prefix=.',
      '--global=false',
      '--no-save',
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
    ];
    const args = ['install', ...flags, `${name}@${OPENCODE_VERSION}`];
    await promisify(execFile)('npm', args, { cwd: draft, signal, shell: isWindows });
    renameSync(join(draft, 'node_modules', name), installed);
  } catch (error) {
    // Another process may have fetched it meanwhile.
    if (existsSync(binary)) return binary;
    const advice = 'give the path of an OpenCode binary with --opencode';
    throw new FaultlineError(
      'failed',
      `cannot fetch ${name}; ${advice}\n${errorFacts(error).message.trim()}`,
    );
  } finally {
    rmSync(draft, { recursive: true, force: true, maxRetries: 3 });
  }
  return binary;
}
