import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { manifest, type Manifest } from '../model/records.js';
import { firstIssue } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { readTextFile } from '../model/text.js';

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
  const file = join(directory, MANIFEST);
  if (!existsSync(file)) return undefined;
  let problem: string;
  try {
    const parsed = manifest.safeParse(JSON.parse(readTextFile(file, limits.fileBytes)));
    if (parsed.success) return parsed.data;
    problem = `${file}: ${firstIssue(parsed.error)}`;
  } catch (error) {
    const { message } = errorFacts(error);
    problem = error instanceof SyntaxError ? `${file}: not valid JSON (${message})` : message;
  }
  throw new FaultlineError('failed', problem);
}
