import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createParser } from 'eventsource-parser';
import fc from 'fast-check';
import t from 'tap';
import { Sender } from 'ws';
import { buildReport } from '../dist/reports/report.js';
import { verifyCapture } from '../dist/reports/verify.js';
import { FaultlineError } from '../dist/index.js';
import { mergePatch } from '../dist/model/json.js';
import { storeBody } from '../dist/redaction/bodies.js';
import { redactJson, redactTarget } from '../dist/redaction/index.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { profiles } from '../dist/integrations/profiles.js';
import { openCode } from '../dist/integrations/opencode/profile/index.js';
import { readDocument } from '../dist/rules/document.js';
import { compileGlob } from '../dist/rules/glob.js';
import { schemasOf } from '../dist/rules/schema.js';
import { readContent } from '../dist/wire/content.js';
import { SseFramer } from '../dist/wire/sse.js';
import { WebSocketFramer } from '../dist/wire/websocket.js';
import { root, scratch } from './support/proxy.js';
import { chunked, cuts, holds, sseStream } from './support/random.js';

const split = (framer, bytes, offsets) =>
  chunked(bytes, offsets).flatMap((chunk) => framer.split(chunk));
const joined = (pieces) => Buffer.concat(pieces.map(({ bytes }) => bytes));
const messagesOf = (pieces) => pieces.flatMap(({ message }) => message ?? []);

/** A few bytes of a real file changed, removed or repeated. */
const damaged = (file) => {
  const text = readFileSync(join(root, file), 'utf8');
  const insertion = fc.oneof(
    fc.constantFrom(...'\n\t:-[]{}"&*!|>#,0'.split(''), 'null', '__proto__', '\0'),
    fc.string({ maxLength: 3 }),
  );
  const edit = fc.tuple(fc.nat(text.length), fc.nat(12), insertion);
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce(
        (result, [at, length, inserted]) =>
          result.slice(0, at) + inserted + result.slice(at + length),
        text,
      ),
    );
};

t.test('SSE framing', (t) =>
  holds(
    t,
    'keeps every byte, and finds the events that a stock parser finds',
    fc.property(sseStream, cuts, (bytes, offsets) => {
      const pieces = split(new SseFramer(), bytes, offsets);
      const expected = [];
      // The stock parser waits to see whether a last CR is half of a CRLF.
      createParser({ onEvent: ({ data }) => expected.push(data) }).feed(`${bytes.toString()}:`);
      assert.deepEqual(joined(pieces), bytes);
      assert.deepEqual(
        messagesOf(pieces).map(({ content }) => content.text),
        expected,
      );
    }),
    1000,
  ),
);

t.test('WebSocket framing', async (t) => {
  const payload = fc
    .oneof(
      fc.uint8Array(),
      fc.constantFrom(125, 126, 65_535, 65_536).map((size) => new Uint8Array(size)),
    )
    .map((bytes) => Buffer.from(bytes));
  const messages = fc.array(fc.array(payload, { minLength: 1, maxLength: 3 }), { maxLength: 4 });
  await holds(
    t,
    'keeps every byte, and joins fragments around pings',
    fc.property(messages, fc.boolean(), cuts, (sent, mask, offsets) => {
      const frame = (data, opcode, fin) =>
        Sender.frame(data, { opcode, fin, mask, readOnly: true });
      const frames = sent.flatMap((parts) =>
        parts.flatMap((part, at) => [
          ...frame(part, at ? 0 : 2, at === parts.length - 1),
          ...frame(Buffer.from('p'), 9, true),
        ]),
      );
      const pieces = split(new WebSocketFramer('client'), Buffer.concat(frames), offsets);
      assert.deepEqual(joined(pieces), Buffer.concat(frames));
      assert.deepEqual(
        messagesOf(pieces).map(({ content }) => content.bytes),
        sent.map((parts) => Buffer.concat(parts)),
      );
    }),
  );
  await holds(
    t,
    'encodes as ws does',
    fc.property(payload, (data) => {
      assert.deepEqual(
        new WebSocketFramer('server').encode(data),
        Buffer.concat(Sender.frame(data, { opcode: 1, fin: true })),
      );
    }),
  );
  await holds(
    t,
    'keeps every byte of garbage too',
    fc.property(fc.uint8Array({ maxLength: 300 }), cuts, (garbage, offsets) => {
      const framer = new WebSocketFramer('client');
      assert.deepEqual(
        Buffer.concat([joined(split(framer, Buffer.from(garbage), offsets)), framer.rest()]),
        Buffer.from(garbage),
      );
    }),
  );
});

t.test('globs', (t) => {
  const textOf = (...units) =>
    fc.string({ unit: fc.constantFrom(...units), maxLength: 7 }).map((text) => `/${text}`);
  return holds(
    t,
    'agree with the regular expression that they stand for',
    fc.property(textOf('a', '/', '*', '**', '/**/'), textOf('a', 'b', '/'), (glob, path) => {
      const meanings = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*' };
      const source = glob
        .replace(/\*{3,}/g, '**')
        .replace(/(?<=\/)\*\*\/|\*\*|\*/g, (star) => meanings[star]);
      assert.equal(compileGlob(glob)(path), new RegExp(`^${source}$`).test(path));
    }),
    5000,
  );
});

t.test('merge patches', (t) =>
  holds(
    t,
    'are idempotent, and leave their target alone',
    fc.property(fc.json(), fc.json(), (targetText, patchText) => {
      const [target, patch] = [JSON.parse(targetText), JSON.parse(patchText)];
      const once = mergePatch(target, patch);
      assert.deepEqual(mergePatch(once, patch), once);
      assert.deepEqual(target, JSON.parse(targetText));
    }),
  ),
);

