import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { WebSocketServer } from 'ws';
import { connect } from '../dist/integrations/t3/driver/connect.js';

const DISPATCH = 'orchestration.dispatchCommand';
const SUBSCRIBE = 'orchestration.subscribeThread';
const READ = 'orchestration.getThreadProjection';
const STORE = 'assets.persistChatAttachments';
const SLOT = 'attachments.createUploadUrl';
const FIRST = [DISPATCH, SUBSCRIBE];
const SECOND = [...FIRST, READ, STORE, SLOT, 'projects.mutate'];
const BY_USER = { createdBy: 'user', creationSource: 'web' };

/** A T3 that has the given methods and one thread. `calls` holds those that would change something. */
async function mockT3(t, { about = {}, methods = SECOND, thread = {}, events = [] } = {}) {
  const calls = [];
  const server = createServer((_, response) =>
    response.end(JSON.stringify({ serverVersion: '1.2.3', ...about })),
  );
  const verifyClient = ({ req }) =>
    req.headers.authorization === 'Bearer token' &&
    new URL(req.url, 'http://mock').searchParams.get('orchestrationProtocol') ===
      (about.orchestrationProtocolVersion === 2 ? '2' : null);
  const sockets = new WebSocketServer({ server, path: '/ws', verifyClient });
  sockets.on('connection', (socket) =>
    socket.on('message', (data) => {
      const { _tag, id: requestId, tag, payload } = JSON.parse(data);
      if (_tag !== 'Request') return;
      const send = (frame) => socket.send(JSON.stringify({ requestId, ...frame }));
      const succeed = (value) => send({ _tag: 'Exit', exit: { _tag: 'Success', value } });
      const refuse = (defect) =>
        send({ _tag: 'Exit', exit: { _tag: 'Failure', cause: [{ _tag: 'Die', defect }] } });
      if (methods === 'hang up') return socket.close();
      if (!methods.includes(tag)) return refuse(`Unknown request tag: ${tag}`);
      if (Object.keys(payload).length === 0) return refuse('no arguments');
      if (tag === READ) return succeed(thread);
      if (tag === SUBSCRIBE) {
        const values = [{ kind: 'snapshot' }, ...events.map((event) => ({ kind: 'event', event }))];
        send({ _tag: 'Chunk', values });
        return succeed();
      }
      calls.push({ tag, ...payload });
      if (tag === SLOT) return succeed({ attachmentId: 'file', relativeUrl: '/upload' });
      return succeed(tag === STORE ? { attachments: [{ id: 'file' }] } : { sequence: 7 });
    }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    for (const socket of sockets.clients) socket.terminate();
    server.closeAllConnections();
    server.close();
  });
  const connection = await connect(`http://127.0.0.1:${server.address().port}`, 'token');
  return { ...connection, calls };
}

const run = (id, status, type = 'run.updated') => ({ type, payload: { id, status } });

async function changesOf(t, options) {
  const { protocol } = await mockT3(t, options);
  const changes = [];
  for await (const { status, isRunning, end, error } of await protocol.follow('T'))
    changes.push([status, isRunning, end, error]);
  return changes;
}

t.test("the end of a turn says when that turn's checkpoint is over", async (t) => {
  const set = (session) => ({ type: 'thread.session-set', payload: { session } });
  const turn = [set({ status: 'running', activeTurnId: 'this' }), set({ status: 'ready' })];
  for (const [kind, turnId, expected] of [
    ['checkpoint.captured', 'this', 'over'],
    ['checkpoint.capture.failed', 'this', 'over'],
    ['checkpoint.captured', 'earlier', 'pending'],
    ['tool.completed', 'this', 'pending'],
  ]) {
    const activity = { type: 'thread.activity-appended', payload: { activity: { kind, turnId } } };
    const { protocol } = await mockT3(t, { methods: FIRST, events: [...turn, activity] });
    let checkpoint;
    for await (const change of await protocol.follow('T')) checkpoint = change.checkpoint;
    t.equal(
      (await Promise.race([checkpoint, Promise.resolve('pending')])) ?? 'over',
      expected,
      `${kind} ${turnId}`,
    );
  }
});

t.test('the protocol is chosen by asking, which changes nothing', async (t) => {
  for (const [options, name] of [
    [{ methods: FIRST }, 'first'],
    [{ methods: FIRST, about: { orchestrationProtocolVersion: 1 } }, 'first'],
    [{}, 'second'],
    [{ about: { orchestrationProtocolVersion: 2 } }, 'second'],
  ]) {
    const { protocol, version, calls } = await mockT3(t, options);
    t.strictSame([protocol.name, version, calls], [name, '1.2.3', []]);
  }
});

t.test('a build that speaks neither is refused, with the reason', async (t) => {
  for (const [options, message] of [
    [{ about: { orchestrationProtocolVersion: 3 } }, /neither protocol.*declares protocol 3/],
    [{ about: { serverVersion: undefined } }, /neither protocol.*no serverVersion/],
    [{ methods: [] }, /neither protocol.*no method orchestration.dispatchCommand/],
    [{ methods: [DISPATCH] }, /neither protocol.*no method orchestration.subscribeThread/],
    [{ methods: 'hang up' }, /WebSocket has closed/],
  ])
    await t.rejects(mockT3(t, options), { message });
});

