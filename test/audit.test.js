import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { har as validateHar } from 'har-validator';
import t from 'tap';
import { verifyCapture } from '../dist/reports/verify.js';
import { profiles } from '../dist/integrations/profiles.js';
import { send } from './support/clients.js';
import { captureFile, cli, manifestOf, recordsOf, scratch } from './support/proxy.js';
import { stage } from './support/turns.js';

const HOSTILE = '<script>alert(1)</script> | `x` [a](b)\n# no';

const { proxy, upstream, play } = await stage(t, {
  name: 'before',
  bodies: 'full',
  meta: { model: 'm', note: '/Users/ada/x' },
});
upstream.skills = ['greet', 'other', 'private-skill'];
await play('R09', 'before', 'S P:greet', { id: 'old' });
const before = proxy.capture;
await proxy.client.nextRun('after', { t3Commit: 'abc123' });
await proxy.close();

const second = await stage(t, {
  name: 'after',
  bodies: 'full',
  meta: { t3Commit: 'abc123', note: '/Users/ada/x' },
});
second.upstream.skills = upstream.skills;
await send(second.proxy.proxy, '/api/info');
await send(second.proxy.proxy, '/unrelated/diary?a[]=%zz');
const summaries = [
  await second.play('R04', 'after', 'S P:greet', { id: 'warm' }),
  await second.play('R04', 'after', 'S M S P:greet', { id: 'cold', cold: [[]] }),
  await second.play('R04-builtins', 'after', 'S M S P:greet', {
    id: 'builtins',
    cold: [['private-skill']],
  }),
  await second.play('R09', 'after', 'S M S P:greet', { id: 'new' }),
  await second.play('R13', 'after', 'S M S P:greet client-log', { id: 'logged' }),
  await second.play('R16', 'after', 'C command', { id: 'command' }),
  await second.play('R18', 'after', 'steer', {
    id: 'steer',
    before: ({ emit }) => emit('session.execution.started'),
  }),
  await second.play('R03', 'after', 'M S P:greet', {
    id: 'seen',
    before: ({ client }) => client.models(),
  }),
  await second.play({ id: 'own', message: HOSTILE, expect: { after: [] } }, 'after', '', {
    id: 'early',
    directory: '/late',
  }),
];
await second.proxy.t3('/late').prompt('too late');
await second.proxy.close();
const after = second.proxy.capture;

const reportOf = async (...captures) =>
  JSON.parse((await cli(['report', ...captures, '--format', 'json'])).stdout);

function edited(edit, original = after) {
  const copy = scratch();
  cpSync(original, copy, { recursive: true });
  const file = captureFile(copy);
  writeFileSync(file, edit(readFileSync(file, 'utf8'), copy));
  return copy;
}

