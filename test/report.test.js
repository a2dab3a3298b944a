import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SaxesParser } from 'saxes';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { cli, manifestOf, proxyToMock, recordsOf, scratch } from './support/proxy.js';
import { stage } from './support/turns.js';

const LOG = 'at /home/ada/p.js\r\nAuthorization: Bearer tok-0123456789abcdef\nok 1 - greet\n';

const old = await stage(t, { name: 'before', meta: { ticket_no: 'T-1', model: 'echo' } });
await old.play('R04', 'before', 'S P', { cold: [[]] });
await old.play('R02', 'before', 'S P:greet,other');
await old.play('R07', 'before', 'S P:greet');
await old.proxy.close();

const fixed = await stage(t, { name: 'after' });
const { proxy } = fixed;
await fixed.play('R04', 'after', 'S M S P:greet', { cold: [[]], id: 'cold' });
await fixed.play('R02', 'after', 'S P:greet,other');
const slow = await proxy.client.attempt({ scenario: 'R07', side: 'after', directory: '/r07' });
const client = await proxy.t3('/r07').open();
await client.skills();
await (await proxy.t3('/elsewhere').open()).resolve();
await client.prompt('$greet then echo $HOME', ['greet']);
const failed = await slow.end();
const saved = await proxy.client.file({ attempt: 'cold', name: 'unit-test', content: LOG });
await proxy.client.file({
  attempt: slow.id,
  name: 'ünï t<b>.ndjson',
  content: Buffer.from([0xff, 0]),
});
await proxy.close();
const [before, after] = [old.proxy.capture, proxy.capture];

function copyOf(capture) {
  const copy = scratch();
  cpSync(capture, copy, { recursive: true });
  return copy;
}

