import { spawnSync } from 'node:child_process';
import t from 'tap';
import { runCheck } from '../dist/runner/check.js';
import { outcomeOfExit } from '../dist/runner/crash.js';

function crashOfNode(code) {
  const args = ['--input-type=module', '-e', code];
  const { status, signal, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  return outcomeOfExit({ exitCode: status, signalCode: signal }, stderr).crash;
}
const crashOf = (exitCode, ...lines) =>
  outcomeOfExit({ exitCode, signalCode: null }, `${lines.join('\n')}\n`).crash;

t.test('Node crashes on an uncaught error, and not on one that it logs', async (t) => {
  t.equal(crashOfNode('throw new TypeError("no body")'), 'uncaught error: TypeError: no body');
  t.equal(crashOfNode('Promise.reject(new Error("late"))'), 'uncaught error: Error: late');
  for (const text of ['<html>', '{"id": "E', ''])
    t.match(crashOfNode(`JSON.parse('${text}')`), /^uncaught error: SyntaxError: /);
  t.match(crashOfNode('await new Promise(() => {})'), 'promise never settled');
  t.equal(crashOfNode('process.kill(process.pid, "SIGKILL")'), 'killed by SIGKILL');
  t.equal(crashOfNode('console.error(new Error("handled")); process.exit(1)'), undefined);
});

t.test('a Python traceback is a crash only if nothing caught it', async (t) => {
  const traceback = (frame) => [
    'Traceback (most recent call last):',
    `  File "/app/client.py", line 9, in ${frame}`,
    '    fetch()',
    'KeyError: 7',
  ];
  t.equal(crashOf(1, 'starting', ...traceback('<module>')), 'uncaught error: KeyError: 7');
  t.equal(crashOf(1, ...traceback('main')), undefined);
  t.equal(crashOf(3, ...traceback('<module>')), undefined);
  t.equal(crashOf(1, 'ERROR:root:the call failed', ...traceback('<module>')), undefined);
  t.equal(crashOf(1, ...traceback('<module>'), 'giving up'), undefined);
});

t.test('Go and Java crash on a panic and on an uncaught exception', async (t) => {
  const stack = ['goroutine 1 [running]:', 'main.main()', '\t/app/main.go:5 +0x18'];
  t.equal(crashOf(2, 'panic: no body', '', ...stack), 'uncaught error: panic: no body');
  t.ok(crashOf(1, 'panic: no body', '', ...stack, 'exit status 2'));
  t.equal(crashOf(1, 'recovered', ...stack), undefined);
  const frame = '\tat Client.main(Client.java:3)';
  t.match(crashOf(1, 'Exception in thread "main" java.io.EOFException', frame), 'EOFException');
  t.equal(crashOf(1, 'java.io.EOFException', frame), undefined);
});

t.test("a shell's code for a fatal signal is a crash, and other codes are not", async (t) => {
  t.equal(crashOf(139), 'killed by SIGSEGV');
  t.strictSame(outcomeOfExit({ exitCode: 22, signalCode: null }, 'curl: (22) error 500'), {
    status: 'failed',
    exitCode: 22,
  });
});

t.test('a check reads the output, and one that cannot start is an error', async (t) => {
  const { signal } = new AbortController();
  t.equal(await runCheck('grep -q pen', 'pen,ink', signal), 'passed');
  t.equal(await runCheck('grep -q pen', 'ink', signal), 'failed');
  await t.rejects(runCheck('./no-such-check', 'ink', signal), /--check command did not start/);
});
