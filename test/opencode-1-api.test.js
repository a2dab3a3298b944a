// OpenCode 1.x serves an early form of the routes of 2.x under /api, with bodies of its own.
import t from 'tap';
import { openStream, send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { httpUpstream, sendJson } from './support/servers.js';

const proxyServing = async (t, handler) => proxyTo(t, await httpUpstream(t, handler));

for (const [size, content] of Object.entries({ small: 'Hi.', large: 'x'.repeat(300_000) })) {
  t.test(`a ${size} list of skills with no IDs is read by their names`, async (t) => {
    const data = ['greet', 'other'].map((name) => ({ name, location: '/skills', content }));
    const proxy = await proxyServing(t, (_, response) => sendJson(response, { data }));
    const attempt = await proxy.client.attempt();
    await send(proxy.proxy, '/api/skill');
    const { facts } = await attempt.wait({ type: 'response' });
    t.strictSame(facts, { skills: ['greet', 'other'] });
    t.has((await attempt.end()).steps, [{ label: 'S1', result: 'ok' }]);
  });
}

t.test("a prompt's text and files are found inside `prompt`", async (t) => {
  const proxy = await proxyServing(t, (_, response) => sendJson(response, { data: {} }));
  const prompt = { text: 'hello', files: [{ uri: 'file:///work/notes.txt' }] };
  await send(proxy.proxy, '/api/session/ses_1/prompt', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ prompt, delivery: 'queue' }),
  });
  t.strictSame(proxy.records('request')[0].facts, {
    text: 'hello',
    skills: [],
    delivery: 'queue',
    files: ['notes.txt'],
  });
});

t.test("events give a session's parent and directory, and its replayed log does not", async (t) => {
  const moved = (directory) => ['session.next.moved', { location: { directory } }];
  const streams = {
    '/api/event': [
      ['session.created', { info: { parentID: 'ses_root', directory: '/first' } }],
      moved('/second'),
    ],
    '/api/session/ses_1/event': [moved('/long/ago')],
  };
  const proxy = await proxyServing(t, ({ url }, response) => {
    const lines = (streams[url] ?? []).map(
      ([type, data]) =>
        `data: ${JSON.stringify({ type, data: { sessionID: 'ses_1', ...data } })}\n\n`,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(lines.join(''));
  });
  for (const path of Object.keys(streams)) await (await openStream(proxy.proxy, path)).closed;
  await send(proxy.proxy, '/api/session/ses_1/message');
  t.has(proxy.records('message')[0], { directory: '/first', facts: { parent: 'ses_root' } });
  t.equal(proxy.records('request').at(-1).directory, '/second');
});
