import { readFileSync } from 'node:fs';
import t from 'tap';
import { openStream, send } from './support/clients.js';
import { captureFile, manifestOf, proxyTo, proxyToMock } from './support/proxy.js';
import { httpUpstream, PROVIDER_HEADER, PROVIDER_KEY, sendJson } from './support/servers.js';

const HERE = '/work/a b';
const IN_QUERY = `?${new URLSearchParams({ directory: HERE })}`;

/** A mock of OpenCode 1.x. `replies` maps a path to its JSON, and `emit` writes events to every stream. */
async function firstGeneration(t, replies = {}, options = {}) {
  const streams = [];
  const upstream = await httpUpstream(t, (request, response) => {
    const [path] = request.url.split('?');
    if (path.endsWith('/prompt_async')) return response.writeHead(204).end();
    if (!path.endsWith('/event')) return sendJson(response, replies[path] ?? true);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write('data: {"type":"server.connected","properties":{}}\n\n');
    streams.push(response);
  });
  const proxy = await proxyTo(t, upstream, options);
  const call = (method, path, body, headers) =>
    send(proxy.proxy, path, {
      method,
      body: body && JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...headers },
    });
  let marks = 0;
  return {
    proxy,
    call,
    listen: async (path = `/event${IN_QUERY}`) => {
      const stream = await openStream(proxy.proxy, path);
      await stream.until('server.connected');
      return stream;
    },
    /** Returns once the proxy has recorded them. */
    emit: async (events, stream = streams.at(-1)) => {
      const mark = { type: `mark-${++marks}` };
      for (const each of [...events, mark]) stream.write(`data: ${JSON.stringify(each)}\n\n`);
      await proxy.wait({ type: 'message', event: mark.type });
    },
    streams,
    edges: () =>
      proxy
        .records('message')
        .filter(({ kind }) => kind)
        .map(({ kind, facts }) => facts.outcome ?? kind),
  };
}

let ids = 0;
const event = (type, properties, sessionID = 'ses_a') => ({
  id: `evt_${++ids}`,
  type,
  properties: { sessionID, ...properties },
});
const status = (type, session) => event('session.status', { status: { type } }, session);
const part = (fields) => event('message.part.updated', { part: { type: 'text', ...fields } });
const words = {
  busy: () => status('busy'),
  retry: () => status('retry'),
  idle: () => status('idle'),
  'session.idle': () => event('session.idle'),
  error: () => event('session.error', { error: { name: 'APIError' } }),
  aborted: () => event('session.error', { error: { name: 'MessageAbortedError' } }),
  asked: () => part({ text: 'hello' }),
  begun: () => part({ text: '', time: { start: 1 } }),
  delta: () => event('message.part.delta', { field: 'text', delta: 'Done.' }),
  thought: () => part({ type: 'reasoning', id: 'prt_r', time: { start: 1 } }),
  thinking: () => event('message.part.delta', { partID: 'prt_r', field: 'text', delta: 'Hm.' }),
  said: () => part({ text: 'Done.', time: { start: 1, end: 2 } }),
};
const script = (text) => text.split(' ').map((word) => words[word]());
const TURN = 'asked busy busy begun delta said busy idle session.idle';

t.test('routes have their labels, and none is S1 or M', async (t) => {
  const { proxy, call } = await firstGeneration(t);
  const routes = [
    ['GET /global/health', 'health'],
    ['GET /provider', 'provider-list'],
    ['GET /agent', 'agent-list'],
    ['GET /skill', 'skill-list'],
    ['GET /command', 'command-menu'],
    ['POST /mcp', 'mcp-add'],
    ['POST /session', 'session-create'],
    ['GET /session/status', 'session-status'],
    ['GET /session/ses_a', 'session-read'],
    ['PATCH /session/ses_a', 'session-update'],
    ['GET /session/ses_a/children', 'session-children'],
    ['POST /session/ses_a/fork', 'session-fork'],
    ['POST /session/ses_a/revert', 'session-revert'],
    ['GET /session/ses_a/message', 'message-list'],
    ['GET /session/ses_a/message/msg_1', 'message-read'],
    ['GET /permission', 'permission-list'],
    ['POST /permission/per_1/reply', 'permission-reply'],
    ['GET /question', 'question-list'],
    ['POST /question/que_1/reject', 'question-reply'],
    ['POST /session/ses_a/prompt_async', 'P'],
    ['POST /session/ses_a/message', 'P'],
    ['POST /session/ses_a/command', 'command'],
    ['POST /session/ses_a/summarize', 'compact'],
    ['POST /session/ses_a/abort', 'interrupt'],
    ['GET /session/ses_a/abort', undefined],
    ['GET /vcs', undefined],
  ];
  const attempt = await proxy.client.attempt({ directory: HERE });
  for (const [route] of routes) await call(...(route + IN_QUERY).split(' '));
  t.strictSame(
    proxy.records('request').map(({ label }) => label),
    routes.map(([, label]) => label),
  );
  t.strictSame((await attempt.end()).sequence, ['P', 'P', 'command', 'compact']);
});

