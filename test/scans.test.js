import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { FieldWriter } from '../dist/capture/line-text.js';
import { limits } from '../dist/model/limits.js';
import { learnBody, storeBody } from '../dist/redaction/bodies.js';
import { hasMark } from '../dist/redaction/marks.js';
import { Needles } from '../dist/redaction/needles.js';
import { PLAIN } from '../dist/redaction/policy.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { Stems } from '../dist/redaction/stems.js';
import { readContent, skimContent } from '../dist/wire/content.js';
import { isWellFormedJson } from '../dist/wire/json-syntax.js';
import { send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const seeded = { seed: 16, numRuns: 5000 };
const tokens = fc.constantFrom(
  ...'{}[],:"\\/ \n\r\t\f\0\x1f\x7f-+.eE019anué\u2028',
  ...String.raw`true false null tru "a" "a": \u00e9 \u00g9 \n \x 1.5e-3`.split(' '),
);
const json = fc
  .tuple(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom('', ' ', '\t', '\r\n'))
  .map(([value, indent]) => JSON.stringify(value, null, indent));
const damaged = fc
  .tuple(json, fc.nat(), fc.nat(2), fc.oneof(tokens, fc.constant('')))
  .map(([text, place, cut, token]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + token + text.slice(at + cut);
  });
const soup = fc.array(tokens, { maxLength: 6 }).map((parts) => parts.join(''));

function parses(bytes) {
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}

t.test('bytes are well-formed exactly when JSON.parse takes them', async (t) => {
  for (const texts of [json, damaged, soup, soup.map((text) => `["${text}"]`)]) {
    const agrees = (text) => isWellFormedJson(Buffer.from(text)) === parses(Buffer.from(text));
    t.doesNotThrow(() => fc.assert(fc.property(texts, agrees), seeded));
  }
});

t.test('a skimmed body reads as a parsed one does', async (t) => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const texts = [nested(limits.jsonDepth), nested(limits.jsonDepth + 1), nested(100_000)];
  const bodies = [...texts, '\ufeff{"a":1}', 'null', '{"a":', ''].map((text) => Buffer.from(text));
  const shown = ({ bytes, text, json, uninspected }) =>
    JSON.stringify({ bytes, text, json, uninspected });
  for (const bytes of [...bodies, Buffer.from([0x22, 0xff, 0x22])])
    t.equal(shown(skimContent(bytes)), shown(readContent(bytes)));
});

t.test('a number of 16 digits makes its body text, wherever it lies', async (t) => {
  const encodings = (digits) =>
    Array.from({ length: 33 }, (_, indent) => {
      const content = skimContent(Buffer.from(' '.repeat(indent) + '9'.repeat(digits)));
      return storeBody(content, 'application/json', PLAIN, new Secrets()).bodyEncoding;
    });
  t.strictSame(new Set(encodings(15)), new Set(['json']));
  t.strictSame(new Set(encodings(16)), new Set(['text']));
});

t.test('a name and a secret are found on either side of any place in a long text', async (t) => {
  const secrets = new Secrets();
  secrets.remember('s3cr3t-é-ключ');
  secrets.remember('8letters');
  const missed = [];
  for (let at = 0; at < 4200; at++) {
    const lead = (at % 2 ? ' ' : '…').repeat(at);
    const isFound =
      hasMark(`${lead}jwt=1`, secrets.names) &&
      secrets.scrub(`${lead}8letters`) === `${lead}[REDACTED]` &&
      secrets.scrub(`${lead}s3cr3t-é-ключ.`) === `${lead}[REDACTED].`;
    if (!isFound) missed.push(at);
  }
  t.strictSame(missed, []);
});

t.test('secrets that repeat themselves cover what a plain search covers', async (t) => {
  const letters = (minLength, maxLength) =>
    fc.string({ unit: fc.constantFrom('a', 'a', 'ab', 'я'), minLength, maxLength, size: 'max' });
  const agrees = (words, parts) => {
    const text = parts.map((part) => words[part] ?? part).join('');
    const needles = new Needles();
    for (const word of words) needles.add(word);
    const spans = [];
    for (let at = 0; at < text.length; at++)
      for (const { length } of words.filter((word) => text.startsWith(word, at))) {
        if (at < spans.at(-1)?.[1]) spans.at(-1)[1] = Math.max(spans.at(-1)[1], at + length);
        else spans.push([at, at + length]);
      }
    return isDeepStrictEqual(needles.find(text), spans);
  };
  const parts = fc.array(fc.oneof(fc.nat(2), letters(0, 12)));
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(letters(8, 11)), parts, agrees), seeded));
});

t.test('a listener and /wait see the body of a reply that was only skimmed', async (t) => {
  const body = { items: [1, 'é\u2028\x7f'] };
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

t.test('a body that is read again teaches what it did before, in each scope', async (t) => {
  const secrets = new Secrets();
  const plain = secrets.policy.scopeOf('/');
  const learn = (text, scope = plain) =>
    learnBody({ text, json: JSON.parse(text) }, scope, secrets);
  const keyed = '{"password":"first-password-1"}';
  learn(keyed);
  for (let count = 0; count < limits.secrets; count++) secrets.remember(`another-one-${count}-x`);
  t.equal(secrets.scrub('first-password-1'), 'first-password-1', 'it was forgotten');
  learn(keyed);
  t.equal(secrets.scrub('first-password-1'), '[REDACTED]');

  const bare = '{"about":"auth","pin":"only-secret-there-2"}';
  learn(bare);
  learn(bare, { ...plain, fields: new Set(['pin']) });
  t.equal(secrets.scrub('only-secret-there-2'), '[REDACTED]');
});

t.test('a stem is found wherever a plain search finds it', async (t) => {
  const words = ['key', 'pwd', 'token', '_pat'];
  const stems = new Stems(words, []);
  const pieces = fc.constantFrom(
    ...words,
    'KEY',
    'Tok',
    'en',
    'k',
    'ey',
    ' ',
    'ū',
    'x'.repeat(4091),
  );
  const texts = fc.array(pieces, { maxLength: 8 }).map((parts) => parts.join(''));
  const agrees = (text, from) => {
    const plain = Object.assign(new RegExp(words.join('|'), 'gi'), { lastIndex: from });
    return stems.find(text, from)?.index === plain.exec(text)?.index;
  };
  t.doesNotThrow(() => fc.assert(fc.property(texts, fc.nat(6), agrees), seeded));
});

t.test("a message's line is its own, however like the one before it is", async (t) => {
  const leaf = fc.constantFrom(0, '0', 'a', null, true, undefined);
  const shallow = (child) =>
    fc.oneof(child, fc.array(leaf, { maxLength: 2 }), fc.record({ a: child, 0: child }));
  const entry = fc.record(
    { event: leaf, facts: shallow(shallow(leaf)), bytes: fc.nat(2), body: leaf },
    { requiredKeys: [] },
  );
  const agrees = (entries) => {
    const writer = new FieldWriter();
    return entries
      .flatMap((fields) => [fields, fields])
      .map((fields) => ({ type: 'message', ...fields }))
      .every((each) =>
        isDeepStrictEqual(JSON.parse(`{${writer.write(each)}}`), JSON.parse(JSON.stringify(each))),
      );
  };
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(entry), agrees), seeded));
});
