import assert from 'node:assert/strict';
import zlib from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { mayStartDocument } from '../dist/wire/json-text.js';
import { collect, openStream, send } from './support/clients.js';
import { proxyTo, proxyToMock } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';
import { wired } from './support/taps.js';

const BIG = '9007199254740993';
const ODD = `"n": ${BIG}, "2": 1.10, "1": 1e400, "s": "\\u00e9\\/"`;
const list = (items) => `{ ${ODD}, "data": [${items}] }\n`;

async function echoing(t) {
  const upstream = await httpUpstream(t, (_request, response, body) =>
    response.setHeader('content-type', 'application/json').end(body),
  );
  const proxy = await proxyTo(t, upstream);
  const through = async (rule, body) => {
    const attempt = await proxy.client.attempt({ rules: [{ id: 'r', ...rule }] });
    const { text } = await send(proxy.proxy, '/', { method: 'POST', body });
    await attempt.end();
    return text;
  };
  return { proxy, through };
}

t.test('values that a rule does not touch keep their text', async (t) => {
  const { through } = await echoing(t);
  const patch = { a: { b: 2, gone: null }, c: true };
  t.equal(
    await through({ action: 'patch', patch }, `{"a": {"gone": 0, ${ODD}, "b": 1}, "z": -0}`),
    `{"a": {${ODD}, "b": 2}, "z": -0,"c":true}`,
  );
  t.equal(await through({ action: 'empty-list' }, list('1, 2')), list(''));
  const items = `{"id": 9007199254740992}, {"id": ${BIG}}, {"id": "x", ${ODD}}`;
  t.equal(
    await through({ action: 'remove-items', ids: [BIG] }, list(items)),
    list(`{"id": 9007199254740992}, {"id": "x", ${ODD}}`),
  );
});

t.test('a patch on text means what RFC 7396 says', async (t) => {
  const { patchText } = await import('../dist/wire/json-text.js');
  const { mergePatch } = await import('../dist/model/json.js');
  const { value, object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constant(null),
      fc.jsonValue({ maxDepth: 1 }),
      tie('object'),
    ),
    object: fc.dictionary(fc.constantFrom('a', 'b', '"', ''), tie('value')),
  }));
  const holds = fc.property(value, object, fc.nat(2), (target, patch, indent) => {
    const patched = patchText(JSON.stringify(target, null, indent), patch);
    assert.deepEqual(JSON.parse(patched), JSON.parse(JSON.stringify(mergePatch(target, patch))));
  });
  t.doesNotThrow(() => fc.assert(holds, { seed: 1, numRuns: 500 }));
});

t.test('a patched message keeps the text of the rest', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const stream = await openStream(proxy.proxy);
  await proxy.arm({ match: { message: { type: 'b' } }, action: 'patch', patch: { type: 'x' } });
  upstream.write(`data: {${ODD}, "type": "b"}\n\n`);
  t.match(await stream.until('"x"'), `data: {${ODD}, "type": "x"}\n\n`);
});

t.test('a page of another origin can read a failure, and its preflight passes', async (t) => {
  const { proxy } = await echoing(t);
  await proxy.arm({ action: 'fail', times: 1, headers: { 'retry-after': 1 } });
  const origin = 'http://app.test';
  const preflight = {
    method: 'OPTIONS',
    headers: { origin, 'access-control-request-method': 'PUT' },
  };
  t.equal((await send(proxy.proxy, '/', preflight)).status, 200);
  t.match(await send(proxy.proxy, '/', { method: 'PUT', headers: { origin } }), {
    status: 503,
    headers: {
      'access-control-allow-origin': origin,
      'access-control-allow-credentials': 'true',
      'access-control-expose-headers': /retry-after.*x-harness/,
    },
  });
  await proxy.arm({ id: 'named', match: { method: 'OPTIONS' }, action: 'fail' });
  t.equal((await send(proxy.proxy, '/', preflight)).status, 503);
});

t.test('a number that a rule would send rounded is warned about', async (t) => {
  const { proxy } = await echoing(t);
  const warnings = async (id, settings) =>
    (await proxy.api('POST', '/rules', `{"id": "${id}", ${settings}}`)).json.warnings;
  for (const [field, settings] of [
    ['patch', `"action": "patch", "patch": {"a": [-${BIG}]}`],
    ['body', `"action": "fail", "body": ${BIG}`],
    ['data', `"action": "inject", "match": {"message": {}}, "data": {"n": ${BIG}}`],
  ])
    t.strictSame(await warnings(field, settings), [
      `rule ${field}: ${field} has a number past 2^53, which may be rounded; give it as text`,
    ]);
  const exact = `"action": "fail", "match": {"body": {"n": ${BIG}}}, "body": "${BIG}"`;
  t.strictSame(await warnings('exact', exact), []);
});

