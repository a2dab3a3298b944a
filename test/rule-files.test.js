import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { openCode } from '../dist/integrations/opencode/profile/index.js';
import { loadRuleFiles } from '../dist/rules/files.js';
import { cli, root, scratch } from './support/proxy.js';

const clean =
  'rules:\n  - id: own\n    description: café\n    match: { label: S2 }\n    action: fail\n    status: 500\n';
const load = (content, name = 'r.yaml') => loadRuleFiles(openCode, [scratch({ [name]: content })]);

t.test('the shipped rules are valid, and naming them again is no duplicate', async (t) => {
  t.match(await cli(['check', join(root, 'rules')]), { code: 0, stderr: /^ok/ });
  const { rules, scenarios } = loadRuleFiles(openCode, []);
  for (const kind of ['fail', 'reset', 'hold', 'gate', 'empty']) {
    for (const read of ['s1', 'm', 's2'])
      t.equal(rules.get(`${kind}-${read}`).value.match.label, read.toUpperCase());
  }
  t.equal(scenarios.size, 52);
});

t.test('check exits 2 with the file, the line and the nearest word', async (t) => {
  const folder = scratch({ 'r.yaml': clean.replace('fail', 'fial') });
  t.match(await cli(['check', folder]), {
    code: 2,
    stderr:
      /^faultline: .*r\.yaml:5:5: rules\[0\]\.action: unknown action "fial"; did you mean "fail"\?\n$/,
  });
});

t.test('a mistake is refused with its place and its cause', async (t) => {
  const scenario = (text) => `scenarios:\n  - id: s\n    ${text}\n`;
  const mistakes = [
    [clean.replace('status', 'staus'), /:6:5: .*"staus"; did you mean "status"/],
    [clean.replace('action', 'Action'), /:2:5: .*"Action"; did you mean "action"/],
    [clean.replace('label', 'lable'), /:4:\d+: .*did you mean "label"/],
    [clean.replace('S2', 'M:postturn'), /:4:\d+: .*did you mean "M:post-turn"/],
    [clean.replace('rules', 'rule'), /:1:1: .*did you mean "rules"/],
    [clean.replace('500', '"500"'), /:6:5: .*remove the quotes/],
    [clean.replace('500', '99'), /:6:5: .*status.*200/],
    [clean.replace('own', '7'), /:2:5: .*put it in quotes/],
    [scenario('expect: {any: [{label: P, notBefore: 1s}]}'), /notBefore: needs a step before/],
    [clean.replace('label: S2', 'text: [DONE]'), /match.text: expected text; put it in quotes/],
    [clean + clean.slice(7), /:7:5: duplicate rule ID "own", first at .*:2:5/],
    [`${clean}    status: 501\n`, /:7:5: .*unique/],
    [clean.replace('    action', '\taction'), /:5:\d+: .*tab/],
    [clean.replace('S2 }', 'S2'), /:[45]:\d+: not valid YAML/],
    [`${clean}---\n${clean}`, /:7:1: .*second YAML document/],
    [`${clean}    headers: { a: "x\\ny" }\n`, /:7:\d+: .*one line/],
    [Buffer.from(clean, 'latin1'), /:3: not UTF-8/],
    [`\`\`\`yaml\n${clean}\`\`\`\n`, /:1:1: .*code fence/],
    [clean.replace('id: ', 'id:\u00a0'), /:2:\d+: .*non-breaking space/],
    ['- id: own\n', /:1:1: expected a mapping, got a list/],
    ['rules: [{ id: a, action: drop }]', /needs match\.message/],
    ['rules: [{ id: a, action: fail, match: { message: {} } }]', /whole requests/],
    ['rules: [{ id: a, action: empty-list, stage: request }]', /its stage is response/],
    ['rules: [{ id: a, action: delay, duration: 5 days }]', /duration.*250ms/],
    ['rules: [{ id: a, action: inject, match: { message: {} } }]', /data: is required/],
    [
      scenario('rules: [fail-s3]\n    expect: { a: [] }'),
      /:3:\d+: unknown rule "fail-s3"; did you mean/,
    ],
    [scenario('expect: { a: [{ label: S1, hass: [x] }] }'), /:3:\d+: .*did you mean "has"/],
    [scenario('expect: { a: [{ label: S1, result: eror }] }'), /did you mean "error"/],
  ];
  for (const [content, message] of mistakes)
    t.throws(() => load(content), { code: 'invalid', message }, message.source);
});

t.test('a file reads the same however it was saved', async (t) => {
  const expected = load(clean).rules.get('own').value;
  const utf16 = Buffer.from(`\ufeff${clean}`, 'utf16le');
  const savings = [
    [`\ufeff${clean}`],
    [clean.replaceAll('\n', '\r\n')],
    [clean.replaceAll('\n', '\r')],
    [utf16],
    [utf16.subarray(2)],
    [Buffer.from(utf16).swap16()],
    [clean.trimEnd(), 'R.YML'],
    [JSON.stringify({ rules: [expected] }, null, '\t'), 'r.json'],
  ];
  for (const saving of savings) t.strictSame(load(...saving).rules.get('own').value, expected);
});

t.test('a folder that links to itself is read once', async (t) => {
  const folder = scratch({ 'r.yaml': clean, 'notes.txt': 'not rules' });
  symlinkSync(folder, join(folder, 'loop'));
  t.equal(
    loadRuleFiles(openCode, [folder]).files.filter((file) => file.startsWith(folder)).length,
    1,
  );
});

t.test('past a limit, a file is refused with the limit named, under a small heap', async (t) => {
  const laughs = Array.from(
    { length: 12 },
    (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`,
  );
  const files = [
    ['#'.repeat(limits.ruleFileBytes + 1), /limit of 1 MiB/],
    [`a0: &a0 [x]\n${laughs.join('\n')}`, /limit of/],
    ['rules: &loop [*loop]', /limit of 200/],
    ['['.repeat(500_000), /limit of 200/],
    [`rules:\n${'- '.repeat(200_000)}x`, /limit of 200/],
    [Array.from({ length: 90_000 }, (_, n) => `k${n}: 1`).join('\n'), /unknown field "k0"/],
    [
      `rules: [{ id: a, action: reset, match: { path: "/${'*a'.repeat(300)}" } }]`,
      /limited to 512/,
    ],
  ];
  for (const [content, stderr] of files) {
    const caps = { env: { NODE_OPTIONS: '--max-old-space-size=400' }, timeout: 30_000 };
    t.match(await cli(['check', scratch({ 'r.yaml': content })], caps), { code: 2, stderr });
  }
});
