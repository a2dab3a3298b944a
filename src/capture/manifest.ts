import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { manifest, type Manifest } from '../model/records.js';
import { readJsonFile } from './json-file.js';

export const MANIFEST = 'manifest.json';

/** Writes a draft and renames it, so that a crash never leaves half a manifest. */
export function writeManifest(directory: string, content: Manifest): void {
  const draft = join(directory, `.${MANIFEST}.new`);
  try {
    writeFileSync(draft, `${JSON.stringify(content, null, 2)}\n`);
    renameSync(draft, join(directory, MANIFEST));
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export function readManifest(directory: string): Manifest | undefined {
  return readJsonFile(join(directory, MANIFEST), manifest);
}