t.test('the Markdown report sets the sides beside each other', async (t) => {
  const { code, stdout } = await cli(['report', before, captureFile(after)]);
  const row = (name) => stdout.split('\n').find((line) => line.startsWith(`| ${name}`));
  t.equal(code, 0);
  t.match(
    row('R09'),
    /PASS.*native OpenCode; unused: fail-s2.*before\.ndjson:L.*\|.*PASS.*S2\*:error.*HARNESS \/ injected \(fail-s2\).*M took/,
  );
  t.match(row('R09'), `after.ndjson:L${summaries[3].steps[0].requestLine}-`);
  t.match(row('R04<'), /never run.*PASS\*\*, of 2 attempts/);
  t.match(row('`warm`'), 'INSUFFICIENT', 'a retry hides nothing');
  t.match(stdout, 'before.ndjson is missing: T3 commit, OpenCode version');
  t.match(
    stdout,
    /still owed\n\n- R04 after: unit-test\n- R13 after: client-log\n\n/,
    'a bare note supplies nothing',
  );
  t.match(stdout, /Never run\n\n- R01 \(before, after\)/);
  t.match(stdout, /early: a late prompt/);
  t.notMatch(stdout, /<script>|\n# no/);
  t.equal(
    row('own').split(/(?<!\\)\|/).length,
    row('R09').split(/(?<!\\)\|/).length,
    'a message adds no cell',
  );
});

t.test('a report tells captures of one name apart, and never overwrites one', async (t) => {
  const { attempts } = await reportOf(
    after,
    edited((text) => text),
    after,
  );
  t.equal(new Set(attempts.map(({ cite }) => cite)).size, 2 * summaries.length);
  t.match(await cli(['report', after, '--out', captureFile(after)]), {
    code: 2,
    stderr: /part of the capture/,
  });
  const out = join(scratch(), 'r.md');
  t.hasStrict(await cli(['report', after, '--out', out]), { code: 0, stdout: '' });
  t.match(readFileSync(out, 'utf8'), /^# faultline report/);
});

t.test('a capture reads the same as people save it, or the error says why not', async (t) => {
  const clean = await reportOf(after);
  const readable = [(text) => `\ufeff${text}`, (text) => text.replaceAll('\n', '\r\n')];
  for (const edit of readable) t.same(await reportOf(edited(edit)), clean);
  t.same((await reportOf(edited((text) => `${text}\n`))).attempts, clean.attempts);
  t.match(await cli(['verify', edited(readable[1])]), { code: 1, stderr: /CRLF.*otherwise whole/ });
  const unreadable = [
    [(text) => Buffer.from(`\ufeff${text}`, 'utf16le'), /UTF-16/],
    [(text) => text.replaceAll('\n', '\r'), /CR alone/],
    [(text) => text.replace('"format":1', '"format":2'), /:1: format 2 needs a later/],
    [(text) => text.replace('"exchange":1', '"exchange":"1"'), /:2: exchange: /],
    [(text) => text.replace(/\n.*/, ''), /:2: seq is 3/],
    [() => '', /empty/],
  ];
  for (const [edit, stderr] of unreadable)
    t.match(await cli(['report', edited(edit)]), { code: 1, stderr });
});

t.test('readers pass over unknown fields and types, and a report notices the edit', async (t) => {
  const future = edited((text) =>
    text
      .replaceAll('"type":"request"', '"later":1,"type":"request"')
      .replace('"response.start"', '"later"'),
  );
  const { attempts, captures } = await reportOf(future);
  t.match(attempts, summaries);
  t.match(captures[0].warnings, [/altered/]);
});

t.test('a capture cut short is reported, as cut short', async (t) => {
  const cut = edited((text, copy) => {
    writeFileSync(
      join(copy, 'manifest.json'),
      JSON.stringify({ ...manifestOf(copy), complete: false }),
    );
    return text.slice(0, text.indexOf('"label":"S2","method"'));
  });
  const { attempts, captures } = await reportOf(cut);
  t.same(
    attempts.map(({ verdict }) => verdict.result),
    ['INSUFFICIENT', 'PENDING'],
  );
  t.match(captures[0].warnings, [/cut short/]);
  t.match(await cli(['verify', cut]), {
    code: 1,
    stderr: /incomplete.*cut in mid-write.*no run\.end.*1 request/,
  });
});

t.test('verify names the first bad line', async (t) => {
  const records = recordsOf(after);
  const injected = records.find(({ type, injected }) => type === 'response' && injected);
  const native = records.find(({ type }) => type === 'response');
  const request = records.find(
    ({ type, exchange }) => type === 'request' && exchange === native.exchange,
  );
  const replacing = (record, change) => (text) =>
    text
      .split('\n')
      .with(record.seq - 1, JSON.stringify({ ...record, ...change }))
      .join('\n');
  const tamperings = [
    [replacing(injected, { injected: false }), injected.seq, /origin/],
    [
      replacing(injected, { injected: false, origin: 'native OpenCode' }),
      injected.seq,
      /not tagged/,
    ],
    [
      replacing(native, { injected: true, origin: 'HARNESS / injected', rule: 'x' }),
      native.seq,
      /no fault line/,
    ],
    [replacing(native, { type: 'note', name: 'n' }), request.seq, /no response/],
    [replacing(injected, { exchange: native.exchange }), injected.seq, /no open request/],
    [replacing(injected, { label: 'S1' }), injected.seq, /label/],
    [replacing(native, { type: 'withheld' }), native.seq, /not published/],
    [(text) => text.split('\n').toSpliced(4, 1).join('\n'), 5, /seq is 6/],
    [(text) => text.replace(/.*\n$/, ''), records.length, /whole lines/],
  ];
  for (const [edit, line, problem] of tamperings) {
    const { code, stderr } = await cli(['verify', edited(edit)]);
    t.equal(code, 1);
    t.match(stderr, `after.ndjson:${line}: altered`);
    t.match(stderr, problem);
  }
  const unsealed = edited((text, copy) => (rmSync(join(copy, 'manifest.json')), text));
  t.match((await reportOf(unsealed)).captures[0].warnings, [/unchecked/]);
  t.match(await cli(['verify', unsealed]), { code: 1, stderr: /manifest\.json is missing/ });
});

t.test('one changed byte, in the capture or in its manifest, fails verify', async (t) => {
  const copy = edited((text) => text, before);
  const stateOf = () =>
    verifyCapture(profiles.openCapture(copy)).then(
      ({ state }) => state,
      () => 'unreadable',
    );
  t.equal(await stateOf(), 'whole');
  for (const [file, step] of [
    [captureFile(copy), 37],
    [join(copy, 'manifest.json'), 1],
  ]) {
    const bytes = readFileSync(file);
    const unnoticed = [];
    for (let at = 0; at < bytes.length; at += step) {
      writeFileSync(file, bytes.with(at, bytes[at] ^ 1));
      if ((await stateOf()) === 'whole') unnoticed.push(at);
    }
    writeFileSync(file, bytes);
    t.same(unnoticed, []);
  }
});

t.test('a published copy keeps lines and verdicts, and hides the rest', async (t) => {
  const out = join(scratch(), 'new', 'copy');
  t.equal((await cli(['publish', after, '--out', out])).code, 0);
  t.equal((await cli(['verify', out])).code, 0);
  const gist = ({ id, cite, verdict, sequence, owed, latePrompts }) => ({
    id,
    cite,
    result: verdict.result,
    sequence,
    owed,
    latePrompts,
  });
  t.same((await reportOf(out)).attempts.map(gist), (await reportOf(after)).attempts.map(gist));
  const records = recordsOf(out);
  t.same(
    recordsOf(out, 'attempt.end').map(({ summary }) => summary.verdict.result),
    summaries.map(({ verdict }) => verdict.result),
  );
  t.equal(records.length, recordsOf(after).length);
  t.strictSame(records[1], { seq: 2, type: 'withheld' });
  t.notMatch(
    JSON.stringify([records, manifestOf(out)]),
    /private-|[F/]ada|diary|too late|"body"|"headers"/,
  );
  t.match(
    records.find(({ type, attempt }) => type === 'attempt.end' && attempt === 'builtins').summary
      .notation,
    /^S1=\[masked~1\] M S2=\[greet,other,masked~1\]/,
  );
  t.match(await cli(['publish', after, '--out', out]), {
    code: 2,
    stderr: /not an empty directory/,
  });
});

t.test('a withheld attempt keeps its ID, scenario and verdict, and nothing else', async (t) => {
  const out = scratch();
  await cli(['publish', after, '--out', out, '--attempt', 'cold', '--attempt', 'steer']);
  t.equal((await cli(['verify', out])).code, 0);
  t.match(
    (await reportOf(out)).attempts,
    summaries.map(({ id, scenario, cite, verdict }) => ({
      id,
      scenario,
      cite,
      verdict: { result: verdict.result },
    })),
  );
  t.same(
    recordsOf(out)
      .filter(({ attempt }) => attempt === 'new')
      .map(({ type }) => type),
    ['attempt.start', 'attempt.end'],
  );
  t.notMatch(JSON.stringify(recordsOf(out)), /<script|fail-s2/);
  t.match(await cli(['publish', after, '--out', scratch(), '--attempt', 'colt']), {
    code: 2,
    stderr: /"cold"/,
  });
});

t.test('an altered capture is not published', async (t) => {
  const altered = edited((text) => text.replace('again please', 'again pleas3'));
  t.match(await cli(['publish', altered, '--out', scratch()]), {
    code: 1,
    stderr: /not published.*SHA-256/,
  });
});

t.test('the HAR export validates, and keeps labels and tags', async (t) => {
  const published = scratch();
  await cli(['publish', after, '--out', published]);
  for (const capture of [after, published]) {
    const har = JSON.parse((await cli(['export', capture, '--format', 'har'])).stdout);
    await t.resolves(validateHar(har));
    t.equal(har.log.entries.length, recordsOf(capture, 'request').length);
    const failed = har.log.entries.find(
      ({ pageref, _label }) => pageref === 'new' && _label === 'S2',
    );
    t.match(failed, {
      response: { status: 503 },
      _injected: true,
      _origin: 'HARNESS / injected',
      _rule: 'fail-s2',
    });
    t.equal(
      failed.response.content.text?.includes('ServiceUnavailableError'),
      capture === after || undefined,
    );
  }
});
