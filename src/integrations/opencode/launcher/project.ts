import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Enough that scanning their folder takes a few hundred milliseconds. */
const FILLERS = 300;

function write(directory: string, path: string, content: string): void {
  mkdirSync(dirname(join(directory, path)), { recursive: true });
  writeFileSync(join(directory, path), content);
}

/**
 * A project with the skills `greet` and `other`, and the command `hello`.
 * One folder's skills appear all at once, so `slowScan` puts the two in different folders.
 */
export function createProject(directory: string, { slowScan = false } = {}): string {
  const skill = (folder: string, name: string): void =>
    write(
      directory,
      `${folder}/skills/${name}/SKILL.md`,
      `---\nname: ${name}\ndescription: The ${name} fixture.\n---\nSay ${name}.\n`,
    );
  // The least that git takes for a repository, so the demo needs no git.
  write(directory, '.git/HEAD', 'ref: refs/heads/main\n');
  for (const folder of ['objects', 'refs'])
    mkdirSync(join(directory, '.git', folder), { recursive: true });
  write(
    directory,
    '.opencode/commands/hello.md',
    '---\ndescription: Say hello.\n---\nSay hello to $ARGUMENTS\n',
  );
  // Unless its plugin package seems to be there, 1.x tries to install it in each project.
  mkdirSync(join(directory, '.opencode', 'node_modules'), { recursive: true });
  const lock = { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } };
  write(directory, '.opencode/package-lock.json', JSON.stringify(lock));
  write(directory, 'notes.txt', 'A file to attach.\n');
  skill(slowScan ? '.claude' : '.opencode', 'greet');
  skill('.opencode', 'other');
  for (let filler = 0; slowScan && filler < FILLERS; filler++)
    skill('.opencode', `filler-${filler}`);
  return directory;
}
