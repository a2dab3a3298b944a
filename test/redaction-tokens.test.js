// Every token here is made up while the test runs, so that no text in the repository looks like a key.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import fc from 'fast-check';
import t from 'tap';
import { hideTokens, TOKEN_PREFIXES } from '../dist/redaction/token-shapes.js';
import { send } from './support/clients.js';
import { captureFile, proxyToMock, root } from './support/proxy.js';
import { wired } from './support/taps.js';

const UPPER = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const HEX = '0123456789abcdef';
const ALPHANUMERIC = `${UPPER}abcdefghijklmnopqrstuvwxyz0189`;

let seed = 0;
function random(length, alphabet = ALPHANUMERIC) {
  const character = fc.noBias(fc.constantFrom(...alphabet));
  return fc.sample(character, { seed: ++seed, numRuns: length }).join('');
}
const urlSafe = (length) => `${random(length - 2, `${ALPHANUMERIC}-_`)}7a`;
const encoded = (value, encoding) => Buffer.from(JSON.stringify(value)).toString(encoding);
const withEach = (prefixes, rest) => prefixes.split(' ').map((prefix) => prefix + rest());

const knownToSecretlint = () => [
  ...withEach('AKIA ASIA AGPA AIDA AIPA ANPA ANVA AROA', () => random(16, UPPER)),
  ...withEach('ghp_ gho_ ghu_ ghs_ ghr_ npm_', () => random(36)),
  ...withEach('shpat_ shpca_ shppa_ shpss_', () => random(32, HEX)),
  ...withEach('xoxa- xoxb- xoxo- xoxp- xoxr- xapp-', () => `1-${random(12, HEX)}-${random(24)}`),
  ...withEach('sk-proj- sk-svcacct- sk-admin-', () => `${urlSafe(74)}T3BlbkFJ${urlSafe(74)}`),
  `sk-${random(20)}T3BlbkFJ${random(20)}`,
  `sk-ant-api03-${urlSafe(93)}AA`,
  `github_pat_${random(22)}_${random(59)}`,
  `lin_api_${random(40)}`,
  `SG.${random(22)}.${random(43)}`,
  `ops_${encoded({ secretKey: random(90) }, 'base64')}`,
];
const others = () => [
  ...withEach('sk_live_ sk_test_ rk_live_ rk_test_ whsec_', () => random(24)),
  ...withEach('glpat- gldt- glrt- glptt-', () => urlSafe(20)),
  ...withEach('hvs. hvb. hvr. ya29. GOCSPX- dckr_pat_ dckr_oat_', () => `1${urlSafe(27)}`),
  ...withEach('dop_v1_ doo_v1_ dor_v1_ sk-or-v1-', () => random(64, HEX)),
  ...withEach('xoxc- xoxe- xoxs-', () => `1-${random(40)}`),
  ...withEach('gsk_ ntn_ pplx- glsa_ glc_', () => random(52)),
  ...withEach('xai- ATATT3 pypi-AgE', () => random(80)),
  ...withEach('sk- dapi', () => random(32, HEX)),
  `ABIA${random(16, UPPER)}`,
  `AGE-SECRET-KEY-1${random(58, UPPER)}`,
  `AIza${urlSafe(35)}`,
  `hf_${random(34)}`,
  `hooks.slack.com/services/T${random(8, UPPER)}/B${random(8, UPPER)}/${random(24)}`,
  `${encoded({ alg: 'HS256' }, 'base64url')}.${encoded({ sub: random(8) }, 'base64url')}.${urlSafe(43)}`,
  `${encoded({ alg: 'dir' }, 'base64url')}..${urlSafe(16)}.${urlSafe(40)}.${urlSafe(22)}`,
];
const allTokens = () => [...knownToSecretlint(), ...others()];

/** What the scanners of secretlint's preset report in a text. */
async function secretlint(content) {
  const reports = [];
  const context = {
    createTranslator: () => (messageId) => messageId,
    report: ({ message }) => reports.push(message),
  };
  for (const rule of rules.filter(({ meta }) => meta.type === 'scanner'))
    await rule.create(context, { enableIDScanRule: true }).file({ content, ext: '.txt' });
  return reports;
}

t.test('each token is hidden whole, whatever stands beside it', async (t) => {
  const tokens = allTokens();
  const untested = TOKEN_PREFIXES.filter((prefix) => !tokens.some((it) => it.startsWith(prefix)));
  t.strictSame(untested, []);
  const surroundings = ['@', 'use @.', '"@"', 'a\\n@\\n', 'a%20@%20', '\x1b[1m@\x1b[0m', 'é@, @'];
  for (const text of surroundings) {
    const isHidden = (token) =>
      hideTokens(text.replaceAll('@', token)) === text.replaceAll('@', '[REDACTED]');
    t.strictSame(
      tokens.filter((token) => !isHidden(token)),
      [],
      JSON.stringify(text),
    );
  }
});

t.test('secretlint finds the made-up tokens, and nothing once they are hidden', async (t) => {
  const webhook = `https://${others().find((token) => token.startsWith('hooks'))}`;
  for (const token of [...knownToSecretlint(), webhook]) {
    const text = `try ${token} next`;
    t.not((await secretlint(text)).length, 0, `secretlint knows ${token.slice(0, 6)}`);
    t.strictSame(await secretlint(hideTokens(text)), []);
  }
});

