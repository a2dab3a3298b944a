// Holds the source to the shape that docs/architecture.md describes.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { root } from './support/proxy.js';

const read = (path) => readFileSync(join(root, path), 'utf8');
const order = [...read('docs/architecture.md').matchAll(/^\| `(\w+)\/`/gm)].map(([, name]) => name);
const rank = (file) => order.indexOf(file.split('/')[0]);
const files = readdirSync(join(root, 'src'), { recursive: true }).filter((file) =>
  /\/.*\.ts$/.test(file),
);

/** Imports of types and lazy imports count too. */
const importsOf = (file) =>
  [...read(`src/${file}`).matchAll(/(?:from |import\()'(\.[^']+)\.js'/g)].map(([, path]) =>
    join(dirname(file), `${path}.ts`),
  );
const mentioning = (pattern, among) => among.filter((file) => pattern.test(read(`src/${file}`)));

t.test('each folder imports only from those above it', async (t) => {
  t.same(new Set(files.map((file) => file.split('/')[0])), new Set(order));
  const upward = files.flatMap((file) =>
    importsOf(file).flatMap((other) => (rank(other) > rank(file) ? `${file} ${other}` : [])),
  );
  t.same(upward, []);
});

t.test('no modules import each other in a cycle', async (t) => {
  const cycles = [];
  const visited = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const other of importsOf(file)) visit(other, [...path, file]);
  };
  for (const file of files) visit(file, []);
  t.same(cycles, []);
});

t.test('the core names no product', async (t) => {
  const core = files.filter((file) => rank(file) < rank('integrations'));
  t.ok(
    ['engine', 'reports', 'timeline', 'explore'].every((name) => rank(name) < rank('integrations')),
  );
  // The driver API has had the option `opencode` since it was released, so the runner passes it on.
  const passesOption = /^runner\/(driver|side-runner|command-driver|settings|repeat-command)\.ts$/;
  const generic = core.filter((file) => !passesOption.test(file));
  t.same(mentioning(/opencode|\bT3\b|\bS[12]\b|\bskills?\b|'delivery'/i, generic), []);
});

t.test('nothing down to the engine touches a socket or a process', async (t) => {
  const engine = files.filter((file) => rank(file) <= rank('engine'));
  t.same(mentioning(/from '(node:(net|https?|tls|child_process)|undici|fastify)'/, engine), []);
});
