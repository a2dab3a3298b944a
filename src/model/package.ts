import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { digText, parseJson } from './json.js';

export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../../${relative}`, import.meta.url));
}

export const version: string =
  digText(parseJson(readFileSync(packagePath('package.json'), 'utf8')), 'version') ?? 'unknown';
