import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import validate from 'har-validator';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { send } from './support/clients.js';
import {
  captureFile,
  cli,
  manifestOf,
  proxyTo,
  proxyToMock,
  recordsOf,
  scratch,
} from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

t.setTimeout(180_000);
const { proxy } = await proxyToMock(t);
const client = await proxy.t3().open();
const own = { id: 'own', expect: { after: [{ label: 'P', facts: { text: 'right' } }] } };
for (const [id, scenario, text] of [
  ['good', own, 'right'],
  ['bad', own, 'wrong'],
  ['inline', { id: 'R09', expect: { after: [{ label: 'P' }] } }, 'hi'],
  ['shipped', 'R09', 'hi'],
]) {
  const attempt = await proxy.client.attempt({ id, scenario, side: 'after' });
  await client.prompt(text);
  await attempt.end();
}
await proxy.close();

function edited(edit, { reseal } = {}) {
  const copy = scratch();
  cpSync(proxy.capture, copy, { recursive: true });
  const text = edit(readFileSync(captureFile(copy), 'utf8'));
  writeFileSync(captureFile(copy), text);
  const sha256 = createHash('sha256').update(text).digest('hex');
  if (reseal)
    writeFileSync(join(copy, 'manifest.json'), JSON.stringify({ ...manifestOf(copy), sha256 }));
  return copy;
}

async function reportOf(capture) {
  const { code, stdout } = await cli(['report', capture, '--format', 'json']);
  return { code, ...JSON.parse(stdout) };
}

t.test('a report says which scenario differs from the loaded one of its ID', async (t) => {
  const { differences } = await reportOf(proxy.capture);
  const { seq } = proxy.records('attempt.start').find(({ attempt }) => attempt === 'inline');
  t.strictSame(
    differences.map(({ scenario, cite }) => [scenario, cite.split(':')[1]]),
    [['R09', `L${seq}`]],
  );
  t.match((await cli(['report', proxy.capture])).stdout, /R09 differs from the loaded.*expect/);
});

