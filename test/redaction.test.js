import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { send } from './support/clients.js';
import { captureFile, cli, proxyToMock, scratch } from './support/proxy.js';
import { holds } from './support/random.js';
import { sendJson } from './support/servers.js';

const JSON_TYPE = 'application/json';
const MULTIPART = 'multipart/form-data; boundary=b';
const FORM = 'application/x-www-form-urlencoded';
const part = (name, content, head = '') =>
  `--b\r\nContent-Disposition: form-data; name="${name}"\r\n${head}\r\n${content}\r\n`;
const pem = '-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA@@\n-----END RSA PRIVATE KEY-----';

/** `@@` marks the credential. */
const documents = [
  { command: ['npx', 'srv', '--api-key', '@@'] },
  { command: ['srv', '--access-token=@@'] },
  { command: ['srv', '--header', 'Authorization: Bearer @@'] },
  { args: ['--header', 'X-Team: @@'] },
  { command: ['docker', '-e', 'GITHUB_TOKEN=@@'] },
  { args: ['-e', 'TEAM=@@'] },
  { args: ['-u', 'me:@@'] },
  { args: ['https://host/mcp?api_key=@@'] },
  { args: ['--config', '{"apiKey":"@@"}'] },
  { command: 'TOKEN=@@ srv --password @@ -H "X-Team: @@"' },
  { settings: { tls: { key: '@@' } } },
  { settings: { anything: pem } },
  { settings: { api_keys: { openai: '@@' }, tokens: ['@@'], 'API key': '@@' } },
  { options: { headers: { 'X-Team': '@@' } } },
  { headers: [{ name: 'X-Team', value: '@@' }] },
  { headers: [['X-Team', '@@']], responseHeaders: { 'set-cookie': 'a=@@; Path=/' } },
  { rawHeaders: ['Host', 'h', 'Cookie', 'a=@@'] },
  { list: [['authorization', '@@'], { key: 'password', value: '@@' }] },
  { env: [{ name: 'A', value: '@@' }, 'B=@@'] },
  { quoted: JSON.stringify({ again: JSON.stringify({ env: { A: '@@' } }) }) },
  { url: `/login?next=${encodeURIComponent('/a?token=')}@@` },
];
const texts = [
  'password=@@',
  'at 10:00 login failed, api_key: @@ was refused',
  'export STRIPE_KEY="@@"',
  '> Authorization: Bearer @@\n> Cookie: a=1; b=@@',
  'curl -u me:@@ --oauth2-token @@ https://host',
  "{ password: '@@', api_keys: { openai: '@@' } }",
  '[db]\npassword = @@',
  'env:\n  TEAM: @@\nsecret: |\n  @@\nargs:\n  - --token\n  - @@',
  '- name: DB_PASSWORD\n  value: @@',
  '<a><ns:Password Type="t">@@</ns:Password><add key="apiKey" value="@@"/><b token="@@"/></a>',
  '{"a":1}\n{"env":{"A":"@@"}}\n',
  'data: {"headers":{"X-Team":"@@"}}\n\n',
  'info {"env":{"A":"@@"},"headers":{"X-Team":"@@',
  pem,
];
const bodies = [
  ...documents.map((document) => [JSON_TYPE, JSON.stringify(document)]),
  ...texts.map((text) => ['text/plain', text]),
  ['application/yaml', 'tls:\n  key: @@\nmcp: {command: [srv, -e, A=@@]}\n'],
  [
    FORM,
    `user%5Bpassword%5D=@@&api_keys[a]=@@&env[A]=@@&c=${encodeURIComponent('{"token":"')}@@%22%7D`,
  ],
  [MULTIPART, `${part('password', '@@', 'Content-Type: text/plain\r\n')}--b--\r\n`],
  [MULTIPART, `${part('c', '{"env":{"A":"@@"}}')}${part('token', '@@')}`.trimEnd()],
];

