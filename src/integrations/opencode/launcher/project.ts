import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** With this many extra skills, scanning their folder takes a few hundred milliseconds. */
const FILLER_SKILLS = 300;

function write(directory: string, path: string, content: string): void {
  mkdirSync(dirname(join(directory, path)), { recursive: true });
  writeFileSync(join(directory, path), content);
}

/**
 * Writes a project with the skills `greet` and `other`, and the command `hello`.
 *
 * With `slowScan`, OpenCode lists `greet` some time before `other`. All the skills of one folder
 * appear together, so the two go in different folders, and the second folder is padded.
 */
export function createProject(directory: string, { slowScan = false } = {}): string {
  const skill = (folder: string, name: string): void =>
    write(
      directory,
      `${folder}/skills/${name}/SKILL.md`,
      `---\nname: ${name}\ndescription: The ${name} fixture.\n---\nSay ${name}.\n`,
    );
  // These files are the least that counts as a Git repository, so the demo works without Git.
  write(directory, '.git/HEAD', 'ref: refs/heads/main\n');
  for (const folder of ['objects', 'refs'])
    mkdirSync(join(directory, '.git', folder), { recursive: true });
  write(
    directory,
    '.opencode/commands/hello.md',
    '---\ndescription: Say hello.\n---\nSay hello to $ARGUMENTS\n',
  );
  // OpenCode 1.x tries to install its plugin package in each project, unless it looks installed.
  mkdirSync(join(directory, '.opencode', 'node_modules'), { recursive: true });
  const lock = { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } };
  write(directory, '.opencode/package-lock.json', JSON.stringify(lock));
  write(directory, 'notes.txt', 'A file to attach.\n');
  skill(slowScan ? '.claude' : '.opencode', 'greet');
  skill('.opencode', 'other');
  for (let filler = 0; slowScan && filler < FILLER_SKILLS; filler++)
    skill('.opencode', `filler-${filler}`);
  return directory;
}
