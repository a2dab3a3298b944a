import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { argumentsOf } from '../support/pages.js';
import { cli, manifestOf, recordsOf, scratch } from '../support/proxy.js';

t.setTimeout(900_000);

const WHOLE_REPLY = 'One, two, three, four, five. Done.';
const PLAIN = 't3-plain-turn-t3-1';
const VERDICTS = {
  't3-plain-turn': 'PASS',
  't3-follow-up': 'PASS',
  't3-stop': 'PASS',
  't3-stop-then-send': 'PASS',
  't3-model-error': 'PASS',
  't3-tool-call': 'PASS',
  't3-prompt-fails': 'PASS',
  't3-prompt-reply-lost': 'FAIL',
  't3-end-late': 'PASS',
  't3-end-twice': 'PASS',
  't3-end-lost': 'FAIL',
  't3-end-overtaken': 'PASS',
  't3-start-overtaken': 'PASS',
  't3-stream-cut': 'FAIL',
  't3-stream-stalled': 'PASS',
  'worktree-kept': 'PASS',
  'worktree-deleted': 'PASS',
  'worktree-branch-deleted': 'FAIL',
  'worktree-project-detached': 'FAIL',
  'worktree-project-returns': 'FAIL',
};

const [cwd, temporary] = [scratch(), scratch()];
const { code, stdout, stderr } = await cli(argumentsOf('docs/t3.md', 0), {
  cwd,
  env: { TMPDIR: temporary },
});
t.equal(code, 1, 'some scenarios FAIL on this build', { stderr });
const [capture] = JSON.parse(stdout).captures;

t.test(
  'each scenario has its verdict, and those that need OpenCode 2.x are listed as not run',
  async (t) => {
    const rows = stderr.matchAll(/^ {2}(\S+)-t3-\d+ +(\S+)/gm);
    t.strictSame(Object.fromEntries([...rows].map(([, id, result]) => [id, result])), VERDICTS);
    t.match(stderr, /Not run: subagent-order.*R01-R19 and the subagents suite need OpenCode 2\.x/);
  },
);

t.test('the manifest says what was run', async (t) => {
  const { meta, opencodeVersion } = manifestOf(capture);
  t.match(meta, { t3Version: '0.0.42', model: 'standin/echo' });
  t.equal(opencodeVersion, '1.18.34');
});

t.test("T3's receipts and status changes are on the timeline", async (t) => {
  const notes = recordsOf(capture, 'note');
  const of = (id, name) =>
    notes.filter((it) => it.attempt === `${id}-t3-1` && it.name === name).map(({ data }) => data);
  t.strictSame(
    of('t3-stop', 't3-receipt').map(({ command }) => command),
    ['project.create', 'thread.create', 'thread.turn.start', 'thread.turn.interrupt'],
  );
  t.strictSame(
    of('t3-plain-turn', 't3-status')
      .map(({ status }) => status)
      .slice(-2),
    ['running', 'ready'],
  );
  t.strictSame(of('t3-end-lost', 'outcome'), [
    { status: 'stuck', text: WHOLE_REPLY, clientStatus: 'running' },
  ]);
  t.strictSame(
    ['t3-plain-turn', 't3-stop', 't3-model-error', 't3-prompt-fails', 't3-prompt-reply-lost']
      .flatMap((id) => of(id, 'server-outcome'))
      .map(({ client, status }) => `${client}, ${status}`),
    [
      'completed, finished',
      'stopped, stopped',
      'failed, failed',
      'failed, not-started',
      'failed, finished',
    ],
  );
});

t.test('each attempt has its own traffic on all three links', async (t) => {
  const requests = recordsOf(capture, 'request');
  const { directory } = recordsOf(capture, 'attempt.start').find((it) => it.attempt === PLAIN);
  const own = requests.filter(({ attempt }) => attempt === PLAIN);
  t.strictSame([...new Set(own.map((it) => it.directory))], [directory]);
  t.equal(own.filter(({ upstream }) => upstream === 'model').length, 1);
  const frames = recordsOf(capture, 'message').filter(
    ({ attempt, upstream }) => attempt === PLAIN && upstream === 't3',
  );
  t.equal(frames.filter(({ facts }) => facts.frame === 'Request' && facts.text).length, 1);
  t.equal(new Set(frames.flatMap(({ session }) => session ?? [])).size, 1, 'one thread');
});

t.test('an abort outside an attempt is marked as clean-up', async (t) => {
  const aborts = recordsOf(capture, 'request').filter(
    (it) => it.label === 'interrupt' && !it.attempt,
  );
  t.strictSame([...new Set(aborts.map(({ cleanUp }) => cleanUp))], [true]);
});

t.test('a worktree whose branch is gone comes back on the tag, and not on a branch', async (t) => {
  const { data } = recordsOf(capture, 'note').findLast(
    ({ attempt, name }) => attempt?.startsWith('worktree-branch-deleted') && name === 'git-state',
  );
  t.has(data, { turn: 2, branchCommit: null, worktree: { state: 'recreated', branch: null } });
});

t.test('no output holds a secret', async (t) => {
  const files = readdirSync(capture, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
  // The shapes of OpenCode's password, key and header, and of T3's two tokens.
  const secret = /(?<!\w)[\da-f]{24}(?!\w)|Basic b3Blb|eyJ[\w-]{20}|token[:=] ?[A-Z\d]{8}/;
  t.strictSame(
    [stdout, stderr, ...files].flatMap((text) => secret.exec(text) ?? []),
    [],
  );
});

t.test('no file or process is left', { skip: !existsSync('/proc/self/cwd') }, async (t) => {
  t.strictSame(
    readdirSync(temporary).filter((name) => name.startsWith('faultline')),
    [],
  );
  const left = readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(temporary);
    } catch {
      return false;
    }
  });
  t.strictSame(left, []);
});
