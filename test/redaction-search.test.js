import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { learnBody, storeBody } from '../dist/redaction/bodies.js';
import { mayHoldCredential } from '../dist/redaction/name-search.js';
import { Needles } from '../dist/redaction/needles.js';
import { PLAIN } from '../dist/redaction/policy.js';
import { WordSearch } from '../dist/redaction/search.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { readContent } from '../dist/wire/content.js';

const seeded = { seed: 16, numRuns: 5000 };

t.test('a number of 16 digits makes its body text, wherever it lies', async (t) => {
  const encodings = (digits) =>
    Array.from({ length: 33 }, (_, indent) => {
      const content = readContent(Buffer.from(' '.repeat(indent) + '9'.repeat(digits)));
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
      mayHoldCredential(`${lead}jwt=1`, secrets.names) &&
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

t.test('a secret that was forgotten is learned again from the same body', async (t) => {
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

t.test('a word is found wherever a plain search finds it', async (t) => {
  const words = ['key', 'pwd', 'token', '_pat'];
  const search = new WordSearch(words, []);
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
    return search.find(text, from, (start) => start) === plain.exec(text)?.index;
  };
  t.doesNotThrow(() => fc.assert(fc.property(texts, fc.nat(6), agrees), seeded));
});

t.test('documentation is searched only if it is stored', async (t) => {
  const secrets = new Secrets();
  const scope = { ...PLAIN, isDocumentation: true };
  const content = readContent(Buffer.from('{"content":"Set password=from-a-manual-1"}'));
  learnBody(content, scope, secrets);
  t.equal(secrets.scrub('from-a-manual-1'), 'from-a-manual-1');
  const { body } = storeBody(content, 'application/json', scope, secrets);
  t.strictSame(body.toJSON(), { content: 'Set password=[REDACTED]' });
  t.equal(secrets.scrub('from-a-manual-1'), '[REDACTED]');
});
