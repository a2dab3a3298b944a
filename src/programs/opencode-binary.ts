import { readFileSync } from 'node:fs';
import { dig } from '../model/json.js';
import { cached } from './cache.js';

/** OpenCode's major version. The two have different routes, events and settings. */
export type Generation = 1 | 2;

export const OPENCODE_VERSIONS = { 1: '1.18.34', 2: '2.2.5' } as const;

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