t.test('a directory comes from the session, the query or the header', async (t) => {
  const { proxy, call } = await firstGeneration(t, {
    '/session': { id: 'ses_a', directory: '/work/made' },
  });
  const header = { 'x-opencode-directory': '%2Fwork%2Fh%2F' };
  await call('GET', `/skill${IN_QUERY}`, undefined, header);
  await call('POST', '/session', {}, header);
  await call('POST', '/session/ses_a/abort');
  await call('GET', `/api/skill${IN_QUERY}`);
  t.strictSame(
    proxy.records('request').map(({ directory, attribution }) => [directory, attribution]),
    [
      [HERE, 'query'],
      ['/work/h', 'header'],
      ['/work/made', 'session'],
      [undefined, undefined],
    ],
  );
});

t.test('prompts, commands, lists and the version give their facts', async (t) => {
  const { proxy, call } = await firstGeneration(t, {
    '/global/health': { healthy: true, version: '1.18.34' },
    '/skill': [{ name: 'greet', content: 'Say greet.' }],
  });
  const parts = [
    { type: 'text', text: 'one' },
    { type: 'file', filename: 'a.txt', url: 'data:text/plain,private' },
    { type: 'file', url: 'file:///work/b.txt' },
    { type: 'text', text: 'two' },
  ];
  await call('POST', '/session/ses_a/prompt_async', { parts });
  await call('POST', '/session/ses_a/command', { command: 'hello', arguments: 'you' });
  await call('GET', '/skill');
  await call('GET', '/global/health');
  await proxy.close();
  const [prompt, command] = proxy.records('request');
  t.strictSame(prompt.facts, {
    text: 'one\ntwo',
    skills: [],
    delivery: null,
    files: ['a.txt', 'b.txt'],
  });
  t.strictSame(command.facts, { name: 'hello', text: 'you' });
  t.strictSame(proxy.records('response')[2].facts, { skills: ['greet'] });
  t.equal(manifestOf(proxy.capture).opencodeVersion, '1.18.34');
});

t.test('a list with no envelope can be emptied', async (t) => {
  const { proxy, call } = await firstGeneration(t, { '/skill': [{ name: 'greet' }] });
  await proxy.arm({ match: { label: 'skill-list' }, action: 'empty-list' });
  t.equal((await call('GET', '/skill')).text, '[]');
});

const turns = [
  ['two turns', `${TURN} ${TURN}`, 'turn-start text text succeeded turn-start text text succeeded'],
  ['reasoning', 'busy thought thinking idle', 'turn-start succeeded'],
  ['retries', 'busy retry busy retry busy idle', 'turn-start succeeded'],
  ['an error', 'busy busy error idle session.idle idle error', 'turn-start failed'],
  ['an error that it survives', 'busy error busy idle', 'turn-start succeeded'],
  ['an abort', 'busy aborted idle session.idle idle session.idle', 'turn-start interrupted'],
  ['an error and an abort with no turn', 'error idle busy idle', 'turn-start succeeded'],
];
for (const [name, events, edges] of turns) {
  t.test(`a turn starts once and ends once: ${name}`, async (t) => {
    const server = await firstGeneration(t);
    await server.listen();
    await server.emit(script(events));
    t.strictSame(server.edges(), edges.split(' '));
  });
}

t.test('an abort between retries is an interruption', async (t) => {
  const { listen, emit, call, edges } = await firstGeneration(t);
  await listen();
  await emit(script('busy retry'));
  await call('POST', '/session/ses_a/abort');
  await emit(script('idle'));
  t.strictSame(edges(), ['turn-start', 'interrupted']);
});

t.test('each of two streams shows a turn’s start and end once, however far one lags', async (t) => {
  const { proxy, listen, emit, streams } = await firstGeneration(t);
  await listen();
  await listen('/global/event');
  const events = script(TURN);
  const wrapped = events.map((payload) => ({ directory: HERE, payload }));
  await emit(wrapped.slice(0, 2), streams[1]);
  await emit(events, streams[0]);
  await emit(wrapped.slice(2), streams[1]);
  for (const { exchange } of proxy.records('request')) {
    const lines = proxy.records('message').filter((one) => one.kind && one.exchange === exchange);
    t.strictSame(
      lines.map(({ kind, directory }) => [kind, directory]),
      ['turn-start', 'text', 'text', 'turn-end'].map((kind) => [kind, HERE]),
    );
  }
});

