import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import t from 'tap';
import { openStream, send } from '../support/clients.js';
import { proxyTo, proxyToMock } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';

t.setTimeout(300_000);
const fixture = await realOpenCode(t);
const { opencode } = fixture;
const headers = { ...opencode.headers, 'content-type': 'application/json' };
const openApi = JSON.parse((await send(opencode.url, '/openapi.json', { headers })).text);
const operations = Object.entries(openApi.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, { responses }]) => ({
    method: method.toUpperCase(),
    path,
    url: path.replace('{sessionID}', 'ses_X').replaceAll(/\{\w+\}|\*/g, 'x'),
    responses,
  })),
);

/** Gives the reply, with the request's line as `line`. */
async function call(proxy, method, path, body, more) {
  const options = { method, body: JSON.stringify(body), headers: { ...headers, ...more } };
  const reply = await send(proxy.proxy, path, options);
  return { ...reply, line: proxy.records('request').at(-1) };
}

const created = async (proxy, body) =>
  JSON.parse((await call(proxy, 'POST', '/api/session', body)).text).data.id;

t.test(
  'every operation has its own session, and fails with an error that it declares',
  async (t) => {
    const ajv = new Ajv({ strict: false }).addSchema({ components: openApi.components }, 'doc');
    const proxy = await proxyTo(t, opencode);
    const statuses = new Set(operations.flatMap(({ responses }) => Object.keys(responses)));
    const [wrong, sessions] = [[], []];
    for (const status of [...statuses].map(Number).filter((each) => each >= 400)) {
      const rule = { id: 'r', match: { path: '/**' }, action: 'fail', status };
      const attempt = await proxy.client.attempt({ rules: [rule] });
      for (const { method, path, url, responses } of operations) {
        const schema = responses[status]?.content?.['application/json'].schema;
        if (!schema) continue;
        const body = JSON.parse((await send(proxy.proxy, url, { method })).text);
        const fits = ({ $ref, anyOf }) =>
          anyOf ? anyOf.some(fits) : ajv.validate(`doc${$ref}`, body);
        if (!fits(schema)) wrong.push(`${status} ${method} ${path}`);
        sessions.push(path.includes('{sessionID}') ? 'ses_X' : undefined);
      }
      await attempt.end();
    }
    t.strictSame(wrong, []);
    t.ok(sessions.length > 400);
    t.strictSame(
      proxy.records('request').map(({ session }) => session),
      sessions,
    );
  },
);

t.test('a path has a label in each spelling that the router takes, and in no other', async (t) => {
  const proxy = await proxyTo(t, opencode);
  const taken = ['/api/skill/', '/api//skill', '/api/SKILL', '/api/%73kill', '/api/skill;a'];
  const refused = ['/API/skill', '/api%2Fskill', '/api/./skill', '/api/%2573kill', '/api/skills'];
  for (const path of [...taken, ...refused]) {
    const { text, line } = await call(proxy, 'GET', path);
    const isTaken = taken.includes(path);
    t.strictSame(
      [text.startsWith('{"location"'), /^S\d$/.test(line.label)],
      [isTaken, isTaken],
      path,
    );
  }
  const id = await created(proxy, { location: { directory: fixture.newProject() } });
  const spelt = await call(proxy, 'POST', `/api/Session/${id.replace('s', '%73')}//Interrupt/`);
  t.hasStrict(spelt, { status: 200, line: { label: 'interrupt', session: id } });

  const { status, line } = await call(proxy, 'GET', '//api/skill');
  const { facts } = await proxy.wait({ type: 'response', after: line.seq });
  t.strictSame(
    [status, line.label, facts],
    [200, 'S6', { unreadable: true }],
    'the web app answers',
  );
});

t.test('only a list of chat models is a model read', async (t) => {
  const proxy = await proxyTo(t, opencode);
  const paths = ['skill', 'model?types=image', 'model?types=chat', 'model?types=image&types=chat'];
  for (const path of paths) t.equal((await call(proxy, 'GET', `/api/${path}`)).status, 200);
  t.strictSame(
    proxy.records('request').map(({ label }) => label),
    ['S1', undefined, 'M', 'M:extra'],
  );
});

