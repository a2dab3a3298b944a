// Runs scripts on the real T3. test/t3-scripts.test.js covers the scripts that are refused.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, recordsOf, scratch } from '../support/proxy.js';

t.setTimeout(900_000);

const SCRIPTS = `
scenarios:
  - id: stop-then-send
    setup:
      script:
        - { send: hello, model: slow }
        - { wait: running }
        - stop
        - { wait: end }
        - { shell: cat notes.txt; exit 3 }
        - { send: again, model: tool }
    expect: &completes
      any: { notes: [{ name: outcome, data: { status: completed } }] }

  - id: hints
    setup: { stopAt: running, followUp: true }
    expect: *completes

  - id: steer
    setup: { thread: running, script: [{ wait: running }, { send: more }, { wait: accepted }] }
    expect: *completes

  - id: two-projects
    setup:
      script:
        - { send: hello, model: slow }
        - { wait: running }
        - { thread: second, project: other }
        - { send: Reply at length. }
        - { wait: end }
    expect: *completes

  - id: new-worktree
    setup:
      before:
        - { thread: main, branch: topic, worktree: true }
        - { shell: git -C "$FAULTLINE_WORKTREE" commit --allow-empty -m Mine }
      script: [send]
    expect: *completes

  - id: delete-after-checkpoint
    audits: server
    setup:
      before: [{ thread: main, branch: topic, worktree: true }]
      script: [send, { wait: end }, { delete: worktree }]
    expect:
      any:
        ignoreOtherEvents: true
        events:
          - { upstream: t3, event: thread.session-set, facts: { status: running } }
          - { upstream: t3, event: &activity thread.activity-appended, facts: { activity: checkpoint.captured }, count: 1 }
          - { upstream: t3, event: *activity, facts: { activity: checkpoint.capture.failed }, count: 0 }
`;

const { code, stdout, stderr } = await cli(
  ['run', '--driver', 't3', '--side', 't3=released', '--rules', 'mine.yaml', '--patience', '90s'],
  { cwd: scratch({ 'mine.yaml': SCRIPTS }) },
);
const [capture] = JSON.parse(stdout).captures;
// The capture is deleted afterwards, so a failure shows what T3 reported.
const statuses = recordsOf(capture, 'note')
  .filter(({ name }) => name === 't3-status')
  .map(({ attempt, data }) => `${attempt} ${data.status}`);
t.equal(code, 0, 'every script completes', { stderr, statuses });

function notesOf(scenario, name) {
  const notes = recordsOf(capture, 'note');
  const { attempt } = notes.findLast((note) => note.attempt?.startsWith(`${scenario}-t3-`));
  return notes.filter((it) => it.attempt === attempt && it.name === name).map(({ data }) => data);
}

const savedThread = (scenario, name) =>
  JSON.parse(readFileSync(join(capture, notesOf(scenario, name)[0].file), 'utf8')).thread;

t.test("each turn has a note, and the outcome is the last turn's", async (t) => {
  t.has(notesOf('stop-then-send', 't3-turn'), [
    { turn: 1, status: 'completed', text: '' },
    { turn: 2, status: 'completed', text: 'Done.' },
  ]);
  t.strictSame(notesOf('stop-then-send', 'outcome'), [
    { status: 'completed', text: 'Done.', clientStatus: 'ready' },
  ]);
  t.strictSame(notesOf('stop-then-send', 'server-outcome'), [
    { status: 'finished', text: 'Done.', client: 'completed' },
  ]);
});

t.test('the model answers the message that follows a stopped one', async (t) => {
  t.equal(notesOf('hints', 'outcome')[0].text, 'One, two, three, four, five. Done.');
});

t.test("a shell step's output and exit code become a note", async (t) => {
  t.has(notesOf('stop-then-send', 'shell'), [{ output: 'A file to attach.\n', exitCode: 3 }]);
});

t.test('the saved thread is kept, with its messages and its tool call', async (t) => {
  const { messages, activities } = savedThread('stop-then-send', 't3-thread.json');
  t.equal(messages.filter(({ role }) => role === 'user').length, 2);
  const tool = activities.find(({ kind }) => kind === 'tool.completed');
  t.match(JSON.stringify(tool), 'A file to attach.');
});

t.test('a message to a running turn joins it', async (t) => {
  t.equal(notesOf('steer', 't3-turn').length, 1);
  t.equal(notesOf('steer', 'outcome')[0].text.endsWith('Done.'), true);
});

t.test('a second project finishes while the first waits for its model', async (t) => {
  const text = 'One, two, three, four, five. Done.';
  t.has(notesOf('two-projects', 't3-turn'), [
    { thread: 'second', text },
    { thread: 'main', text: 'Done.' },
  ]);
  t.equal(notesOf('two-projects', 'outcome')[0].text, text);
  t.not(
    savedThread('two-projects', 't3-thread.json').projectId,
    savedThread('two-projects', 't3-thread-second.json').projectId,
  );
});

t.test('a thread works in its worktree', async (t) => {
  t.has(notesOf('new-worktree', 'git-state'), [
    {
      project: { branch: 'main', commit: 'First commit' },
      worktree: { state: 'original', branch: 'topic', commit: 'Mine' },
      promptDirectory: 'worktree',
    },
  ]);
});

t.test('a stuck driver says what it waits for, and a wrong script gets no log of T3', async (t) => {
  const rules = `
scenarios:
  - id: reply-dropped
    rules:
      - { id: reply, match: { upstream: t3, facts: { frame: Exit, command: thread.turn.start } }, action: drop }
    expect: &ends { any: { notes: [outcome] } }
  - id: end-dropped
    rules:
      - { id: end, match: { upstream: t3, event: thread.session-set, facts: { status: ready } }, action: drop }
    expect: *ends
  - id: no-worktree
    # The restart makes this scenario wait until the others have ended.
    setup: { script: [{ delete: worktree }, { restart: opencode }, send] }
    expect: *ends
`;
  const cwd = scratch({ 'mine.yaml': rules });
  const flags = ['--side', 't3=released', '--rules', 'mine.yaml', '--patience', '20s'];
  const { code, stderr } = await cli(['run', '--driver', 't3', ...flags], { cwd });
  t.equal(code, 2);
  t.match(stderr, 'delete: this thread has no worktree');
  t.notMatch(stderr, "T3's output");
  const [folder] = readdirSync(join(cwd, 'captures'));
  const notes = recordsOf(join(cwd, 'captures', folder), 'note');
  for (const [id, error] of [
    ['reply-dropped', "the driver was waiting for T3's reply to thread.turn.start"],
    ['end-dropped', 'the driver was waiting for T3 to report the end of the turn'],
  ]) {
    const { data } = notes.find((it) => it.name === 'outcome' && it.attempt.startsWith(id));
    t.match(data, { status: 'stuck', error });
  }
});
