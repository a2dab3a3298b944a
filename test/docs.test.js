import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import t from 'tap';
import { formatBytes, limits } from '../dist/model/limits.js';
import { blocks, read, shell } from './support/pages.js';
import { proxyTo, proxyToMock, root, run, scratch } from './support/proxy.js';
import { actionNames, recordTypes } from './support/schemas.js';
import { mockOpenCode } from './support/servers.js';
import { stage } from './support/turns.js';

t.setTimeout(300_000);
const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const unlisted = (page, names) => names.filter((name) => !read(page).includes(`\`${name}\``));

t.test('every link in the docs points to a file or heading that exists', async (t) => {
  const anchors = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title.toLowerCase().replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^)#]+)(?:#([^)]+))?\)/g)].flatMap(
      ([link, path, anchor]) => {
        const file = join(root, dirname(page), path);
        return existsSync(file) && (!anchor || anchors(file).includes(anchor))
          ? []
          : `${page} ${link}`;
      },
    ),
  );
  t.same(broken, []);
});

t.test('the reference pages are in step with the code', async (t) => {
  const proxy = await proxyTo(t);
  const { paths } = (await proxy.api('GET', '/openapi.json')).json;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  const shippedRules = (await proxy.api('GET', '/rules')).json.rules.map(({ id }) => id);
  t.same(unlisted('docs/control-api.md', routes), []);
  t.same(unlisted('docs/capture.md', recordTypes), []);
  t.same(unlisted('docs/labels.md', shippedRules), []);
  const stated = [...read('docs/limits.md').matchAll(/^\| `(\w+)` +\| (\d[^|]*?) +\|/gm)].map(
    ([, name, value]) => [name, value],
  );
  const actual = Object.entries(limits).map(([name, value]) => [
    name,
    name.endsWith('Bytes') ? formatBytes(value) : value.toLocaleString('en'),
  ]);
  t.same(Object.fromEntries(stated), Object.fromEntries(actual));
});

t.test('every YAML example is a valid rule file', async (t) => {
  const examples = pages.flatMap((page) => blocks(page, 'yaml'));
  t.ok(examples.length > 0);
  for (const example of examples) {
    const rules = [scratch({ 'r.yaml': example })];
    await t.resolves(proxyTo(t, undefined, { rules }), example.split('\n')[0]);
  }
});

t.test('the example of each fault fires', async (t) => {
  const [helper, ...examples] = blocks('docs/faults.md', 'sh');
  t.same(
    actionNames.filter((name) => !examples.join().includes(`action: ${name}`)),
    [],
  );
  async function outputOf(example) {
    const { proxy } = await proxyToMock(t);
    const env = { PROXY: proxy.proxy, CONTROL: proxy.control };
    return (await shell(helper + example, { env })).stdout;
  }
  // Each example's curl gives up after 2 s, so too many at once would starve one another.
  const outputs = await Readable.from(examples).map(outputOf, { concurrency: 5 }).toArray();
  for (const [at, output] of outputs.entries())
    t.match(output, '"fired":["example"]', examples[at].trim());
});

t.test('the README’s three curl lines give the summary that it shows', async (t) => {
  const proxy = await proxyTo(t, { url: 'http://127.0.0.1:1' });
  const script = blocks('README.md', 'sh').find((code) => code.startsWith('curl'));
  const { stdout } = await shell(
    script.replaceAll('localhost:4098', proxy.control).replace('localhost:4097', proxy.proxy),
  );
  const shown = /# (".*)/.exec(script)[1].split(', ');
  t.same(
    shown.filter((field) => !stdout.includes(field)),
    [],
  );
});

t.test('the commands that read captures run', async (t) => {
  const cwd = scratch();
  for (const [name, script] of [
    ['before', 'S P:greet'],
    ['after', 'S M S P:greet'],
  ]) {
    const { proxy, play } = await stage(t, { name });
    await play('R09', name, script, { id: `R09-${name}-1` });
    await proxy.close();
    cpSync(proxy.capture, join(cwd, 'captures', `x-${name}`), { recursive: true });
  }
  const { code, stderr } = await shell(
    [...blocks('docs/reports.md', 'sh'), ...blocks('docs/rules.md', 'sh')].join(''),
    { cwd },
  );
  t.equal(code, 0, stderr);
  t.same(readdirSync(cwd), [
    'after.har',
    'captures',
    'public',
    'report.html',
    'report.md',
    'rules.schema.json',
  ]);
});

t.test('the library example runs', async (t) => {
  const cwd = scratch({ 'driver.mjs': blocks('docs/library.md', 'js')[1] });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/faultline'));
  const env = { UPSTREAM: (await mockOpenCode(t)).url };
  t.match(await run(process.execPath, ['driver.mjs'], { cwd, env }), {
    code: 0,
    stdout: /^S1\*=\[greet,other\] capture\.ndjson:L2-L\d+/,
  });
});