const rpc = (result) => `{"jsonrpc":"2.0","id":${BIG},"result":${result}}`;
const tools = (items) => rpc(`{"tools":[${items}],"nextCursor":"c"}`);

t.test('list edits reach the lists in a JSON-RPC result', async (t) => {
  const { proxy, through } = await echoing(t);
  const emptied = (body) => through({ action: 'empty-list' }, body);
  const error = '{"jsonrpc":"2.0","id":2,"error":{"code":1,"data":[1]}}';
  t.equal(await emptied(tools('{"name":"a"}')), tools(''));
  t.equal(await emptied(rpc('[1,2]')), rpc('[]'));
  t.equal(await emptied(rpc('{"a":[1],"b":[2]}')), rpc('{"a":[],"b":[]}'));
  t.equal(await emptied(`[${tools(1)},${error}]`), `[${tools('')},${error}]`);
  t.equal(
    await through({ action: 'remove-items', ids: ['a'] }, tools('{"id":"a"},{"id":"b"}')),
    tools('{"id":"b"}'),
  );
  for (const body of [error, rpc('{"ok":true}')]) t.equal(await emptied(body), body);
  t.strictSame(
    proxy.records('fault.skipped').map(({ reason }) => reason),
    Array(2).fill('the reply has no list in a JSON-RPC result'),
  );
});

t.test('empty-list empties a tools/list result on stdio', async (t) => {
  const { proxy, client, agent } = await wired(t);
  await proxy.arm({ action: 'empty-list' });
  client.says.write(`{"jsonrpc":"2.0","id":${BIG},"method":"tools/list"}\n`);
  await collect(agent.hears).until('\n');
  agent.says.write(`${tools('{"name":"a"}')}\n`);
  t.equal(await collect(client.hears).until('\n'), `${tools('')}\n`);
});

t.test('empty-list empties a tools/list result in an event stream', async (t) => {
  const events = (items) => `data: ${rpc('{}')}\n\nevent: message\ndata: ${tools(items)}\n\n`;
  const upstream = await httpUpstream(t, (_request, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events('{"name":"a"}')),
  );
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ match: { message: { result: {} } }, action: 'empty-list' });
  t.equal((await send(proxy.proxy, '/mcp')).text, events(''));
  t.match(proxy.records('message'), [{ injected: false }, { injected: true }]);
});

t.test('chunked JSON is edited whatever its content type', async (t) => {
  const upstream = await httpUpstream(t, ({ headers }, response) => {
    const coding = headers['accept-encoding'];
    const body = coding ? zlib.gzipSync(list('1, 2')) : Buffer.from(list('1, 2'));
    if (coding) response.setHeader('content-encoding', coding);
    response.setHeader('content-type', headers.accept);
    response.write(body.subarray(0, 9), () => setImmediate(() => response.end(body.subarray(9))));
  });
  const proxy = await proxyTo(t, upstream);
  await proxy.arm({ action: 'empty-list' });
  for (const headers of [
    { accept: 'text/plain; charset=utf-8' },
    { accept: 'application/x-amz-json-1.1' },
    { accept: 'application/octet-stream' },
    { accept: 'text/html', 'accept-encoding': 'gzip' },
  ])
    t.equal((await send(proxy.proxy, '/', { headers })).text, list(''), headers.accept);
});

t.test('an endless reply of plain text passes a rule that edits JSON', async (t) => {
  for (const text of ['hello\n', '[INFO] up\n', '{"a":1}\n{"a":2}\n', '{"a":1}\n']) {
    const upstream = await httpUpstream(t, (_request, response) =>
      response.setHeader('content-type', 'text/plain').write(text),
    );
    const proxy = await proxyTo(t, upstream);
    await proxy.arm({ action: 'patch', patch: { a: 0 } });
    const stream = await openStream(proxy.proxy, '/');
    t.equal(await stream.until(text), text);
    t.match(proxy.records('fault.skipped'), [{ reason: 'the reply is a stream' }]);
  }
});

t.test('every prefix of a JSON document may start one, and a log may not', async (t) => {
  const holds = fc.property(fc.array(fc.jsonValue()), fc.nat(2), fc.nat(), (value, indent, at) => {
    const text = JSON.stringify(value, null, indent);
    return mayStartDocument(text.slice(0, at % (text.length + 1)));
  });
  t.doesNotThrow(() => fc.assert(holds, { seed: 1, numRuns: 2000 }));
  for (const text of ['hello', '[INFO] server is up', '{"a":1}\n{"a":2}\n'])
    t.notOk(mayStartDocument(text), text);
});
