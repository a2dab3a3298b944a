import { existsSync, readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../model/package.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from '../rules/document.js';

const scriptOf = (name: string): string => packagePath(`examples/${name}/run.js`);

/** Runs an example by name, so that its command is the same in a clone and after an install. */
export async function example(name: string): Promise<void> {
  const names = readdirSync(packagePath('examples')).filter((each) => existsSync(scriptOf(each)));
  if (!names.includes(name)) refuse([unknownWord('example', name, names)]);
  await import(pathToFileURL(scriptOf(name)).href);
}
