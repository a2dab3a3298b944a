import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { mapTexts } from '../dist/model/json.js';
import { updateText } from '../dist/wire/json-text.js';
import { send } from './support/clients.js';
import { captureFile, proxyToMock } from './support/proxy.js';
import { sendJson } from './support/servers.js';

const json = (document) => ['application/json', JSON.stringify(document)];
const plain = (text) => ['text/plain', text];
const form = (text) => ['application/x-www-form-urlencoded', text];
const part = (name, content) => [
  'multipart/form-data; boundary=b',
  `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${content}\r\n--b--\r\n`,
];

/** `zq1z` is too short to be remembered, so only its position can hide it. */
const secret = [
  ...['homepage_token', 'rsync_token', 'videosToken', 'admin_tokens', 'Helicone-Auth'].map((name) =>
    json({ [name]: 'zq1z' }),
  ),
  ...[
    { headers: 'X-Team: zq1z' },
    { headers: [{ name: 'X-Team', values: ['zq1z'] }, { 'X-Team': 'zq1z' }, 'X-Team=zq1z'] },
    { env: 'A=zq1z\nB=zq1z', envs: [{ A: 'zq1z' }, 'a.b=zq1z'] },
    { args: ['--header=X-Team: zq1z', '-HX-Team: zq1z', '--headers', 'Authorization', 'Bot zq1z'] },
    { args: ['--user=me:zq1z', '--key=zq1z', '--token', '-zq1z', '--password=a b zq1z'] },
    { command: `srv -u me:zq1z -e A="x zq1z" -e 'B=zq1z'` },
    { auth: { type: 'oauth', access: 'zq1z', refresh: 'zq1z' } },
    { queryString: [{ name: 'code', value: 'zq1z' }] },
    [
      { op: 'add', path: '/db/password', value: 'zq1z' },
      { field: 'password', value: 'zq1z' },
    ],
    [
      { name: 'x', key: 'password', value: 'zq1z' },
      { name: 'api_keys', value: ['zq1z'] },
    ],
    { properties: { password: { type: 'string', default: 'zq1z' } } },
    { file: 'machine host\n  login me\n  password zq1z\n' },
    { a: { type: 'api', key: 'zq1z' }, b: { type: 'oauth', refresh: 'zq1z' } },
    { code_verifier: 'zq1z', device_code: 'zq1z', SAMLResponse: 'zq1z' },
    { file: 'a = 1\n[servers.a.env]\nA = "zq1z"' },
    { grant_type: 'authorization_code', code: 'zq1z' },
    { code: 'zq1z', redirectUri: 'https://host/back' },
    { client_id: 'app', code: 'zq1z' },
    { file: 'env.API = "zq1z"' },
    { file: 'a."b c".http_headers."X-Team" = "zq1z" # mine' },
    { log: 'I ran `mysql -u root -pzq1z shop` twice' },
    { log: 'then\ndocker run --rm \\\n  -e FOO=zq1z image' },
    { command: ['mysqldump', '-pzq1z'], cmd: "docker exec db mariadb -p'a zq1z'" },
    { log: 'mysql -e "SHOW DATABASES;" -uroot -pzq1z' },
    { command: `mysql -e 'use a; select "b|c"' -pzq1z` },
    { log: 'ssh db "mysql -e \\"use a;\\" -pzq1z"' },
    { log: `curl -d '{"q":"a|b"}' -u me:zq1z` },
    { log: `curl -d 'a;b={\n"q": 1\n}' -d '{"r":2}' -H "X-Team: zq1z"` },
    { log: `docker run -l '{"a":1}' -v $(ls | head -1):/a -e FOO=zq1z image` },
    { log: `docker exec db curl -d '{"a":1}' -u me:zq1z` },
    { html: 'curl -d &quot;a&quot; -u me:zq1z', log: 'mysql -e select count(*) -pzq1z' },
    { url: 'postgres://u:2024#zq1z@db/x', other: 'https://u:12-a?zq1z@host' },
    { file: `[env]\n"A B" = "zq1z"\n'C D' = """\nzq1z"""\n# "E F" = "zq1z"\nG."H I" = "zq1z"` },
    { file: '[env]\nA = [\n  ["x]"], # it\'s [\n  1,\n["y"]\n]\nB = "zq1z"' },
    { file: `env.'A B' = "zq1z"` },
    { log: 'docker run \\\n-e FOO=zq1z image' },
    { args: ['docker', 'run', 'image', '-u', 'me:zq1z', 'mysql', '-pzq1z'] },
  ].map(json),
  ...[
    'Authorization: Splunk zq1z',
    'authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=zq1z',
    'password = """zq1z"""',
    '{ // mine\n "env": { /* a */ "A": "zq1z", // b\n "B": "zq1z", }, // token: "zq1z"\n "c": 1 }',
    '{"a": 1, /* "env": {"A": "zq1z"} */ "tls": { // pem\n "key": "zq1z"}}',
    '[mcp_servers."a b".env]\r\n# mine\r\nA = "zq1z"\r\n\r\nB=zq1z\r\n[other]',
    '[a.http_headers]\n"X-Team" = \'zq1z\'\n[api_keys]\nopenai = zq1z',
    'machine host login me password zq1z',
    '1: {\n2:   "env": {\n3:     "A": "zq1z"\n4:   },\n5: "args": ["--api-key",\n6: "zq1z"]}',
    '@@ -1 +1 @@\n {"env": {\n-  "A": "zq1z",\n+  "B": "zq1z"\n }}',
    'it says\n> [env]\n> A = "zq1z"',
    '{"env": { /* see src/*.ts */\n// "OLD": "zq1z",\n"A": "zq1z"}}',
    'http_headers = { "X-Team" = "zq1z" }\nenv = { "A" = "zq1z" }',
    '\ufeff[ x."env" ] # mine\n# A = "zq1z"\nL = [\n "a",\n]\nB: zq1z\n[tls]\nkey = "zq1z"',
    'machine a password zq1z\nmachine b\n # mine\n port 1\n password "a zq1z"\ndefault login u password zq1z',
    'const apiKey: string = "zq1z"; OPENAI_API_KEY_PROD=zq1z curl -sSu me:zq1z',
    `token=${'b1'.repeat(10_000)}zq1z`,
    '1: machine a\n2: login u\n3: password zq1z',
    'smtp:\n  USER: bob\n  PASS: zq1z',
    'Cookie: a="x y"; b=zq1z',
    'curl -H "X-Team: zq1z" https://host',
    '\u001b[32mpassword\u001b[0m=zq1z',
    '> -----BEGIN PRIVATE KEY-----\n> zq1z\n> -----END PRIVATE KEY-----',
    'token: 482913',
    'postgres://u:pa/zq1z@host/db redis://:zq1z#a@host amqp://u:1a?zq1z/@host',
    '[[a.headers]]\nname = "X-Team"\nvalue = "zq1z"\n[[headers]]\nX-Team = "zq1z"',
    '[[api_keys]]\nname = "a"\nkey = "zq1z"',
    '[env]\nA = """\nzq1z\nand zq1z"""\nB = """zq1z"""\nC = "zq1z"',
    "1: password = '''\n2: zq1z\n3: '''",
    'connect with mysql -pzq1z, or with mysql shop -uroot -pzq1z',
    '12:00 $ /usr/bin/mysql -h db -pzq1z',
    'try podman run --name mysql --env=FOO=zq1z image',
    'curl -ume:zq1z --proxy-user "me:zq1z" https://host',
    '[env]\nA = """\nzq1z',
    'password = """\nzq1z',
    'env."a.b c" = "zq1z"',
  ].map(plain),
  form('assertion=zq1z&client_assertion=zq1z&id_token_hint=zq1z'),
  form('a[env][A]=zq1z&command=srv+-e+A%3Dzq1z&env=%7B%22A%22%3A%22zq1z%22%7D'),
  ['application/yaml', 'a: 1\n---\ntls:\n  key: zq1z\n'],
  part('env[A]', 'zq1z'),
  part('env', '{"A":"zq1z"}'),
];
const harmless = [
  { credentials: 'include', tokens: { input: 3, model: 'some-model-4' }, env: 'production' },
  {
    nextpagetoken: 'a1b2',
    maxOutputTokens: '1k',
    args: ['grep', '-e', 'a=b'],
    cmd: 'sed -e s=a=b= && git push -u origin a && git push -u a:b',
  },
  { environment: { name: 'production', id: 7 } },
  '{ // a comment\n  "n": 1.10, "list": ["a", /* b */ ], }',
  '[env]\n[server]\nport = 80\n[tokens]\ninput = 3',
  'the login and password are wrong on this machine',
  '--- PASS: TestParseConfig (0.00s)\nPASS: test-suite.sh',
  'On my machine the login page password validation is broken',
  { devDependencies: { jsonwebtoken: '^9.0.0', '@a/auth-token': 'workspace:*' }, ticket: 4821 },
  "fetch(url, {credentials: 'same-origin'}); token = oauth2Token // Ticket: ENG-12-login-bug",
  'console.log("token:", token, "user:", user); print("token: " + token + " ok")',
  'const token = req.headers.authorization?.split(" ")[1]; $token = $request->bearerToken();',
  'curl -H "Authorization: Bearer $TOKEN" h; export API_KEY=$(cat key.txt)',
  '{Authorization: `Bearer ${token}`, apiKey: process.env.KEY!}',
  'SET password = $1, secret = :secret; id-token: write; the Bearer token-based flow',
  '1: const token = read();\n2:\n+ - a: 1\n> 10: key',
  'machine learning password strength model\n[headers]\nNote: these are wrong',
  '@@\n+    secrets:\n+      - db_password',
  'fix ticket: PROJ-1234, see https://host/?code=404 and ssh://git@host/a',
  'src/auth/token:12: tests pass: 12/12',
  'call(token=self.access_token, api_key=api_key, secret=os.environ["A"])',
  'Token: 1500\ntoken: 128,000\nused token: 1.5k',
  { content: [{ token: 'Hello', logprob: -0.1, top_logprobs: [{ token: ' x2', logprob: -3 }] }] },
  [{ client_id: 'app', code: 'invalid_grant' }, { client_id: 7, code: 404 }, { code: 'E42x1' }],
  'https://host:8080/a@b https://host/@scope/pkg http://[::1]:80/a@b file://C:/Users/a@b',
  'http://host:${PORT}/@vite/client http://host:$PORT/a@b http://host:%d/?to=a@b',
  '[http://localhost:3000](http://localhost:3000/@me) postgres://host:5432/db?user=me@server',
  '[[headers]]\nname = "Accept"\nvalue = "text/html"\n[[bin]]\nname = "a"',
  'process.env.MODE = "test"\nenv.mode = "test";\nheaders.accept = "text/html"',
  '"""Reads the token:"""\nrun(1)\n"""More"""',
  'mysql -u root -p shop; mysql -p$PASS; mysql -p<password>; mysql -V && mkdir -pv a',
  'docker run --name mysql -p3306:3306 -u node:node -e HOME -e A=$A image sed -e s=a=b=',
  'find . -name mysql -print',
  'find mysql -user me -print0; cp -r mysql -pR a',
  'docker run --name mysql -p127.0.0.1:3306:3306',
  'docker run --network mysql -u 7 -p$PORT:3306 image',
  'gcc $(mysql_config --libs) mysql.c -pedantic-errors',
  'mysql -uroot -e "max_connections=5" -e "select \' -pv\'"',
  'apt install curl && docker run -u root:root image curl host; run -e a=b',
  { args: ['find', '.', '-name', 'mysql', '-print'], command: ['cp', 'mysql', '-pv', 'a'] },
  '[env]\nA = [\n  [1]\n]\n[server]\nport = 80 # http://host:80?to=a@b http://host:80#/@me',
  'find /var/lib/mysql -print; npm i git+ssh://host:me/repo@v1',
].map((value) => ({ value }));