t.test('the Markdown leads with what changed, and what did not pass', async (t) => {
  const { code, stdout } = await cli(['report', before, after]);
  t.equal(code, 1);
  t.strictSame(stdout.match(/^## .*/gm).slice(0, 2), ['## What changed', '## What did not pass']);
  t.match(stdout, /^\*\*From before to after, 2 of 3 rows changed\. 1 of 6 cells did not pass\./m);
  t.match(stdout, '\n- R04: P(-) became P(greet); M and S2 were added\n- R07: PASS became FAIL\n');
  t.match(
    stdout,
    /R07, after: FAIL.*where M was expected\n.*Expected: `S1\(has \[greet\].* M S2.*\n.*Came: `S1=/,
  );
  t.match(stdout, /Rows that did not change: 1<\/summary>\n\n.*\n.*\n\| R02/);
  for (const fact of [manifestOf(after).sha256, 'yes: whole', '--meta ticket_no | T-1'])
    t.match(stdout, fact);

  const [read, prompt] = failed.steps;
  const lines = [read, prompt].map((step) => `L${step.requestLine}-L${step.responseLine}`);
  t.match(stdout, `\`after.ndjson:${lines.join(', ')}\``, "a cell cites no other attempt's lines");
  t.match(
    stdout,
    `\nL${prompt.requestLine} request P text="$greet then echo $HOME" skills=[greet]`,
  );
  t.match(stdout, `R04 after: unit-test, from the file ${saved.path} (after.ndjson:L${saved.seq})`);
  t.match(stdout, /still owed\n\n- R04 before: unit-test\n\n/);
});

t.test('a long one fits a comment, keeps its failures, and says what it left out', async (t) => {
  const { proxy } = await proxyToMock(t);
  for (let row = 0; row < 150; row++) {
    const scenario = {
      id: `row-${row}`,
      message: '```<b>\n'.repeat(60),
      expect: { any: row < 149 ? [{ label: 'P' }] : [] },
    };
    const attempt = await proxy.client.attempt({ scenario });
    await proxy.t3().prompt(scenario.message);
    await attempt.end();
  }
  await proxy.close();
  const { stdout } = await cli(['report', proxy.capture]);
  t.ok(stdout.length <= limits.markdownCharacters && stdout.length > limits.markdownCharacters / 2);
  t.match(stdout, 'row-149, any: FAIL');
  t.match(stdout, /Left out, to fit a pull-request comment:\*\* \d+ rows, .*\d+ excerpts/);
  t.notMatch(stdout, '<b>');
});

t.test('a file is scrubbed, kept, hashed, verified and published', async (t) => {
  t.match(
    readFileSync(join(after, saved.path), 'utf8'),
    /^at .*\r\nAuthorization: (Bearer )?\[REDACTED\]\nok 1 - greet\n$/,
  );
  const { seq: line, ...file } = saved;
  t.strictSame(manifestOf(after).files[0], { name: 'unit-test', attempt: 'cold', line, ...file });
  t.match(recordsOf(after)[line - 1], { type: 'note', name: 'unit-test', file });
  t.equal((await cli(['verify', after])).code, 0);
  for (const spoil of [(path) => appendFileSync(path, 'x'), rmSync]) {
    const copy = copyOf(after);
    spoil(join(copy, saved.path));
    t.match(await cli(['verify', copy]), { code: 1, stderr: `altered at line ${line}` });
  }
  const out = scratch();
  await cli(['publish', after, '--out', out, '--attempt', 'cold']);
  t.strictSame(readdirSync(join(out, 'files')), [saved.path.slice('files/'.length)]);
  t.match(readFileSync(join(out, saved.path), 'utf8'), /^at ~\/p.js\r\n.*\nok 1 - greet\n$/);
  t.equal((await cli(['report', out, '--strict'])).code, 0);
});

t.test('a file that could leave the folder, is empty or is too large is refused', async (t) => {
  const { proxy } = await proxyToMock(t);
  const post = (name, content = 'x') => proxy.client.file({ name, content });
  for (const name of ['../x', '/tmp/x', 'a\\b', '..', 'a\0b', 'x'.repeat(101)])
    await t.rejects(post(name), { status: 400 });
  await t.rejects(post('empty', ''), { status: 400, message: /empty/ });
  await t.rejects(proxy.client.file({ name: 'x', attempt: 'nope', content: 'x' }), { status: 400 });
  const large = await proxy
    .api('POST', '/files?name=x', 'x'.repeat(limits.fileBytes + 1))
    .catch((error) => error);
  t.match(large.json?.message ?? large.cause.code, /limit of 8 MiB|EPIPE|ECONNRESET/);
  t.notOk(existsSync(join(proxy.capture, 'files')));
  t.not((await post('manifest.json')).path, (await post('manifest.json')).path);
});

t.test('--strict and JUnit pass only whole captures whose cells all pass', async (t) => {
  const cut = copyOf(before);
  rmSync(join(cut, 'manifest.json'));
  const open = await stage(t);
  await open.play('R04', 'after', 'S P:greet');
  await open.proxy.close();
  for (const [capture, loose, strict, junit] of [
    [before, 0, 0, 'tests="3" failures="0" errors="0"'],
    [cut, 0, 1, 'tests="4" failures="0" errors="1"'],
    [open.proxy.capture, 0, 1, 'tests="1" failures="0" errors="1"'],
    [after, 1, 1, 'tests="3" failures="1" errors="0"'],
  ]) {
    t.match(await cli(['report', capture, '--format', 'junit']), {
      code: loose,
      stdout: `<testsuites name="faultline" ${junit}`,
    });
    t.equal((await cli(['report', capture, '--strict'])).code, strict);
  }
});

/** Throws unless the text is well-formed XML. Returns every element, each with its parent. */
function xmlElements(xml) {
  const parser = new SaxesParser();
  const elements = [];
  let parent;
  parser.on('opentag', ({ name, attributes }) => {
    parent = { name, attributes, parent, text: '' };
    elements.push(parent);
  });
  parser.on('text', (text) => parent && (parent.text += text));
  parser.on('closetag', () => (parent = parent.parent));
  parser.write(xml).close();
  return elements;
}

t.test('JUnit has the structure that Jenkins and test-reporter require', async (t) => {
  // Jenkins refuses any attribute that it does not list. test-reporter needs each `time`.
  const counts = ['name', 'tests', 'failures', 'errors', 'time'];
  const problem = {
    parent: 'testcase',
    required: [],
    optional: ['type', 'message'],
    hasText: true,
  };
  const structure = {
    testsuites: { required: counts },
    testsuite: { parent: 'testsuites', required: counts, optional: ['skipped'] },
    testcase: { parent: 'testsuite', required: ['name', 'classname', 'time'] },
    failure: problem,
    error: problem,
    skipped: problem,
    'system-out': { parent: 'testcase', required: [] },
  };
  const odd = await stage(t, { name: 'odd' });
  const awkward = { label: 'P', facts: { text: '<a>&"]]>\u0001\uffff' } };
  await odd.play({ id: 'awkward', expect: { any: [awkward] } }, 'any', 'P', { text: 'hello' });
  await odd.play({ id: 'skipped', expect: { any: 'N/A' } }, 'any', '');
  await odd.proxy.client.attempt({ scenario: 'R01', side: 'after', directory: '/never-ended' });
  const { stdout } = await cli(['report', before, after, odd.proxy.capture, '--format', 'junit']);

  const elements = xmlElements(stdout);
  t.strictSame(new Set(elements.map(({ name }) => name)), new Set(Object.keys(structure)));
  for (const { name, attributes, parent, text } of elements) {
    const { required, optional = [], hasText, parent: parentName } = structure[name];
    const given = Object.keys(attributes).filter((key) => !optional.includes(key));
    t.strictSame([parent?.name, given.toSorted()], [parentName, required.toSorted()], name);
    if (attributes.time) t.match(attributes.time, /^\d+\.\d{3}$/);
    if (hasText) t.not(text.trim(), '');
  }
  const failure = elements.find(
    ({ name, parent }) => name === 'failure' && parent.attributes.name === 'R07',
  );
  t.match(failure.text, /where M was expected\nExpected: S1.*\nCame: S1.*\nAt: after\.ndjson:L\d+/);
  const [start, end] = recordsOf(after).filter(
    ({ type, attempt }) => attempt === slow.id && type.startsWith('attempt.'),
  );
  t.equal(Number(failure.parent.attributes.time), Math.round(end.t - start.t) / 1000);
});
