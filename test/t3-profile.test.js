import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { captureFile, proxyTo } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const DISPATCH = 'orchestration.dispatchCommand';
const SUBSCRIBE = 'orchestration.subscribeThread';
const request = (id, tag, payload, headers = []) => ({
  _tag: 'Request',
  id,
  tag,
  payload,
  headers,
});
const exit = (requestId, result) => ({ _tag: 'Exit', requestId, exit: result });

async function inFrontOfMock(t, options) {
  const upstream = await httpUpstream(t);
  const server = new WebSocketServer({ server: upstream });
  const proxy = await proxyTo(t, upstream, { profile: 't3', ...options });
  async function connect(query = '') {
    const client = new WebSocket(`${proxy.proxy.replace('http', 'ws')}/ws${query}`);
    const [[peer]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
    const pass = (from, to) => (frame) => (from.send(JSON.stringify(frame)), once(to, 'message'));
    return { up: pass(client, peer), down: pass(peer, client) };
  }
  const transcript = () => proxy.records('message').map(({ event, facts }) => [event, facts]);
  return { proxy, connect, transcript };
}

t.test('every frame of a call is named by its method', async (t) => {
  const { connect, transcript } = await inFrontOfMock(t);
  const { up, down } = await connect();
  const start = { type: 'thread.turn.start', threadId: 'th', message: { text: 'hello' } };
  const set = { type: 'thread.session-set', payload: { session: { status: 'running' } } };
  const refusal = [{ _tag: 'Fail', error: { _tag: 'NoThread', message: 'No such thread.' } }];
  await up(request('1', SUBSCRIBE, { threadId: 'th' }));
  await up(request('2', DISPATCH, start));
  await down(exit('2', { _tag: 'Failure', cause: refusal }));
  await down({
    _tag: 'Chunk',
    requestId: '1',
    values: [{ kind: 'snapshot' }, { kind: 'event', event: set }],
  });
  await up({ _tag: 'Ack', requestId: '1' });
  await up({ _tag: 'Interrupt', requestId: '1' });
  await down(exit('1', { _tag: 'Failure', cause: [{ _tag: 'Interrupt' }] }));
  await up({ _tag: 'Ack', requestId: '1' });
  await up({ _tag: 'Ping' });
  await down(exit('9', { _tag: 'Success' }));
  const one = { request: '1', thread: 'th' };
  const two = { request: '2', thread: 'th', command: start.type };
  t.strictSame(transcript(), [
    [SUBSCRIBE, { frame: 'Request', ...one }],
    [DISPATCH, { frame: 'Request', ...two, text: 'hello' }],
    [DISPATCH, { frame: 'Exit', ...two, result: 'failure', error: 'NoThread' }],
    [SUBSCRIBE, { frame: 'Chunk', ...one, items: ['snapshot', set.type], status: 'running' }],
    [SUBSCRIBE, { frame: 'Ack', ...one }],
    [SUBSCRIBE, { frame: 'Interrupt', ...one }],
    [SUBSCRIBE, { frame: 'Exit', ...one, result: 'interrupted' }],
    [SUBSCRIBE, { frame: 'Ack', ...one }],
    ['Ping', { frame: 'Ping' }],
    ['Exit', { frame: 'Exit', request: '9', result: 'success' }],
  ]);
});

t.test('frames in an array are all followed, and each socket counts its own IDs', async (t) => {
  const { connect, transcript } = await inFrontOfMock(t);
  const [first, second] = [await connect(), await connect()];
  await first.up([request('1', 'a.one', {}), request('2', 'a.two', {})]);
  await second.up([request('2', 'b.two', {})]);
  await first.down(exit('2', { _tag: 'Success' }));
  await second.down([exit('2', { _tag: 'Success' })]);
  const lines = transcript();
  t.strictSame(
    lines.map(([event]) => event),
    ['a.one', 'b.two', 'a.two', 'b.two'],
  );
  t.strictSame(lines[0][1].batch, ['a.one', 'a.two']);
});

t.test('what is no frame passes unnamed', async (t) => {
  const { connect, proxy } = await inFrontOfMock(t);
  const { up } = await connect();
  for (const odd of [[], [null], 7, { _tag: 7 }])
    t.equal(`${(await up(odd))[0]}`, JSON.stringify(odd));
  t.strictSame(
    proxy.records('message').map(({ event }) => event),
    Array(4).fill(undefined),
  );
});

t.test('a rule picks a frame by its method and facts', async (t) => {
  const { connect, proxy } = await inFrontOfMock(t);
  const match = { event: DISPATCH, facts: { frame: 'Exit' } };
  await proxy.arm({ match, action: 'patch', patch: { exit: { _tag: 'Failure' } } });
  const { up, down } = await connect();
  await up(request('1', DISPATCH, {}));
  const [got] = await down(exit('1', { _tag: 'Success' }));
  t.equal(JSON.parse(got).exit._tag, 'Failure');
  t.match(proxy.records('message').at(-1), { event: DISPATCH, injected: true });
});

for (const bodies of ['facts', 'full']) {
  t.test(`tickets and tokens stay out of a ${bodies} capture`, async (t) => {
    const { connect, proxy } = await inFrontOfMock(t, { bodies });
    const [ticket, bearer, password] = ['ticket', 'bearer', 'pass'].map((it) => `${it}-0123456789`);
    const { up } = await connect(`?wsTicket=${ticket}`);
    const headers = [['authorization', `Bearer ${bearer}`]];
    await up(request('1', 'server.updateSettings', { serverPassword: password }, headers));
    await up(request('2', DISPATCH, { message: { text: `harmless ${ticket} ${password}` } }));
    await proxy.close();
    const capture = readFileSync(captureFile(proxy.capture), 'utf8');
    t.notMatch(capture, '0123456789');
    t.match(capture, 'harmless [REDACTED]');
  });
}
