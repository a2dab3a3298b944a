// What a report tells a client's maintainer about each failure.
import { join } from 'node:path';
import t from 'tap';
import { faultline } from './support/planted.js';
import { cli, root, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

t.test("a failure has the client's own error and recovery requests, and its release", async (t) => {
  const { stdout } = await cli(['report', join(root, 'test/samples/format-1-3e7da04/t3')]);
  t.match(stdout, 'Scenario: The prompt is taken and its reply is lost.');
  t.match(stdout, 'error, with the error "fetch failed" (L787)');
  t.match(stdout, /L1402 .* GET \/session\/status\S* -> 200/);
  t.match(stdout, '| T3 version | 0.0.42 |');
  t.notMatch(stdout, /commit/i);
});

t.test('every format has what a command printed, and how to repeat its failure', async (t) => {
  const { url } = await httpUpstream(t, (_request, response) => response.end('ok'));
  const scenario = {
    id: 'gives-up',
    description: 'It must survive one error.',
    rules: [{ id: 'once', match: { path: '/items' }, action: 'fail', status: 503, times: 1 }],
    expect: { any: { notes: [{ name: 'outcome', data: { status: 'completed' } }] } },
  };
  const folder = scratch({ 'rules.json': JSON.stringify({ scenarios: [scenario] }) });
  const script = `curl -s "$FAULTLINE_PROXY_URL/items" "$FAULTLINE_PROXY_URL/help" >/dev/null
    seq 2000 >&2; printf '\\033[31m<%s>\\n' i >&2; echo no $((6 * 7)); exit 3`;
  const flags = ['--upstream', url, '--rules', join(folder, 'rules.json')];
  const { captures } = await faultline('run', ...flags, '--', 'sh', '-c', script);
  const report = async (format) => (await cli(['report', ...captures, '--format', format])).stdout;

  const { failure } = JSON.parse(await report('json')).scenarios[0].sides.client;
  t.match(failure, {
    description: scenario.description,
    command: /^faultline run .*--scenario gives-up -- sh -c /,
    client: {
      outcome: { status: 'failed', exitCode: 3 },
      stdout: 'no 42',
      stderr: /^1\n2\n[^]*\(1977 lines left out\)[^]*\n2000\n<i>$/,
      requestsAfterFault: [{ url: '/help', status: 200 }],
    },
  });
  for (const format of ['md', 'html', 'junit']) {
    const text = await report(format);
    for (const part of [scenario.description, 'exit code 3', 'no 42', '--scenario gives-up'])
      t.match(text, part, `${format} has "${part}"`);
    t.notMatch(text, '<i>');
  }
});