for (const bodies of ['facts', 'full'])
  t.test(`no token reaches a capture with --bodies ${bodies}`, async (t) => {
    const { proxy, upstream } = await proxyToMock(t, { bodies });
    const planted = [];
    // Each place gets tokens of its own, so that none is hidden only because it was remembered.
    const fresh = (make) => {
      const tokens = make();
      planted.push(...tokens);
      return tokens.join(' ');
    };
    const one = () => fresh(() => [`ghp_${random(36)}`]);
    const all = () => fresh(allTokens);
    const post = (type, body) =>
      send(proxy.proxy, '/x', { method: 'POST', headers: { 'content-type': type }, body });

    await proxy.api('POST', '/attempts', {
      id: 'a',
      directory: `/${one()}`,
      rules: [{ id: 'r', match: { path: `/${one()}` }, action: 'fail', body: one() }],
    });
    await proxy.t3().prompt(`here they are: ${all()}`);
    t.match(proxy.records('request').at(-1).facts.text, /^here they are:( \[REDACTED\])+$/);
    await proxy.client.note({ name: one(), data: { text: all(), id: one(), [one()]: 1 } });

    upstream.override = (request, response) => {
      const data = JSON.stringify({ type: one(), data: { sessionID: one(), text: all() } });
      const type = request.url === '/api/event' ? 'text/event-stream' : 'text/plain';
      response.writeHead(200, { 'content-type': type, 'x-note': one() });
      return (response.end(`event: ${one()}\nid: ${one()}\ndata: ${data}\n\n`), true);
    };
    await send(proxy.proxy, '/api/event');
    await send(proxy.proxy, `/api/session/${one()}?q=a+${one()}&${one()}`, {
      headers: { 'x-note': one(), 'x-opencode-directory': `/${one()}` },
    });
    await send(proxy.proxy, `/api/skill?location[directory]=/${one()}`);
    await post('application/json', JSON.stringify({ text: all() }));
    await post('application/json', JSON.stringify({ AccessKeyId: one(), [one()]: [one()] }));
    await post('application/json', `{"a":"\\u0067${one().slice(1)}"}`);
    await post('application/x-www-form-urlencoded', `a=${encodeURIComponent(all())}`);
    await post('application/json', JSON.stringify({ large: `${'a '.repeat(600_000)}${one()}` }));
    await post('application/yaml', `id: ${one()}`);
    const part = `Content-Disposition: form-data; name="a"; filename="${one()}"\r\n\r\n${one()}`;
    await post('multipart/form-data; boundary=b', `--b\r\n${part}\r\n--b--\r\n`);
    const { body: ended } = await proxy.api('POST', '/attempts/a/end');
    await proxy.close();

    const written = readFileSync(captureFile(proxy.capture), 'utf8') + JSON.stringify(ended);
    const leaks = (line) => planted.some((token) => line.includes(token.slice(-14)));
    t.strictSame(written.split('\n').filter(leaks), []);
    t.strictSame(await secretlint(written), []);
  });

for (const bodies of ['facts', 'full'])
  t.test(`no token on stdio reaches a capture with --bodies ${bodies}`, async (t) => {
    const { proxy, client, agent } = await wired(t, { bodies });
    const [asked, answered] = [allTokens(), allTokens()];
    const say = (side, message) =>
      side.says.write(`${JSON.stringify({ jsonrpc: '2.0', id: asked[0], ...message })}\n`);
    const prompt = [{ type: 'text', text: asked.join(' ') }];
    say(client, { method: 'session/prompt', params: { sessionId: asked[1], prompt } });
    const [heard] = await once(agent.hears, 'data');
    t.match(heard.toString(), asked[2], 'the agent gets the real tokens');
    say(agent, { error: { code: 1, message: `no: ${answered[0]}`, data: answered } });
    const { rpcError } = await proxy.wait({
      type: 'response',
      label: proxy.records('request').at(-1).label,
    });
    t.equal(rpcError.message, 'no: [REDACTED]');
    const written = readFileSync(captureFile(proxy.capture), 'utf8');
    t.strictSame(
      [...asked, ...answered].filter((token) => written.includes(token.slice(-14))),
      [],
    );
  });

t.test('hashes, IDs and names that only resemble a token are kept', async (t) => {
  const harmless = [
    ...[32, 40, 64].map((length) => random(length, HEX)),
    ...fc.sample(fc.uuid(), { seed: 1, numRuns: 5 }),
    ...withEach('ses_ msg_ prt_ evt_ call_ toolu_ chatcmpl- pk_live_ task- risk_test_', () =>
      random(26),
    ),
    `sha512-${random(86)}==`,
    encoded({ cursor: random(40) }, 'base64url'),
    ...'sk-admin-dashboard-sidebar-container npm_config_registry hf_hub_download ghp_… sk-ant-api03-… xoxb-your-bot-token-here SG.Settings.load ASIA'.split(
      ' ',
    ),
  ];
  t.strictSame(harmless.map(hideTokens), harmless);
});

t.test('real captures, source files and docs lose nothing', async (t) => {
  const files = ['test/samples', 'src', 'docs'].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true })
      .filter((name) => /\.(?:ndjson|ts|md)$/.test(name))
      .map((name) => join(root, folder, name)),
  );
  t.ok(files.some((file) => file.endsWith('t3.ndjson')));
  const changed = files.filter((file) => {
    const text = readFileSync(file, 'utf8');
    return hideTokens(text) !== text;
  });
  t.strictSame(changed, []);
});
