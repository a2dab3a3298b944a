import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { dig } from '../../../model/json.js';
import { cached } from '../../package-cache.js';
import { Child, isolated } from '../../../runner/child.js';
import type { Generation } from './generation.js';
import { OFFLINE } from './settings.js';

export const OPENCODE_VERSIONS = { 1: '1.18.34', 2: '2.2.5' } as const;

const VERSION_TIMEOUT_MS = 60_000;
const isWindows = process.platform === 'win32';

/** The suffix of the npm package for this machine. OpenCode has one package for each platform. */
function platform(): string {
  const parts: string[] = [isWindows ? 'windows' : process.platform, process.arch];
  if (process.platform === 'linux') {
    if (process.arch === 'x64' && !/\bavx2\b/.test(readFileSync('/proc/cpuinfo', 'utf8')))
      parts.push('baseline');
    if (!dig(process.report.getReport(), 'header', 'glibcVersionRuntime')) parts.push('musl');
  }
  return parts.join('-');
}

export function cachedOpenCode(
  say: (text: string) => void,
  signal?: AbortSignal,
  generation: Generation = 2,
  version: string = OPENCODE_VERSIONS[generation],
): Promise<string> {
  const release = {
    name: `${generation === 1 ? 'opencode' : '@opencode/cli'}-${platform()}`,
    version,
    executable: isWindows ? 'bin/opencode.exe' : 'bin/opencode',
    advice: 'give the path of an OpenCode binary with --opencode',
  };
  return cached(release, say, signal);
}

/**
 * Resolves the value of `--opencode`. A path is made absolute, because OpenCode starts in a
 * temporary home. A bare name is left to be found on the PATH.
 */
export function givenOpenCode(given: string | undefined): string | undefined {
  return given && /[/\\]/.test(given) ? resolve(given) : given;
}

/** Runs the binary with `--version` to find out whether it is 1.x or 2.x. */
export async function generationOf(binary: string): Promise<Generation> {
  const home = mkdtempSync(join(tmpdir(), 'faultline-'));
  const env = { ...isolated(home), ...OFFLINE[1], ...OFFLINE[2] };
  const child = new Child([binary, '--version'], { cwd: home, env });
  const { code, stdout } = await child.result(VERSION_TIMEOUT_MS);
  rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  const major = /(\d+)\.\d+\.\d+/.exec(stdout)?.[1];
  if (code === 0 && major) return major === '1' ? 1 : 2;
  const cause = code === undefined ? 'it cannot be run' : 'it does not tell its version';
  throw new FaultlineError('failed', `cannot start ${binary}: ${cause}\n${child.tail}`.trim());
}
