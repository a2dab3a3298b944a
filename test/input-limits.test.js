// The limits on control input hold on every way in: a file, a pipe, and a JSON or YAML body.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { stringify } from 'yaml';
import { limits } from '../dist/model/limits.js';
import { limitPassedInText } from '../dist/rules/document-limits.js';
import { main, proxyTo, run, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const manyRules = (count) =>
  Array.from({ length: count }, (_, at) => ({ id: `r${at}`, action: 'reset' }));
const ruleWith = (body) => `{"id": "r", "action": "fail", "match": {"body": ${body}}}`;

t.test('a rule past a limit is refused as JSON, as YAML and in a file', async (t) => {
  const folder = scratch();
  const proxy = await proxyTo(t, await httpUpstream(t), { rules: [folder] });
  for (const [rule, expected] of [
    [ruleWith(`[${'1,'.repeat(limits.documentValues)}1]`), /limit of 200000 values/],
    [ruleWith('['.repeat(limits.jsonDepth) + ']'.repeat(limits.jsonDepth)), /limit of 200 levels/],
    [ruleWith(`[&a 1${', *a'.repeat(limits.yamlAliases + 1)}]`), /aliases exceed the limit/],
    [ruleWith(`"${'x'.repeat(limits.ruleFileBytes)}"`), /limit of 1 MiB/],
    [`{"id": "r", "action": "fail", "match": {"path": "${'/'.repeat(513)}"}}`, /limited to 512/],
  ]) {
    t.match((await proxy.api('POST', '/rules', rule)).json.message, expected);
    t.match((await proxy.api('POST', '/rules', `# YAML\n${rule}`)).json.message, expected);
    writeFileSync(join(folder, 'r.yaml'), `rules: [${rule}]`);
    t.match((await proxy.api('POST', '/rules/reload')).json.message, expected);
  }
  const atLimit = ruleWith(`[&a 1${', *a'.repeat(limits.yamlAliases)}]`);
  t.equal((await proxy.api('POST', '/rules', atLimit)).status, 201);
  const brackets = `# YAML\n{name: n, data: "${'['.repeat(1000)}"}`;
  t.ok(
    (await proxy.api('POST', '/notes', brackets)).status < 300,
    'brackets in a text are no depth',
  );
});

t.test('the number of rules is limited in files and in an attempt', async (t) => {
  const folder = scratch();
  const proxy = await proxyTo(t, await httpUpstream(t), { rules: [folder] });
  const tooMany = /limit of 10000 rules/;
  const rules = manyRules(limits.definedRules + 1);
  t.match((await proxy.api('POST', '/attempts', { rules })).json.message, tooMany);
  writeFileSync(join(folder, 'r.json'), JSON.stringify({ rules: rules.slice(1) }));
  t.match((await proxy.api('POST', '/rules/reload')).json.message, tooMany, 'shipped ones count');
});

t.test('a rule file that has no size is read only up to the limit', async (t) => {
  t.match(await run(process.execPath, [main, 'check', '/dev/zero']), {
    code: 2,
    stderr: /limit of 1 MiB/,
  });
});

t.test(
  'too many values are found before the YAML is parsed, however they are written',
  async (t) => {
    const half = limits.documentValues / 2;
    for (const text of [
      '-\n'.repeat(2 * half),
      `[${'[[]],'.repeat(half)}]`,
      `[${'a: 1,'.repeat(half)}]`,
      `[${'{a},'.repeat(half)}]`,
    ])
      t.match(limitPassedInText(text), { cause: /values/ });
    t.equal(limitPassedInText(`[${'{a: 1},'.repeat(half - 1)}1]`), undefined, 'exactly the limit');
  },
);

t.test('no text inside a scalar counts toward a limit', async (t) => {
  const piece = fc.constantFrom('[', '{', '- ', '*a ', ': ', ',', '\n', '"', "'", '#', 'x');
  const style = fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE', 'BLOCK_LITERAL');
  const passes = (pieces, defaultStringType) =>
    !limitPassedInText(stringify({ a: [pieces.join('').repeat(1001)] }, { defaultStringType }));
  const property = fc.property(fc.array(piece, { maxLength: 4 }), style, passes);
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 100 }));
});