t.test('a project, a thread, and a message with a file', async (t) => {
  const { protocol, calls } = await mockT3(t);
  const modelSelection = { instanceId: 'opencode', model: 'a/b' };
  const file = { name: 'a.png', mimeType: 'image/png', bytes: Buffer.from('abc') };
  await protocol.createProject('P', '/shop');
  await protocol.createThread({ threadId: 'T', projectId: 'P', modelSelection });
  const receipt = await protocol.send('T', { text: 'Hi', attachments: [file] });
  t.strictSame(receipt, { command: 'message.dispatch', reply: { sequence: 7 } });
  t.strictSame(
    calls.map(({ tag, type }) => [tag, type]),
    [
      ['projects.mutate', 'project.create'],
      [DISPATCH, 'thread.create'],
      [STORE, undefined],
      [DISPATCH, 'message.dispatch'],
    ],
  );
  const [project, thread, stored, message] = calls;
  t.hasStrict(project, { projectId: 'P', workspaceRoot: '/shop' });
  t.hasStrict(thread, { ...BY_USER, threadId: 'T', projectId: 'P', modelSelection, branch: null });
  const dataUrl = 'data:image/png;base64,YWJj';
  t.strictSame(stored.attachments, [
    { type: 'image', name: 'a.png', mimeType: 'image/png', sizeBytes: 3, dataUrl },
  ]);
  t.hasStrict(message, { ...BY_USER, threadId: 'T', messageId: stored.messageId, text: 'Hi' });
  t.strictSame(message.attachments, [{ id: 'file' }]);
  t.strictSame(message.dispatchMode, { type: 'start_immediately' });
  t.equal(new Set([project, thread, message].map(({ commandId }) => commandId)).size, 3);
});

t.test('a build that takes uploads gets a file as one', async (t) => {
  const about = { capabilities: { attachmentUploads: true } };
  const { protocol, calls } = await mockT3(t, { about });
  const file = { name: 'a.txt', mimeType: 'text/plain' };
  await protocol.send('T', { text: 'Hi', attachments: [{ ...file, bytes: Buffer.from('abc') }] });
  t.strictSame(
    calls.map(({ tag }) => tag),
    [SLOT, DISPATCH],
  );
  t.strictSame(calls[1].attachments, [{ ...file, type: 'file', sizeBytes: 3, id: 'file' }]);
});

t.test("a thread's session is let go of", async (t) => {
  const { protocol, calls } = await mockT3(t, { thread: { providerSessions: [{ id: 'S' }] } });
  await protocol.dismiss('T');
  t.hasStrict(calls[0], { type: 'provider-session.detach', threadId: 'T', providerSessionId: 'S' });
});

t.test('a steer and a Stop name the run that is at work', async (t) => {
  const runs = ['completed', 'running', 'queued'].map((status) => ({ id: `${status}-1`, status }));
  const { protocol, calls } = await mockT3(t, { thread: { runs } });
  await protocol.send('T', { text: 'Also this', steer: true });
  await protocol.stop('T');
  t.strictSame(calls[0].dispatchMode, { type: 'steer_active', targetRunId: 'running-1' });
  t.hasStrict(calls[1], { type: 'run.interrupt', threadId: 'T', runId: 'running-1' });

  runs.length = 1;
  await t.rejects(protocol.stop('T'), { message: /no turn to stop/ });
  await t.rejects(protocol.send('T', { text: '', steer: true }), { message: /no turn to steer/ });
});

t.test('a build that declares the protocol stops the thread', async (t) => {
  const { protocol, calls } = await mockT3(t, { about: { orchestrationProtocolVersion: 2 } });
  await protocol.stop('T');
  t.strictSame(
    calls.map(({ type, threadId }) => [type, threadId]),
    [['thread.stop', 'T']],
  );
});

t.test('each change comes once, and an earlier run ends no turn', async (t) => {
  const thread = { runs: [{ id: 'old', status: 'completed' }] };
  const events = [
    run('new', 'starting', 'run.created'),
    run('old', 'completed'),
    run('node', 'completed', 'node.updated'),
    ...['running', 'running', 'waiting', 'completed'].map((status) => run('new', status)),
  ];
  t.strictSame(await changesOf(t, { thread, events }), [
    ['starting', false, undefined, undefined],
    ['running', true, undefined, undefined],
    ['waiting', false, undefined, undefined],
    ['completed', false, 'completed', undefined],
  ]);
});

t.test('a queued message does not end with the run ahead of it', async (t) => {
  const thread = { runs: [{ id: 'old', status: 'running' }] };
  const events = [
    run('new', 'queued', 'run.created'),
    run('old', 'completed'),
    run('new', 'failed'),
  ];
  const changes = await changesOf(t, { thread, events });
  t.strictSame(
    changes.map(([, , end]) => end),
    [undefined, undefined, 'failed'],
  );
});

t.test('the other ends of a run, and why one failed', async (t) => {
  const payload = { type: 'error', runId: 'a', failure: { message: 'No model' } };
  const events = [
    { type: 'turn-item.updated', payload },
    run('a', 'failed'),
    run('b', 'interrupted'),
    run('c', 'cancelled'),
  ];
  t.strictSame(await changesOf(t, { events }), [
    ['failed', false, 'failed', 'No model'],
    ['interrupted', false, 'interrupted', undefined],
    ['cancelled', false, 'interrupted', undefined],
  ]);
});

t.test('the saved reply is the answer to the last message', async (t) => {
  const messages = [
    ['user', 'a', 'First?'],
    ['assistant', 'a', 'Earlier.'],
    ['user', 'b', 'Second?'],
    ['assistant', 'a', 'Late.'],
    ['assistant', 'b', 'One.'],
    ['system', 'b', 'A notice.'],
    ['assistant', 'b', 'Two.'],
  ].map(([role, runId, text]) => ({ role, runId, text }));
  const { protocol } = await mockT3(t, { thread: { messages } });
  t.equal((await protocol.savedThread('T')).reply, 'One.\nTwo.');
  messages.length = 3;
  t.equal((await protocol.savedThread('T')).reply, '');
});
