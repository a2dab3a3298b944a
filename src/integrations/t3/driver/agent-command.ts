/** Finds the files of the user's `--agent` command, so that the manifest can say what was run. */
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import type { Command } from '../../../runner/child.js';
import { parseCommand } from './command.js';

const isFile = (path: string): boolean =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

/** The command with its paths made absolute. It is refused if its executable does not exist. */
export function agentCommand(text: string): Command {
  const [name, ...args] = parseCommand(text, '--agent');
  const folders = (process.env['PATH'] ?? '').split(delimiter);
  const candidates = isAbsolute(name)
    ? [name]
    : folders.map((folder) => resolve(join(folder, name)));
  const executable = candidates.find(isFile);
  if (executable) return [executable, ...args];
  throw new FaultlineError('invalid', `--agent: ${name}: no such executable`);
}

/**
 * The SHA-256 and name of each file that the command names. The executable comes last, because it is
 * often only an interpreter.
 */
export function hashesOf([executable, ...args]: Command): string {
  const files = [...args.filter((word) => isAbsolute(word) && isFile(word)), executable];
  const hash = (file: string): string =>
    createHash('sha256').update(readFileSync(file)).digest('hex');
  return files.map((file) => `${hash(file)} (${basename(file)})`).join(', ');
}
