import { existsSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorFacts } from '../model/errors.js';

/**
 * Creates a folder and its parents. Node's recursive mkdir loops forever under a folder such as
 * /proc.
 */
export function makeFolders(folder: string): void {
  if (existsSync(folder)) return;
  makeFolders(dirname(resolve(folder)));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (errorFacts(error).code !== 'EEXIST') throw error;
  }
}
