import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { fieldsJson } from '../dist/capture/line-text.js';
import { limits } from '../dist/model/limits.js';
import { readContent } from '../dist/wire/content.js';
import { send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const seeded = { seed: 16, numRuns: 5000 };

t.test('a body is JSON when it parses, is UTF-8 and is not nested too deep', async (t) => {
  const read = (text) => readContent(Buffer.from(text));
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  t.ok(read(nested(limits.jsonDepth)).json);
  for (const depth of [limits.jsonDepth + 1, 100_000])
    t.match(read(nested(depth)).uninspected, /nested deeper than the limit/);
  t.strictSame(read('\ufeff{"a":1}').json, { a: 1 });
  t.equal(read('null').json, null);
  for (const text of ['{"a":', '', [0x22, 0xff, 0x22]]) t.equal(read(text).json, undefined);
});

t.test('a listener and /wait see the body of a reply that is parsed on demand', async (t) => {
  const body = { items: [1, 'é\u2028\x7f', 'long '.repeat(100)] };
  const upstream = await httpUpstream(t, (_, response) => response.end(JSON.stringify(body)));
  const heard = [];
  const proxy = await proxyTo(t, upstream, { bodies: 'full', onRecord: (it) => heard.push(it) });
  await send(proxy.proxy, '/');
  const [written] = proxy.records('response');
  const record = heard.find(({ type }) => type === 'response');
  t.strictSame(written.body, body);
  t.strictSame(JSON.parse(JSON.stringify(record)), written, 'as /wait sends a record on its way');
  t.strictSame(structuredClone(record).body, body);
  t.strictSame((await proxy.wait({ type: 'response' })).body, body);
  record.body = 'its own';
  t.equal(record.body, 'its own');
});

t.test("a message's line holds the same JSON as its entry", async (t) => {
  const leaf = fc.constantFrom(0, '0', 'a', null, true, undefined);
  const shallow = (child) =>
    fc.oneof(child, fc.array(leaf, { maxLength: 2 }), fc.record({ a: child, 0: child }));
  const entry = fc.record(
    { event: leaf, facts: shallow(shallow(leaf)), bytes: fc.nat(2), body: leaf },
    { requiredKeys: [] },
  );
  const agrees = (entries) => {
    return entries
      .map((fields) => ({ type: 'message', ...fields }))
      .every((each) =>
        isDeepStrictEqual(JSON.parse(`{${fieldsJson(each)}}`), JSON.parse(JSON.stringify(each))),
      );
  };
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(entry), agrees), seeded));
});
