import t from 'tap';
import { proxyTo, run } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';

t.setTimeout(600_000);
const fixture = await realOpenCode(t);
const { opencode } = fixture;

t.test('`opencode run` completes a turn on the real OpenCode, through the proxy', async (t) => {
  const proxy = await proxyTo(t, opencode);
  const args = ['run', '--server', proxy.proxy, '-m', 'standin/echo', 'hello'];
  const cwd = fixture.newProject();
  const env = { ...opencode.environment, PWD: cwd };
  t.match(await run(opencode.binary, args, { cwd, env, isolated: true }), {
    code: 0,
    stdout: /Done\./,
  });
  t.match(
    proxy.records('request').find(({ label }) => label === 'P'),
    { facts: { text: /hello/, delivery: 'steer' } },
  );
});
