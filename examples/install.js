import { execFile } from 'node:child_process';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'faultline', 'bugs');

/**
 * Copies the client at a file URL into a folder of the user's cache that has the given packages, and returns the
 * copy's path. The first call for those packages installs them.
 */
export async function installClient(client, packages) {
  const folder = join(CACHE, packages.join('+').replaceAll('/', '-') || 'no-packages');
  // npm writes the lock file last, so an install that was interrupted is made again.
  if (!existsSync(join(folder, 'package-lock.json'))) {
    console.error(`Installing ${packages.join(' and ') || 'the client'} into ${folder}`);
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, 'package.json'), '{ "type": "module" }\n');
    const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--package-lock'];
    await promisify(execFile)('npm', ['install', ...flags, ...packages], { cwd: folder });
  }
  const copy = join(folder, basename(fileURLToPath(client)));
  await copyFile(client, copy);
  return copy;
}
