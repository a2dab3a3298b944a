import t from 'tap';
import { proxyTo } from '../support/proxy.js';
import { realOpenCode, realT3, t3User } from '../support/real.js';

t.setTimeout(600_000);

t.test('the real T3 is served a recorded turn, with no OpenCode', async (t) => {
  const fixture = await realOpenCode(t, 1);
  const directory = fixture.newProject();
  async function turn(proxy, server) {
    const user = await t3User(t, server);
    const thread = await user.createThread(await user.createProject(directory));
    const { status } = await user.turn(thread, 'hello');
    const reply = await user.savedReply(thread);
    user.close();
    await server.close();
    await proxy.close();
    const prompt = proxy.records('request').find(({ label }) => label === 'P');
    return { outcome: [status, reply], id: prompt.body.messageID };
  }

  const recorder = await proxyTo(t, fixture.opencode, { bodies: 'full' });
  const recorded = await turn(recorder, await realT3(t, fixture, recorder.proxy));
  await fixture.opencode.close();

  // T3 checks on OpenCode from its own home, which is a new one each time.
  const replay = { capture: recorder.capture, ignore: ['directory'] };
  const proxy = await proxyTo(t, undefined, { replay, bodies: 'full' });
  const replayed = await turn(proxy, await realT3(t, fixture, proxy.proxy));

  t.strictSame(replayed.outcome, ['ready', 'Done.']);
  t.not(replayed.id, recorded.id);
  const events = JSON.stringify(proxy.records('message'));
  t.strictSame([events.includes(replayed.id), events.includes(recorded.id)], [true, false]);
  t.strictSame(
    proxy
      .records('response')
      .filter(({ status }) => status === 501)
      .map(({ body }) => body.message),
    [],
  );
});
