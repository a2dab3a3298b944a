// Puts real programs behind --forward, with nothing but the variables that `run` and `explore` set.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { forbiddenServer, httpsUpstream, TRUST_UPSTREAM } from '../support/forward.js';
import { cli, main, recordsOf, run, scratch } from '../support/proxy.js';
import { sendJson } from '../support/servers.js';

t.setTimeout(5 * 60_000);

const COMMIT = 'c0ffee'.padEnd(40, '0');
const PACKAGE = {
  name: 'thing',
  'dist-tags': { latest: '1.2.3' },
  versions: { '1.2.3': { name: 'thing', version: '1.2.3' } },
};

/** Answers as a git server does over plain files, and otherwise as an npm registry. */
function serve({ url }, response) {
  if (url.startsWith('/repo/info/refs')) response.end(`${COMMIT}\trefs/heads/main\n`);
  else if (url === '/repo/HEAD') response.end('ref: refs/heads/main\n');
  else sendJson(response, PACKAGE);
}

const URLLIB = 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())';
const NPM_FLAGS = ['--fetch-retries=0', '--no-update-notifier', '--prefer-online', '--cache=cache'];
const clients = {
  curl: [(url) => ['curl', '-fsS', `${url}/thing`], '1.2.3'],
  npm: [(url) => ['npm', 'view', 'thing', 'version', `--registry=${url}`, ...NPM_FLAGS], '1.2.3'],
  git: [(url) => ['git', 'ls-remote', `${url}/repo`], COMMIT],
  urllib: [(url) => ['python3', '-c', URLLIB, `${url}/thing`], '1.2.3'],
};

const SCENARIOS = `
scenarios:
  - { id: plain, expect: { client: [] } }
  - { id: error, rules: [{ id: error, action: fail, status: 503 }], expect: { client: [] } }
  - { id: reset, rules: [{ id: reset, action: reset }], expect: { client: [] } }
`;

/** Runs a command once in each scenario, and returns the capture's records. */
async function record(upstream, command, scenarios) {
  const cwd = scratch({ 'scenarios.yaml': SCENARIOS });
  const flags = ['--forward', '--upstream', upstream, '--rules', 'scenarios.yaml', '--tries', '1'];
  // npm would answer from its cache when the connection fails.
  flags.push('--reset', 'rm -rf cache');
  const chosen = scenarios.flatMap((id) => ['--scenario', id]);
  const { stdout, stderr } = await cli(['run', ...flags, ...chosen, '--', ...command], {
    cwd,
    env: TRUST_UPSTREAM,
  });
  const records = recordsOf(Object.values(JSON.parse(stdout).captures)[0]);
  return { records, stderr };
}

const outcomesIn = (records) =>
  records.filter(({ name }) => name === 'outcome').map(({ data }) => data);

for (const [name, [commandFor, output]] of Object.entries(clients)) {
  t.test(`${name} is recorded and faulted, and cannot reach another server`, async (t) => {
    const [upstream, forbidden] = [await httpsUpstream(t, serve), await forbiddenServer(t)];
    const url = upstream.url.replace('127.0.0.1', 'localhost');
    const { records } = await record(url, commandFor(url), ['plain', 'error', 'reset']);
    t.match(outcomesIn(records), [
      { status: 'completed', text: output },
      { status: 'failed' },
      { status: 'failed' },
    ]);
    const responses = records.filter(({ type }) => type === 'response');
    t.match(responses[0], { status: 200, injected: false });
    t.match(
      responses.filter(({ injected }) => injected),
      [{ status: 503 }, { outcome: 'reset' }],
    );

    const other = forbidden.url.replace('http:', 'https:');
    const refused = await record(url, commandFor(other), ['plain']);
    t.match(outcomesIn(refused.records), [{ status: 'failed' }]);
    t.match(refused.stderr, `--upstream NAME=${other}`);
    t.equal(forbidden.reached, 0);
  });
}

/** Its bug is that it takes an error reply for an empty list. */
const CARELESS_CLIENT = `
import json, sys, urllib.error, urllib.request
try:
    print(len(json.load(urllib.request.urlopen(sys.argv[1], timeout=1))))
except urllib.error.HTTPError:
    print(0)
except Exception:
    sys.exit(1)
`;

t.test('explore finds a planted bug on two jobs, and its command repeats it', async (t) => {
  const upstream = await httpsUpstream(t, (_request, response) => sendJson(response, [1, 2]));
  const options = { cwd: scratch({ 'client.py': CARELESS_CLIENT }), env: TRUST_UPSTREAM };
  const flags = ['--forward', '--upstream', upstream.url, '--jobs', '2', '--depth', '1'];
  const command = ['python3', 'client.py', `${upstream.url}/items`];
  const { code, stdout, stderr } = await cli(
    ['explore', ...flags, '--patience', '10s', '--', ...command],
    options,
  );
  t.equal(code, 1, stderr);
  const report = readFileSync(JSON.parse(stdout).report, 'utf8');
  t.match(report, 'wrong-result');
  const [repeat] = /faultline run --forward [^`\n]*/.exec(report);
  const faultline = `faultline() { "${process.execPath}" "${main}" "$@"; }`;
  t.match(await run('bash', ['-c', `${faultline}\n${repeat}`], options), {
    code: 1,
    stderr: 'FAIL',
  });
});
