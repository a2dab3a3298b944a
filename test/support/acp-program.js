// `agent` serves ACP 2 on stdio. `careful` and `naive` are clients that start it behind the tap.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { openSession, serveAgent } from './acp.js';

const [node, self, role] = process.argv;
if (role === 'agent') serveAgent(2, process.stdout, process.stdin);
else {
  const { FAULTLINE_CONTROL_URL, FAULTLINE_MESSAGE } = process.env;
  const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
  const args = [main, 'stdio', '--attach', FAULTLINE_CONTROL_URL, '--', node, self, 'agent'];
  const tap = spawn(node, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const session = await openSession(2, tap.stdin, tap.stdout, { naive: role === 'naive' });
  const { status, text } = await session.say(FAULTLINE_MESSAGE);
  console.log(text);
  process.exitCode = status === 'completed' ? 0 : 1;
  tap.stdin.end();
}
