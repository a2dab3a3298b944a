import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { makeFolders } from '../capture/folders.js';
import { errorFacts, FaultlineError } from '../model/errors.js';

/** An executable that its makers publish on npm. */
export interface Release {
  name: string;
  version: string;
  /** Its path inside the package. */
  executable: string;
  /** The advice to show the user when the package cannot be fetched. */
  advice: string;
}

const INSTALL = [
  'install',
  '--prefix=.',
  '--global=false',
  '--no-save',
  '--ignore-scripts',
  '--no-audit',
  '--no-fund',
  // This puts the dependencies inside the package's folder, so that one rename moves them all.
  '--install-strategy=nested',
];

/** Returns the path of the executable. The first call fetches it with npm into the user's cache. */
export async function cached(
  { name, version, executable, advice }: Release,
  say: (text: string) => void,
  signal?: AbortSignal,
): Promise<string> {
  const cache = join(process.env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'faultline');
  const installed = join(cache, `${name.replace('@', '').replace('/', '-')}-${version}`);
  const path = join(installed, executable);
  if (existsSync(path)) return path;

  say(`Fetching ${name}@${version} into ${cache}`);
  makeFolders(cache);
  const draft = mkdtempSync(join(cache, 'fetching-'));
  try {
    const options = { cwd: draft, signal, shell: process.platform === 'win32' };
    await promisify(execFile)('npm', [...INSTALL, `${name}@${version}`], options);
    renameSync(join(draft, 'node_modules', name), installed);
  } catch (error) {
    // Another process may have fetched it meanwhile.
    if (existsSync(path)) return path;
    const cause = errorFacts(error).message.trim();
    throw new FaultlineError('failed', `cannot fetch ${name}; ${advice}\n${cause}`);
  } finally {
    rmSync(draft, { recursive: true, force: true, maxRetries: 3 });
  }
  return path;
}
