import { posix } from 'node:path';

/** By text alone, so a symlink is another directory. */
export function normaliseDirectory(directory: string): string {
  const normal = /\/[/.]|^\./.test(directory) ? posix.normalize(directory) : directory;
  return normal.length > 1 && normal.endsWith('/') ? normal.slice(0, -1) : normal;
}
