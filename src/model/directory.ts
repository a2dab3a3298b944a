import { posix } from 'node:path';

/** Works on the text alone, so a symlink and its target count as different directories. */
export function normaliseDirectory(directory: string): string {
  const normal = /\/[/.]|^\./.test(directory) ? posix.normalize(directory) : directory;
  return normal.length > 1 && normal.endsWith('/') ? normal.slice(0, -1) : normal;
}
