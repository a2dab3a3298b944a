import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorFacts } from '../model/errors.js';

/** Node's own recursive mkdir spins for ever under a folder such as /proc. */
export function makeFolders(folder: string): void {
  if (existsSync(folder)) return;
  makeFolders(dirname(resolve(folder)));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (errorFacts(error).code !== 'EEXIST') throw error;
  }
}