t.test(
  'a position is known however it is spelt, and what only looks like one is kept',
  async (t) => {
    const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
    upstream.override = (_request, response) => (sendJson(response, {}), true);
    const post = async ([type, body], headers) => {
      await send(proxy.proxy, '/x', {
        method: 'POST',
        headers: { 'content-type': type, ...headers },
        body,
      });
      const [request, response] = ['request', 'response'].map((each) => proxy.records(each).at(-1));
      return request.body ?? response.requestBody;
    };
    for (const body of secret) {
      const shown = JSON.stringify(await post(body));
      t.ok(/REDACTED/.test(shown) && !/zq1z/.test(shown), body[1], { shown });
    }
    for (const document of harmless) t.strictSame(await post(json(document)), document);
    await post(json({}), { 'sec-websocket-protocol': 'chat, bearer, zq1z' });
    t.equal(
      proxy.records('request').at(-1).headers['sec-websocket-protocol'],
      'chat, bearer, [REDACTED]',
    );
  },
);

t.test('what is beside a credential keeps its digits and its spacing', async (t) => {
  const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
  const document = (key) => `{"id": 9007199254740993, "n": 1.10, "apiKey": "${key}"}`;
  const stored = async (type, body) => {
    upstream.override = (_request, response) => response.setHeader('content-type', type).end(body);
    await send(proxy.proxy, '/x');
    return readFileSync(captureFile(proxy.capture), 'utf8').trimEnd().split('\n').at(-1);
  };
  const [typed, shown] = ['zq1z', '[REDACTED]'].map(document);
  for (const type of ['application/json', 'text/plain'])
    t.ok((await stored(type, `${typed}\n`)).endsWith(`"body":${shown}}`), type);
  t.equal(JSON.parse(await stored('text/plain', `log: ${typed}`)).body, `log: ${shown}`);
  for (const last of ['{"token":"b"}', '1']) {
    const repeated = `{"id":9007199254740993,"a":{"apiKey":"zq1z"},"a":${last}}`;
    t.notMatch(await stored('application/json', repeated), 'zq1z', 'a repeated key hides nothing');
  }
});

