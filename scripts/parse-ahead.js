// Parses the shipped rule files for src/rules/parsed-ahead.ts.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parseYaml } from '../dist/rules/document.js';

/** As deep as a scenario's own rules. */
const DEPTH = 4;

function pathsIn(value, path = []) {
  if (typeof value !== 'object' || value === null || path.length === DEPTH) return [path];
  return [path, ...Object.entries(value).flatMap(([key, item]) => pathsIn(item, [...path, key]))];
}

const shipped = ['rules', 'profiles']
  .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
  .filter((file) => file.endsWith('.yaml'))
  .map((file) => {
    const text = readFileSync(file, 'utf8');
    const { value, locate } = parseYaml(text, file);
    const places = pathsIn(value).map((path) => [path.join('.'), locate(path).slice(file.length)]);
    return { text, value, places: Object.fromEntries(places) };
  });
writeFileSync('dist/rules/shipped.json', JSON.stringify(shipped));