t.test(
  'a reconnect does not start a turn, and a missed end does not hide the next turn',
  async (t) => {
    const { listen, emit, call, edges } = await firstGeneration(t);
    const prompt = () => call('POST', '/session/ses_a/prompt_async', { parts: [] });
    await listen();
    await emit(script('busy'));
    await listen();
    await emit(script('busy'));
    await prompt();
    await emit(script('busy'));
    t.strictSame(edges(), ['turn-start'], 'nor does a message in mid-turn');
    await listen();
    await prompt();
    await emit(script('busy idle'));
    t.strictSame(edges(), ['turn-start', 'turn-start', 'succeeded']);
  },
);

t.test('a child session has its depth and parent, and belongs to its root’s attempt', async (t) => {
  const { proxy, listen, emit } = await firstGeneration(t);
  await listen('/event');
  const attempt = await proxy.client.attempt({ directory: HERE });
  const family = [
    { id: 'ses_a', directory: HERE },
    { id: 'ses_b', directory: '/work/elsewhere', parentID: 'ses_a' },
    { id: 'ses_c', directory: HERE, parentID: 'ses_b' },
  ];
  await emit(family.map((info) => event('session.created', { info }, info.id)));
  await emit(family.map(({ id }) => status('busy', id)));
  t.strictSame(
    proxy
      .records('message')
      .filter(({ kind }) => kind)
      .map((line) => [line.attempt, line.facts.depth, line.facts.parent ?? null]),
    [
      [attempt.id, 0, null],
      [attempt.id, 1, 'ses_a'],
      [attempt.id, 2, 'ses_b'],
    ],
  );
});

for (const bodies of ['facts', 'full']) {
  t.test(`its secrets stay out of a ${bodies} capture`, async (t) => {
    const provider = (tag) => ({
      id: 'standin',
      key: `stored-key-of-${tag}`,
      options: { apiKey: PROVIDER_KEY + tag, headers: { 'x-gateway': PROVIDER_HEADER + tag } },
    });
    const replies = {
      '/provider': { all: [provider('one')] },
      '/config/providers': { providers: [provider('two')] },
      '/config': { provider: { standin: { options: provider('three').options } } },
      '/global/config': { mcp: { x: { headers: { 'x-team': 'team-pass-0123456789' } } } },
    };
    const { proxy, call } = await firstGeneration(t, replies, { bodies });
    const login = { type: 'oauth', access: 'access-0123456789', refresh: 'refresh-0123456789' };
    for (const path of Object.keys(replies)) await call('GET', path);
    await call('PUT', '/auth/standin', login);
    await call('PUT', '/auth/standin', { type: 'api', key: 'typed-key-0123456789' });
    await call('POST', '/provider/standin/oauth/callback', { code: 'code-0123456789' });
    const secrets = [
      ...['one', 'two', 'three'].flatMap((tag) => [PROVIDER_KEY + tag, PROVIDER_HEADER + tag]),
      ...['one', 'two'].map((tag) => provider(tag).key),
      ...['team-pass', 'access', 'refresh', 'typed-key', 'code'].map((it) => `${it}-0123456789`),
    ];
    const text = `harmless ${secrets.join(' ')}`;
    await call('POST', '/session/ses_a/prompt_async', { parts: [{ type: 'text', text }] });
    await proxy.close();
    const capture = readFileSync(captureFile(proxy.capture), 'utf8');
    t.strictSame(
      secrets.filter((secret) => capture.includes(secret)),
      [],
    );
    t.match(capture, 'harmless [REDACTED]');
  });
}

const SECOND = [
  'session.execution.started',
  'session.text.started',
  'session.text.delta',
  'session.text.ended',
  'session.execution.failed',
  'session.execution.interrupted',
  'session.execution.succeeded',
];
const FIRST =
  'busy error idle asked busy aborted idle busy begun delta said busy idle session.idle';
const shipped = [
  ...['gated', 'overtaken', 'late', 'twice', 'lost'].map((how) => [`turn-end-${how}`, 6, 12]),
  ['mid-turn-cut', 1, 8],
  ['mid-turn-stall', 1, 8],
  ['wake-up-overtaken', 0, 0],
];
for (const [rule, inSecond, inFirst] of shipped) {
  t.test(`${rule} fires on the same moment in both generations`, async (t) => {
    const second = await proxyToMock(t);
    await (await openStream(second.proxy.proxy)).until('server.connected');
    await second.proxy.client.attempt({ rules: [rule] });
    for (const type of SECOND) second.upstream.event(type, 'ses_a');
    t.equal((await second.proxy.wait({ type: 'fault' })).event, SECOND[inSecond]);

    const first = await firstGeneration(t);
    await first.listen();
    await first.proxy.client.attempt({ rules: [rule] });
    const events = script(FIRST);
    await first.emit(events.slice(0, inFirst));
    t.strictSame(first.proxy.records('fault'), []);
    first.streams[0].write(`data: ${JSON.stringify(events[inFirst])}\n\n`);
    t.equal((await first.proxy.wait({ type: 'fault' })).event, events[inFirst].type);
  });
}