t.test('a label, an error or a preference is not scrubbed from later text', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const reply = {
    errors: { password: ['is required'] },
    labels: { password: 'Password', forgotPassword: 'Forgot your password?' },
    error: { code: 'invalid_request' },
  };
  upstream.override = (_request, response) => (sendJson(response, reply), true);
  const headers = { cookie: 'tz=America/New_York' };
  await send(proxy.proxy, '/api/integration/x/connect', { headers });
  const text = 'Forgot your password? Password is required: invalid_request, America/New_York';
  await proxy.t3().prompt(text);
  t.equal(proxy.records('request').at(-1).facts.text, text);
});

t.test('a word after -p is a password only where mysql is the command', async (t) => {
  const { proxy } = await proxyToMock(t);
  const stored = async (text) => {
    await proxy.t3().prompt(text);
    return proxy.records('request').at(-1).facts.text;
  };
  for (const text of ['gcc mysql.c -pedantic-errors', 'gcc -o mysql -pedantic-errors'])
    t.equal(await stored(`${text}\nsee edantic-errors`), `${text}\nsee edantic-errors`);
  for (const lead of ['', 'a && ', 'A=1 ', 'sudo ', 'sh -c "', 'docker exec -it mysql '])
    t.equal(await stored(`${lead}mysql -proot`), `${lead}mysql -p[REDACTED]`);
  const flood = 'mysql '.repeat(200);
  t.equal(await stored(`${flood}-pzq1z`), `${flood}-p[REDACTED]`, 'even after many mentions');
});