t.test('a session is filed where OpenCode puts it', async (t) => {
  const proxy = await proxyTo(t, opencode);
  const [directory, other] = [fixture.newProject(), fixture.newProject()];
  const elsewhere = { 'x-opencode-directory': other };
  const made = await call(proxy, 'POST', '/api/session', { location: { directory } }, elsewhere);
  const { id, location } = JSON.parse(made.text).data;
  t.strictSame([made.line.directory, made.line.attribution], [location.directory, 'body']);
  const child = await call(proxy, 'POST', '/api/session', {
    parentID: id,
    location: { directory: other },
  });
  t.strictSame(
    [child.line.directory, JSON.parse(child.text).data.location.directory],
    [directory, directory],
  );
  const place = async (...request) => {
    const { line } = await call(proxy, ...request);
    return [line.session, line.directory];
  };
  t.strictSame(await place('GET', `/api/session?directory=${other}`), [undefined, other]);
  t.strictSame(await place('GET', `/api/location?location[%64irectory]=${other}`), [
    undefined,
    other,
  ]);
  t.strictSame(await place('GET', '/api/session/global/form', undefined, elsewhere), [
    undefined,
    other,
  ]);
  t.strictSame(await place('GET', `/api/experimental/schedule?sessionID=${id}`), [id, directory]);
  t.strictSame(await place('POST', '/api/experimental/schedule', { sessionID: id }), [
    id,
    directory,
  ]);

  const inbox = `/api/session/${id}/inbox`;
  mkdirSync(join(directory, 'sub'));
  await call(proxy, 'POST', `/api/session/${id}/move`, { directory: 'sub' });
  t.strictSame(await place('GET', inbox), [id, join(directory, 'sub')]);

  const stream = send(proxy.proxy, '/api/event', { headers });
  await proxy.wait({ type: 'message', event: 'server.connected' });
  const home = join(dirname(directory), 'home');
  for (const [to, expected] of [
    ['~', home],
    ['..', dirname(home)],
  ]) {
    const { line } = await call(proxy, 'POST', `/api/session/${id}/move`, { directory: to });
    const moved = (after) => proxy.wait({ type: 'message', event: 'session.moved', after });
    const { seq } = await moved(line.seq);
    // The event of the move before it can come first.
    if ((await place('GET', inbox))[1] !== expected) await moved(seq);
    t.strictSame(await place('GET', inbox), [id, expected], to);
  }
  await proxy.close();
  await stream;
});

t.test("forms and forks have their sessions, and a session's log is no news", async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const { session, directory } = await proxy.t3().open();
  const serve = (path, events) => {
    upstream.override = (request, response) =>
      request.url === path &&
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .end(events.map(([type, data]) => `data: ${JSON.stringify({ type, data })}\n\n`).join(''));
    return openStream(proxy.proxy, path).then(({ closed }) => closed);
  };
  await serve(`/api/experimental/session/${session}/log`, [
    ['session.moved', { sessionID: session, location: { directory: '/long/ago' } }],
    ['session.execution.started', { sessionID: session }],
  ]);
  await serve('/api/event', [
    ['form.created', { form: { sessionID: session } }],
    ['form.created', { form: { sessionID: 'global' } }],
    ['session.forked', { sessionID: 'ses_fork', parentID: session }],
  ]);
  t.strictSame(
    proxy
      .records('message')
      .map((line) => [line.session, line.directory, line.kind, line.facts?.depth]),
    [
      [session, directory, undefined, undefined],
      [session, directory, undefined, undefined],
      [session, directory, undefined, 0],
      [undefined, undefined, undefined, undefined],
      ['ses_fork', directory, undefined, 0],
    ],
  );
});

t.test("a command's skills are a fact", async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.t3().post('command', { name: 'hello', text: '', skills: [{ id: 'greet' }] });
  t.strictSame(proxy.records('request')[0].facts, { name: 'hello', text: '', skills: ['greet'] });
});

t.test('with no event to go by, a session is never filed under the text of a move', async (t) => {
  const { proxy } = await proxyToMock(t);
  for (const directory of ['~/w', 'sub']) {
    const client = await proxy.t3('/work/p').open();
    await client.post('move', { directory });
    await client.prompt('hi');
  }
  const directories = (pattern) =>
    proxy
      .records('request')
      .flatMap(({ url, directory }) => (pattern.test(url) ? [directory] : []));
  t.strictSame(directories(/session$/), ['/work/p', '/work/p'], 'its creation names a directory');
  t.strictSame(directories(/prompt$/), [undefined, '/work/p/sub'], "the server's home is unknown");
});