async function stored(t) {
  const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
  upstream.override = (_request, response) => (sendJson(response, {}), true);
  const post = async (type, body, headers) => {
    const all = { 'content-type': type, ...headers };
    await send(proxy.proxy, '/x', { method: 'POST', headers: all, body });
    const [request, response] = ['request', 'response'].map((each) => proxy.records(each).at(-1));
    return request.body ?? response.requestBody;
  };
  return { proxy, upstream, post };
}

t.test('a credential is redacted, and its body is still stored', async (t) => {
  const { proxy, post } = await stored(t);
  let count = 0;
  // Each is new, and too short to be remembered, so only its position can hide it.
  const plant = (text) => text.replaceAll('@@', () => `zq${++count}z`);
  for (const [type, body] of bodies) {
    const shown = JSON.stringify(await post(type, plant(body)));
    t.ok(/REDACTED/.test(shown) && !/zq\d/.test(shown), body, { shown });
  }
  for (const data of [...documents, ...texts])
    await proxy.client.note({ name: 'n', data: JSON.parse(plant(JSON.stringify(data))) });
  t.notMatch(JSON.stringify(proxy.records('note')), /zq\d/);
  const wide = await post('text/plain', Buffer.from('\ufeffpassword=zq1z', 'utf16le'));
  t.equal(Buffer.from(wide, 'base64').toString('utf16le'), '\ufeffpassword=[REDACTED]');
  t.equal(await post('application/gzip', gzipSync('password=zq1z')), undefined);
});