t.test('a cookie or a code is scrubbed only if it could be a login', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const reply = { cookies: [{ name: 'view', value: 'compact-list' }] };
  upstream.override = (_request, response) => (sendJson(response, reply), true);
  const cookie = 'skin=solarized-dark; seen=2026-01-31; sid=my-own-login; a=k3j9x0q2m7';
  const codes = ['zh-Hant-TW', 'SUMMER2025', 'access_denied', 'hello+world', 'SplxlOBeZQQYbYS6'];
  await send(proxy.proxy, `/x?code=${codes.join('&code=')}`, { headers: { cookie } });
  const kept =
    'compact-list solarized-dark 2026-01-31 zh-Hant-TW SUMMER2025 access_denied hello world';
  await proxy.t3().prompt(`${kept} my-own-login k3j9x0q2m7 SplxlOBeZQQYbYS6`);
  t.equal(proxy.records('request').at(-1).facts.text, kept + ' [REDACTED]'.repeat(3));
});

t.test('the lines after a private key keep their numbers', async (t) => {
  const { proxy } = await proxyToMock(t);
  const [begin, end] = ['BEGIN', 'END'].map((word) => `-----${word} PRIVATE KEY-----`);
  await proxy.t3().prompt(`1: a\n2: ${begin}\n3: zq1z\n4: ${end}\n5: b`);
  t.equal(proxy.records('request')[0].facts.text, `1: a\n2: ${begin}[REDACTED]${end}\n5: b`);
});

t.test('updated JSON text reads as the value that it was given', async (t) => {
  const value = fc.jsonValue({ maxDepth: 3 }).map((each) => JSON.parse(JSON.stringify(each)));
  const agrees = (source, other, indent) =>
    [other, mapTexts(source, (text) => text.toUpperCase())].every((shown) =>
      isDeepStrictEqual(JSON.parse(updateText(JSON.stringify(source, null, indent), shown)), shown),
    );
  const property = fc.property(value, value, fc.nat(2), agrees);
  t.doesNotThrow(() => fc.assert(property, { seed: 11, numRuns: 3000 }));
});
