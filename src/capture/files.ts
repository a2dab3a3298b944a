/** Files that are attached to a capture as evidence, such as a client's log. */
import { createHash } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { KeptFile, Manifest, RecordOf } from '../model/records.js';
import { makeFolders } from './folders.js';

export type FileEntry = NonNullable<Manifest['files']>[number];

const sha256Of = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/**
 * The line number makes the path unique. The name is stripped of anything that could leave the
 * folder.
 */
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

/**
 * Returns undefined if the file is missing, or if its size or hash differs from the recorded one.
 */
export function readKeptFile(
  directory: string,
  { path, bytes, sha256 }: KeptFile,
): Buffer | undefined {
  const stats = statSync(join(directory, path), { throwIfNoEntry: false });
  const content =
    stats?.isFile() && stats.size === bytes ? readFileSync(join(directory, path)) : undefined;
  return content && sha256Of(content) === sha256 ? content : undefined;
}