t.test('JSON that a rule cuts is redacted wherever the cut falls', async (t) => {
  const { proxy, upstream } = await stored(t);
  const reply = { n: 1.5, env: { A: 'zq1z' }, headers: [{ name: 'X-Team', value: 'zq2z' }], z: 1 };
  upstream.override = (_request, response) => (sendJson(response, reply), true);
  for (const bytes of [22, 24, 27, 66, 68, 72]) {
    await proxy.arm({
      id: `r${bytes}`,
      match: { path: '/x' },
      action: 'truncate',
      bytes,
      times: 1,
    });
    await send(proxy.proxy, '/x');
    const { body } = await proxy.wait({ type: 'response', rule: `r${bytes}` });
    t.match(body, /^\{"n":1\.5,"env":\{"A":"\[REDACTED\]/);
    t.notMatch(body, /zq/);
  }
});

t.test('harmless values are stored as they came', async (t) => {
  const { post } = await stored(t);
  const document = {
    max_tokens: 5,
    tokens: { input: 1, cache: { read: 2 } },
    key: 'location',
    pairs: [{ key: 'colour', value: 'red' }],
    nextPageToken: 'a1b2c3d4e5',
    env: ['OPENAI_API_KEY', 'OTHER_API_KEY'],
    secrets: ['GITHUB_TOKEN'],
    required: ['password', 'client_secret'],
    properties: { password: { type: 'string', description: 'What the user types' } },
    headers: ['Token', 'Price'],
    command: ['srv', '--max-tokens', '100', '--port', '80', '--no-token', 'x'],
    auth: 'oauth',
    text: 'const token = getToken(); password: string; use --api-key to set it. See secrets.ts:120',
  };
  t.strictSame(await post(JSON_TYPE, JSON.stringify(document)), document);
  for (const [type, body] of [
    [FORM, 'key=user.name&value=a+b&pageToken=a1b2c3d4&max_tokens=5'],
    [MULTIPART, `${part('key', 'colour')}${part('code', 'print(1) # é')}--b--\r\n`],
    ['text/plain', 'PWD=/work\nEnvironment:\n  OS: Linux\n{"n": 1.10, "key": "a"}'],
  ])
    t.equal(await post(type, body), body);
});

t.test('an ordinary word is never scrubbed', async (t) => {
  const { proxy, upstream } = await stored(t);
  const headers = { 'X-Title': 'opencode', 'HTTP-Referer': 'https://opencode.ai/' };
  const data = [{ headers, settings: { apiKey: 'lmstudio' }, form: [{ key: 'location' }] }];
  upstream.override = (_request, response) => (sendJson(response, { data }), true);
  for (const path of ['/api/model', '/api/integration'])
    await send(proxy.proxy, path, { headers: { cookie: 'theme=midnight' } });
  const text =
    'edit .opencode/opencode.json, see https://opencode.ai/: location, lmstudio, midnight';
  await proxy.t3().prompt(text);
  t.equal(proxy.records('request').at(-1).facts.text, text);
  t.strictSame(proxy.records('response')[1].body.data[0].form, [{ key: 'location' }]);
});

for (const profile of ['opencode', 't3']) {
  t.test(`${profile} shows an idempotency key, and all of a cookie but its value`, async (t) => {
    const { proxy, upstream } = await proxyToMock(t, { bodies: 'full', profile });
    const key = '7c9e6679-7425-40de';
    upstream.override = (_request, response) => {
      response.setHeader('set-cookie', 'sid=zq1z; Path=/; HttpOnly');
      return (sendJson(response, { key }), true);
    };
    await send(proxy.proxy, '/x', { headers: { 'Idempotency-Key': key, referer: '/?token=zq2z' } });
    t.match(proxy.records('request')[0].headers, { 'idempotency-key': key, referer: '[REDACTED]' });
    const [{ headers, body }] = proxy.records('response');
    t.equal(headers['set-cookie'], 'sid=[REDACTED]; Path=/; HttpOnly');
    t.strictSame(body, { key });
  });
}

t.test(
  "a published copy hides a rule's password, and a masked name in a nearest miss",
  async (t) => {
    const { proxy, upstream } = await proxyToMock(t);
    upstream.skills = ['private-skill'];
    const rule = { id: 'r', match: { path: '/other' }, action: 'fail', body: 'password=zq1z' };
    await proxy.t3().skills();
    await proxy.api('POST', '/attempts', { id: 'a', rules: [rule] });
    await send(proxy.proxy, '/skills/private-skill');
    await proxy.api('POST', '/attempts/a/end');
    await proxy.close();
    t.match(JSON.stringify(proxy.records('rule.disarmed')), 'private-skill');
    const out = join(scratch(), 'out');
    t.match(await cli(['publish', proxy.capture, '--out', out]), { code: 0 });
    const copy = readFileSync(captureFile(out), 'utf8');
    t.match(copy, /"actual":"\/skills\/masked~1"/);
    t.notMatch(copy, /private-skill|zq1z/);
  },
);

t.test('files and free text', async (t) => {
  const { scrubFile } = await import('../dist/redaction/decoders.js');
  const { Secrets } = await import('../dist/redaction/secrets.js');
  const scrub = (text) => scrubFile(Buffer.from(text), new Secrets()).toString();
  t.equal(
    scrub('saw a1b2c3d4e5\n{"n":1,"token":"a1b2c3d4e5"}\nPOST password=x1 Bearer q1w2e3r4 ok\n'),
    'saw [REDACTED]\n{"n":1,"token":"[REDACTED]"}\nPOST password=[REDACTED] Bearer [REDACTED] ok\n',
  );

  const word = fc.constantFrom(
    ...'the my is a to token tokens password secret key API Bearer basic auth env headers cookie curl pass --api-key max_tokens=5 OPENAI_API_KEY secrets.ts src/auth/token.js getToken() "password" é 42'.split(
      ' ',
    ),
  );
  const gap = fc.constantFrom(' and ', ', then ', '. The ', '? ', ' is\n', ' for: the ');
  const prose = fc.array(fc.tuple(word, gap)).map((pairs) => pairs.flat().join(''));
  await holds(
    t,
    'harmless text survives',
    fc.property(prose, (text) => {
      const harmless = text.replaceAll(/--api-key[,?.] /g, '');
      for (const each of [harmless, JSON.stringify({ text: harmless })])
        assert.equal(scrub(each), each);
    }),
    1000,
  );
  await holds(
    t,
    'no cut of a document shows its credential',
    fc.property(fc.constantFrom(...documents), fc.nat(200), (document, length) => {
      const text = JSON.stringify(document).replaceAll('@@', 'zq123z');
      assert.doesNotMatch(scrub(text.slice(0, length)), /zq123z/);
    }),
    2000,
  );
});
