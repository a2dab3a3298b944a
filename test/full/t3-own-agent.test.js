// The real T3 on an ACP agent of the user's own, with expectations about T3's own events.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, manifestOf, recordsOf, root, scratch } from '../support/proxy.js';

t.setTimeout(600_000);

const SCENARIOS = `scenarios:
  - id: tool-then-failure
    audits: server
    expect:
      any:
        steps: [{ label: P, result: error }]
        events:
          - &status { upstream: t3, event: thread.session-set, facts: { status: starting } }
          - { upstream: t3, event: thread.session-set, facts: { status: running } }
          - &tool { upstream: t3, event: thread.activity-appended, facts: { activity: tool.updated }, count: 1 }
          - { upstream: t3, event: thread.session-set, facts: { status: error } }
          - { upstream: t3, event: thread.activity-appended }
  - id: wrong-order
    audits: server
    expect:
      any:
        events:
          - *status
          - { upstream: t3, event: thread.session-set, facts: { status: running } }
          - { upstream: t3, event: thread.session-set, facts: { status: error } }
          - *tool
  - id: rpc-cut
    rules:
      - id: cut-rpc
        match: { upstream: t3, event: thread.session-set, facts: { status: running } }
        action: cut
    expect:
      any:
        notes: [{ name: outcome, data: { status: failed, error: "T3's WebSocket has closed" } }]
`;

const agent = join(root, 'test/support/failing-agent.js');
const { stdout, stderr } = await cli(
  [
    ['run', '--driver', 't3', '--side', 't3=released', '--profile', 'acp'],
    ['--agent', `node "${agent}"`, '--rules', 'mine.yaml', '--tries', '1'],
  ].flat(),
  { cwd: scratch({ 'mine.yaml': SCENARIOS }) },
);
t.ok(stdout, 'the run ends with a report', { stderr });
const {
  captures: [capture],
  report,
} = JSON.parse(stdout);
const summaries = recordsOf(capture, 'attempt.end').map(({ summary }) => summary);

t.test("a scenario can expect the order of T3's events, and fault the RPC", async (t) => {
  t.strictSame(
    Object.fromEntries(summaries.map(({ scenario, verdict }) => [scenario, verdict.result])),
    { 'tool-then-failure': 'PASS', 'wrong-order': 'FAIL', 'rpc-cut': 'PASS' },
    'the verdicts',
    { stderr },
  );
});

t.test('the report shows the tool call and then the failure', async (t) => {
  const [, lines] = /attempt tool-then-failure-t3-1 in(.*?)```/s.exec(readFileSync(report, 'utf8'));
  t.match(lines, /activity-appended \(tool\.updated\).*session-set \(error/s);
});

t.test("the manifest has the agent's hash", async (t) => {
  const hash = createHash('sha256').update(readFileSync(agent)).digest('hex');
  t.match(manifestOf(capture).meta.agentSha256, `${hash} (failing-agent.js)`);
  t.equal(manifestOf(capture).agentName, 'failing-agent');
});
