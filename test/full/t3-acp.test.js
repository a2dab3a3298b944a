import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, manifestOf, recordsOf, scratch } from '../support/proxy.js';
import { openCodeFixture } from '../support/real.js';

t.setTimeout(900_000);

// A wrapper copies OpenCode's stdin to a file, so that the test knows which tokens to look for.
const [cwd, temporary, spy] = [scratch(), scratch(), scratch()];
const [heard, opencode] = [join(spy, 'heard'), join(spy, 'opencode')];
const { binary } = (await openCodeFixture(t)).opencode;
writeFileSync(opencode, `#!/bin/sh\ntee -a '${heard}' | '${binary}' "$@"\n`, { mode: 0o755 });

const options = ['--profile', 'acp', '--opencode', opencode, '--bodies', 'full'];
const { code, stdout, stderr } = await cli(
  ['run', '--driver', 't3', '--side', 't3=released', '--patience', '25s', ...options],
  { cwd, env: { TMPDIR: temporary } },
);
t.equal(code, 1, 'a scenario FAILs on this build', { stderr });
const [capture] = JSON.parse(stdout).captures;

t.test(
  'each scenario has its verdict, and those that need ACP 2 are listed as not run',
  async (t) => {
    const rows = stderr.matchAll(/^ {2}(acp-\S+)-t3-\d+ +(\S+)/gm);
    t.strictSame(Object.fromEntries([...rows].map(([, id, result]) => [id, result])), {
      'acp-plain-turn': 'PASS',
      'acp-prompt-fails': 'PASS',
      'acp-follow-up': 'PASS',
      'acp-reply-late': 'PASS',
      'acp-reply-lost': 'FAIL',
      'acp-agent-dies': 'PASS',
    });
    t.match(stderr, /Not run: acp-idle-error, .*written for ACP version 2/);
    t.has(manifestOf(capture), { acpVersion: 1, agentVersion: '2.2.5' });
    const plain = recordsOf(capture, 'note').find(
      ({ attempt, name }) => attempt === 'acp-plain-turn-t3-1' && name === 'outcome',
    );
    t.strictSame(plain.data, { status: 'completed', text: 'Done.', clientStatus: 'ready' });
  },
);

t.test("each of OpenCode's turns asks the model in its own attempt", async (t) => {
  const starts = new Map(recordsOf(capture, 'attempt.start').map((it) => [it.attempt, it]));
  const asked = recordsOf(capture, 'request').filter((it) => it.upstream === 'model' && it.attempt);
  t.ok(asked.some(({ attempt }) => attempt === 'acp-plain-turn-t3-1'));
  for (const { attempt, directory } of asked) t.equal(directory, starts.get(attempt).directory);
});

t.test("the login's success is tagged, and is in no attempt", async (t) => {
  const logins = recordsOf(capture, 'request').filter(({ method }) => method === 'authenticate');
  const replies = recordsOf(capture, 'response').filter(({ exchange }) =>
    logins.some((login) => login.exchange === exchange),
  );
  t.strictSame(
    [...new Set(replies.map(({ origin, rule, attempt }) => `${origin} ${rule} ${attempt}`))],
    ['HARNESS / injected accept-authenticate undefined'],
  );
});

t.test("T3's MCP token is in no output, and no temporary folder is left", async (t) => {
  const tokens = [...readFileSync(heard, 'utf8').matchAll(/"Bearer ([^"]+)"/g)].map(([, it]) => it);
  t.ok(tokens.length > 0);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
  const output = [stdout, stderr, ...files].join('\n');
  t.match(output, '{"name":"Authorization","value":"[REDACTED]"}');
  t.strictSame(
    tokens.filter((token) => output.includes(token)),
    [],
  );
  t.strictSame(
    readdirSync(temporary).filter((name) => name.startsWith('faultline')),
    [],
  );
});
