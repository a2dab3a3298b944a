import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { dig } from '../../../model/json.js';
import { cached } from '../../package-cache.js';
import { Child, isolated } from '../../../runner/child.js';
import { OFFLINE } from './settings.js';

/** OpenCode's major version. The two have different routes, events and settings. */
export type Generation = 1 | 2;

export const OPENCODE_VERSIONS = { 1: '1.18.34', 2: '2.2.5' } as const;

const ASKING_MS = 60_000;
const isWindows = process.platform === 'win32';

/** The makers publish one package for each platform. */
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
): Promise<string> {
  const release = {
    name: `${generation === 1 ? 'opencode' : '@opencode/cli'}-${platform()}`,
    version: OPENCODE_VERSIONS[generation],
    executable: isWindows ? 'bin/opencode.exe' : 'bin/opencode',
    advice: 'give the path of an OpenCode binary with --opencode',
  };
  return cached(release, say, signal);
}

/** A bare name is looked up on the PATH; a path is relative to here, not to the throwaway home. */
export function givenOpenCode(given: string | undefined): string | undefined {
  return given && /[/\\]/.test(given) ? resolve(given) : given;
}

export async function generationOf(binary: string): Promise<Generation> {
  const home = mkdtempSync(join(tmpdir(), 'faultline-'));
  const env = { ...isolated(home), ...OFFLINE[1], ...OFFLINE[2] };
  const child = new Child([binary, '--version'], { cwd: home, env });
  const { code, stdout } = await child.result(ASKING_MS);
  rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  const major = /(\d+)\.\d+\.\d+/.exec(stdout)?.[1];
  if (code === 0 && major) return major === '1' ? 1 : 2;
  const cause = code === undefined ? 'it cannot be run' : 'it does not tell its version';
  throw new FaultlineError('failed', `cannot start ${binary}: ${cause}\n${child.tail}`.trim());
}
