import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { openSession } from '../support/acp.js';
import { main, manifestOf, recordsOf, scratch } from '../support/proxy.js';
import { openCodeFixture } from '../support/real.js';

t.setTimeout(300_000);

t.test("the SDK's client completes a turn on the real `opencode acp`", async (t) => {
  const fixture = await openCodeFixture(t);
  const { binary } = fixture.opencode;
  const [cwd, captures] = [fixture.newProject(), scratch()];
  const args = [main, 'stdio', '--captures', captures, '--', binary, 'acp'];
  const tap = spawn(process.execPath, args, { cwd, env: fixture.opencode.environment });
  t.teardown(() => tap.kill('SIGKILL'));
  let stderr = '';
  tap.stderr.on('data', (chunk) => (stderr += chunk));

  const { say } = await openSession(1, tap.stdin, tap.stdout, { cwd });
  t.match(await say('hello'), { status: 'completed', text: 'Done.' });
  tap.stdin.end();
  t.strictSame(await once(tap, 'exit'), [0, null]);

  const { capture } = JSON.parse(/^\{"control.*/m.exec(stderr)[0]);
  t.strictSame(
    recordsOf(capture, 'request').map(({ label, directory }) => [label, directory]),
    [
      ['initialize', undefined],
      ['session-new', cwd],
      ['P', cwd],
    ],
  );
  t.match(recordsOf(capture, 'response').at(-1), { facts: { stopReason: 'end_turn' } });
  t.ok(recordsOf(capture, 'message').some(({ kind }) => kind === 'text'));
  t.has(manifestOf(capture), { acpVersion: 1, agentName: 'OpenCode', agentVersion: '2.2.5' });
});