t.test('an altered capture says so in every headline, and exits 1', async (t) => {
  const forged = edited((text) => text.replaceAll('"wrong"', '"right"').replace(/"R09"/g, '"x"'));
  const [md, html, har, json] = await Promise.all([
    cli(['report', forged]),
    cli(['report', forged, '--format', 'html']),
    cli(['export', forged, '--format', 'har']),
    reportOf(forged),
  ]);
  t.strictSame([md.code, html.code, har.code, json.code], [1, 1, 1, 1]);
  t.match(md.stdout, /^# faultline report\n\nALTERED/);
  t.match(html.stdout, />ALTERED/);
  t.match(json.headline, /^ALTERED/);
  t.match(har.stderr, /altered/);
  t.match(JSON.parse(har.stdout).log.comment, /altered/);

  const resealed = edited((text) => text.replace('"injected":false', '"injected":true'), {
    reseal: true,
  });
  t.match((await reportOf(resealed)).headline, /^ALTERED/, 'though its hash fits');
});

t.test('a BOM and CRLF alter nothing', async (t) => {
  const saved = edited((text) => `\ufeff${text.replaceAll('\n', '\r\n')}`);
  t.match((await reportOf(saved)).headline, /^Attempts by verdict/);
  t.hasStrict(await cli(['export', saved, '--format', 'har']), { code: 0, stderr: '' });
});

t.test("a withheld attempt's verdict counts for nothing", async (t) => {
  const out = scratch();
  await cli(['publish', proxy.capture, '--out', out, '--attempt', 'good']);
  const { code, headline, scenarios, neverRun } = await reportOf(out);
  t.strictSame([code, headline], [0, 'Attempts by verdict: 1 PASS, 3 withheld.']);
  t.strictSame(
    scenarios.map(({ scenario, sides }) => [scenario, sides.after.result]),
    [['own', 'PASS']],
  );
  t.strictSame(neverRun.find(({ scenario }) => scenario === 'R09').sides, ['before']);
  t.match((await cli(['report', out])).stdout, /`bad` \| own after \| withheld .*claims FAIL/);
});

t.test('unknown fields, labels, origins and facts are read whole', async (t) => {
  const later = (line) => {
    const record = { ...JSON.parse(line), later: 1 };
    if (record.scenario) record.scenario.later = { a: 1 };
    if (record.exchange && record.attempt === 'bad') {
      Object.assign(record, { label: 'later', facts: { later: [1] } });
      if (record.origin) record.origin = 'native later';
    }
    return JSON.stringify(record);
  };
  const future = edited((text) => text.replace(/.+/g, later), { reseal: true });
  const out = scratch();
  t.equal((await cli(['publish', future, '--out', out])).code, 0);
  const copied = recordsOf(out);
  t.strictSame(copied.find(({ scenario }) => scenario).scenario, {
    ...own,
    ...proxy.records('attempt.start')[0].scenario,
    later: { a: 1 },
  });
  t.hasStrict(
    copied.find(({ type, attempt }) => type === 'response' && attempt === 'bad'),
    { later: 1, label: 'later', origin: 'native later', facts: { later: [1] } },
  );
  const [verified, har, { attempts }] = await Promise.all([
    cli(['verify', out]),
    cli(['export', future, '--format', 'har']),
    reportOf(future),
  ]);
  t.strictSame([verified.code, har.code], [0, 0]);
  t.hasStrict(
    JSON.parse(har.stdout).log.entries.find(({ pageref }) => pageref === 'bad'),
    { _label: 'later', _origin: 'native later', _facts: { later: [1] } },
  );
  t.hasStrict(attempts[1].steps[0], { label: 'later', facts: { later: [1] } });
});

t.test('an unknown field or label in a step of a recorded scenario is read whole', async (t) => {
  for (const step of [{ label: 'P', later: 1 }, { label: 'later' }]) {
    const rewrite = (line) => {
      const record = JSON.parse(line);
      if (record.scenario && record.attempt === 'good') record.scenario.expect.after = [step];
      return JSON.stringify(record);
    };
    const future = edited((text) => text.replace(/.+/g, rewrite), { reseal: true });
    const out = scratch();
    const published = await cli(['publish', future, '--out', out]);
    if (t.equal(published.code, 0, `${JSON.stringify(step)} ${published.stderr}`))
      t.strictSame(recordsOf(out, 'attempt.start')[0].scenario.expect.after, [step]);
  }
});

t.test('what a later release expects, and this one cannot check, does not pass', async (t) => {
  const rejudged = async (change) => {
    const rewrite = (line) => {
      const record = JSON.parse(line);
      if (record.attempt === 'good') change(record);
      return JSON.stringify(record);
    };
    const future = edited((text) => text.replace(/.+/g, rewrite), { reseal: true });
    return (await reportOf(future)).attempts[0].verdict;
  };
  const steps = [{ label: 'P' }];
  for (const after of [
    [{ label: 'P', later: 1 }],
    { steps, later: 1 },
    { steps, events: [{ event: 'e', count: 0, later: 1 }] },
    { steps, notes: [{ name: 'n', later: 1 }] },
    { atMost: [{ requests: 9, later: 1 }] },
    { atMost: [{ requests: 9, match: { later: 1 } }] },
  ]) {
    const verdict = await rejudged(({ scenario }) => scenario && (scenario.expect = { after }));
    t.match(verdict, { result: 'INSUFFICIENT', reasons: [/cannot check: later$/] });
  }
  for (const [recorded, result] of [
    ['PASS', 'PASS'],
    ['FAIL', 'INSUFFICIENT'],
  ]) {
    const verdict = await rejudged(({ scenario, summary }) => {
      if (scenario) scenario.later = 1;
      if (summary) summary.verdict.result = recorded;
    });
    t.equal(verdict.result, result, `a field of the scenario, and a recorded ${recorded}`);
  }
});

t.test("a HAR has what Chrome's import reads, at the upstream's own URLs", async (t) => {
  const events = 'event: a\nid: 1\ndata: one\ndata: two\n\ndata: {"type":"b"}\n\n';
  const upstream = await httpUpstream(t, (_request, response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`${events}event: lost\ndata: x\n\n`),
  );
  new WebSocketServer({ server: upstream.server ?? upstream }).on('connection', (socket) =>
    socket.send('hi'),
  );
  const prefixed = await proxyTo(t, { url: `${upstream.url}/base/` }, { bodies: 'full' });
  await prefixed.arm({ match: { event: 'lost' }, action: 'drop' });
  await send(prefixed.proxy, '/feed?a=1');
  const socket = new WebSocket(`${prefixed.proxy}/ws`).on('error', () => {});
  await once(socket, 'message');
  await prefixed.close();
  const har = JSON.parse((await cli(['export', prefixed.capture, '--format', 'har'])).stdout);
  await t.resolves(validate.har(har));
  t.strictSame(
    har.log.entries.map(({ request, response, _resourceType }) => [
      request.url,
      response.content.text,
      _resourceType,
    ]),
    [
      [`${upstream.url}/base/feed?a=1`, events, undefined],
      [`${upstream.url}/base/ws`, undefined, 'websocket'],
    ],
  );
});

t.test("a HAR's JSON is spelt as it was sent", async (t) => {
  const sent = ['{"n": 1.10, "e": 1E3}', '{"id":9007199254740993,"token":"[REDACTED]"}'];
  const upstream = await httpUpstream(t, ({ url }, response) =>
    response
      .setHeader('content-type', 'application/json')
      .end(sent[url[1]].replace('[REDACTED]', 'zq1z')),
  );
  const proxy = await proxyTo(t, upstream, { bodies: 'full' });
  for (const at of sent.keys()) await send(proxy.proxy, `/${at}`);
  await proxy.close();
  const har = JSON.parse((await cli(['export', proxy.capture, '--format', 'har'])).stdout);
  t.strictSame(
    har.log.entries.map(({ response }) => response.content.text),
    sent,
  );
});

t.test('taking the hash away does not turn an edited FAIL into a PASS', async (t) => {
  const forge = (text) => text.replaceAll('"wrong"', '"right"');
  const [unsealed, bare] = [edited(forge), edited(forge)];
  const manifest = { ...manifestOf(unsealed), complete: false };
  writeFileSync(join(unsealed, 'manifest.json'), JSON.stringify(manifest));
  t.match(await reportOf(unsealed), { code: 1, headline: /^ALTERED/ });
  rmSync(join(bare, 'manifest.json'));
  const { verdict } = (await reportOf(bare)).attempts.find(({ id }) => id === 'bad');
  t.match(verdict, { result: 'INSUFFICIENT', reasons: [/says FAIL, and no hash/] });
});
