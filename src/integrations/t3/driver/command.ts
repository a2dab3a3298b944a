import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { FaultlineError } from '../../../model/errors.js';
import type { Command } from '../../../runner/child.js';

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;

/** Makes a path in the command absolute, because T3 starts in its temporary home. */
function withAbsolutePath(word: string, at: number): string {
  const [, flag = '', path = ''] = /^(-[^=]*=)?(.*)$/s.exec(word) ?? [];
  if (path.startsWith('~/')) return flag + join(homedir(), path.slice(2));
  const isPath = at === 0 ? /[/\\]/.test(path) : /[/\\.]/.test(path) && existsSync(path);
  return isPath ? flag + resolve(path) : word;
}

/** Splits the command of a flag at the spaces outside quotes. No shell reads it. */
export function parseCommand(text: string, flag = '--side'): Command {
  if (/[/\\]/.test(text) && existsSync(text)) return [resolve(text)];
  const [executable, ...args] = (text.match(WORD) ?? [])
    .map((word) => word.replaceAll(/"([^"]*)"|'([^']*)'/g, '$1$2'))
    .map(withAbsolutePath);
  if (executable && text.replaceAll(WORD, '').trim() === '') return [executable, ...args];
  throw new FaultlineError(
    'invalid',
    `${flag}: ${text}: expected a command, with its quotes closed`,
  );
}

/** The commit of the T3 checkout that the command runs from, if it does. */
export async function commitOf(command: Command): Promise<string | undefined> {
  const file = command.findLast((word) => isAbsolute(word) && existsSync(word));
  if (!file) return undefined;
  const cwd = dirname(realpathSync(file));
  const git = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)('git', ['--no-optional-locks', ...args], { cwd })).stdout.trim();
  try {
    // The executable may be inside a repository that is not T3's.
    const top = await git('rev-parse', '--show-toplevel');
    if (!existsSync(join(top, 'apps', 'server', 'package.json'))) return undefined;
    const changes = await git('status', '--porcelain', '--untracked-files=no');
    return `${await git('rev-parse', 'HEAD')}${changes ? '-dirty' : ''}`;
  } catch {
    return undefined;
  }
}
