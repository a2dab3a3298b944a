import t from 'tap';
import { send } from './support/clients.js';
import { proxyToMock } from './support/proxy.js';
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
  ].map(json),
  ...[
    'Authorization: Splunk zq1z',
    'authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=zq1z',
    'password = """zq1z"""',
    'Cookie: a="x y"; b=zq1z',
    'curl -H "X-Team: zq1z" https://host',
    '\u001b[32mpassword\u001b[0m=zq1z',
    '> -----BEGIN PRIVATE KEY-----\n> zq1z\n> -----END PRIVATE KEY-----',
  ].map(plain),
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
  'fix ticket: PROJ-1234, see https://host/?code=404 and ssh://git@host/a',
  'src/auth/token:12: tests pass: 12/12',
  'call(token=self.access_token, api_key=api_key, secret=os.environ["A"])',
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