t.test('redaction', async (t) => {
  const secret = fc.string({
    unit: fc.oneof(fc.constantFrom(...'abXY19-_+/=&% "\\é€'.split(''))),
    minLength: 8,
    maxLength: 40,
  });
  const base64 = (text, kind) => Buffer.from(text).toString(kind);
  await holds(
    t,
    'scrubs a remembered secret in every spelling',
    fc.property(secret, fc.string(), fc.string(), (value, before, after) => {
      const secrets = new Secrets(openCode.privacy);
      secrets.remember(value);
      const spellings = [
        value,
        encodeURIComponent(value),
        new URLSearchParams({ v: value }).toString().slice(2),
        encodeURIComponent(base64(value, 'base64')),
      ];
      for (const spelling of spellings)
        assert.ok(!secrets.scrub(`${before} ${spelling}${after}`).includes(spelling), spelling);
      for (const kind of ['base64', 'base64url'])
        assert.match(secrets.scrub(base64(before + value + after, kind)), /\[REDACTED\]/);
    }),
    1000,
  );

  const shape = (value) =>
    JSON.stringify(value, (_key, each) => (typeof each === 'object' ? each : typeof each));
  const path = fc.array(fc.constantFrom('data', 'info', 0, '__proto__'), { maxLength: 5 });
  const key = fc.constantFrom(
    'apiKey',
    'API_KEY',
    'x-api-key',
    'accessToken',
    'client_secret',
    'Password',
  );
  await holds(
    t,
    'hides a marked value at any depth, and keeps the shape',
    fc.property(secret, path, key, fc.jsonValue(), (value, steps, name, noise) => {
      const marked = steps.reduce((inner, step) => (step === 0 ? [inner] : { [step]: inner }), {
        [name]: value,
      });
      const document = JSON.parse(JSON.stringify({ quote: `see ${value}`, noise, marked }));
      const original = JSON.stringify(document);
      const redacted = redactJson(
        document,
        openCode.privacy.scopeOf('/api/config'),
        new Secrets(openCode.privacy),
      );
      assert.ok(!JSON.stringify(redacted).includes(JSON.stringify(value).slice(1, -1)));
      assert.equal(shape(redacted), shape(document));
      assert.equal(JSON.stringify(document), original);
    }),
    500,
  );

  await holds(
    t,
    'changes nothing in a URL but the credential',
    fc.property(secret, fc.stringMatching(/^[x-z0-9%;+=]*$/), (value, other) => {
      const url = (token) => `/p?a=${other}&auth_token=${token}&flag`;
      assert.equal(
        redactTarget(url(encodeURIComponent(value)), new Secrets(openCode.privacy)),
        url('[REDACTED]'),
      );
    }),
  );
});

t.test('a damaged rule file', (t) =>
  holds(
    t,
    'loads, or is refused with a line',
    fc.property(damaged('rules/streams.yaml'), (text) => {
      try {
        readDocument(schemasOf(openCode).file, text, 'r.yaml');
      } catch (error) {
        assert.ok(error instanceof FaultlineError, error);
        assert.match(error.message, /^r\.yaml:\d+/);
      }
    }),
    500,
  ),
);

t.test('a damaged capture', (t) =>
  holds(
    t,
    'is read, or refused with a line, and never verifies',
    fc.asyncProperty(damaged('test/samples/format-1/capture/sample.ndjson'), async (text) => {
      const sample = (name) =>
        readFileSync(join(root, 'test/samples/format-1/capture', name), 'utf8');
      const folder = scratch({ 'sample.ndjson': text, 'manifest.json': sample('manifest.json') });
      assert.equal(
        (await verifyCapture(profiles.openCapture(folder))).state === 'whole',
        text === sample('sample.ndjson'),
      );
      await buildReport([profiles.openCapture(folder)], () => []).catch((error) => {
        assert.ok(error instanceof FaultlineError, error);
        assert.match(error.message, /sample\.ndjson:\d+/);
      });
    }),
  ),
);

t.test('storing a body', (t) => {
  const key = fc.constantFrom(
    'a',
    'id',
    'apiKey',
    'Access-Token',
    'password_',
    'env',
    'variables',
    'headers',
    'query',
    'name',
    'value',
    'code',
    'key',
  );
  const text = fc.constantFrom(
    'plain',
    'Authorization',
    'a known-secret',
    'http://u:pw@h/',
    '/x?ticket=1',
    '{"token":"t"}',
    '/auth/connect/c',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.nat(),
      fc.dictionary(key, tie('value'), { maxKeys: 2 }),
    ),
  }));
  const spelling = fc.constantFrom(
    (json) => json,
    (json) => json.replace(/(?<!\\)":/g, '"\n :'),
    (json) => json.replaceAll('e', '\\u0065').replaceAll('/', '\\/'),
  );
  return holds(
    t,
    'by the quick path hides all that the full walk hides',
    fc.property(value, spelling, (document, spell) => {
      const [quick, walked] = [new Secrets(openCode.privacy), new Secrets(openCode.privacy)];
      for (const secrets of [quick, walked]) secrets.remember('known-secret');
      const scope = openCode.privacy.scopeOf('/api/x');
      const { body } = storeBody(
        readContent(Buffer.from(spell(JSON.stringify(document)))),
        undefined,
        scope,
        quick,
      );
      assert.equal(JSON.stringify(body), JSON.stringify(redactJson(document, scope, walked)));
    }),
    2000,
  );
});
