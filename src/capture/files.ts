import { createHash } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { KeptFile, Manifest, RecordOf } from '../model/records.js';
import { makeFolders } from './folders.js';

export type FileEntry = NonNullable<Manifest['files']>[number];

const sha256Of = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** Its line makes it unique, and nothing of the name is left that a file system could take for a path. */
export function filePath(line: number, name: string): string {
  const safe = name.replace(/[^\p{L}\p{N}_.+-]+/gu, '_');
  return `files/L${line}-${Array.from(safe).slice(-50).join('').replace(/\.+$/, '')}`;
}

export function fileEntry({ name, attempt, seq }: RecordOf<'note'>, file: KeptFile): FileEntry {
  return { name, ...(attempt !== undefined && { attempt }), line: seq, ...file };
}

export function writeKeptFile(directory: string, path: string, bytes: Buffer): KeptFile {
  makeFolders(dirname(join(directory, path)));
  writeFileSync(join(directory, path), bytes, { flag: 'wx' });
  return { path, bytes: bytes.length, sha256: sha256Of(bytes) };
}

/** Undefined unless it is there, as its line describes it. */
export function readKeptFile(
  directory: string,
  { path, bytes, sha256 }: KeptFile,
): Buffer | undefined {
  const stats = statSync(join(directory, path), { throwIfNoEntry: false });
  const content =
    stats?.isFile() && stats.size === bytes ? readFileSync(join(directory, path)) : undefined;
  return content && sha256Of(content) === sha256 ? content : undefined;
}
