// The order and count of expected events, and mistakes in their names, on events in T3's frames.
import { once } from 'node:events';
import t from 'tap';
import { WebSocket, WebSocketServer } from 'ws';
import { start } from '../dist/index.js';
import { httpUpstream } from './support/servers.js';

const SET = 'thread.session-set';
const upstream = await httpUpstream(t);
const server = new WebSocketServer({ server: upstream });
const proxy = await start({
  temporary: true,
  profile: 'http',
  upstreams: { agent: upstream.url, t3: { url: upstream.url, profile: 't3' } },
  defaultUpstream: 'agent',
});
t.teardown(() => proxy.close());

/** T3 sends one frame, with an event for each word. A word is `STATUS` or `TYPE:STATUS`. */
async function verdictOf(expected, words) {
  const scenario = { id: 'events', audits: 'server', expect: { any: expected } };
  const attempt = await proxy.client.attempt({ scenario });
  const client = new WebSocket(`${proxy.upstreams.t3.replace('http', 'ws')}/ws`);
  const [[peer]] = await Promise.all([once(server, 'connection'), once(client, 'open')]);
  const values = words.split(' ').map((word) => {
    const [status, type = SET] = word.split(':').reverse();
    return { event: { type, payload: { status } } };
  });
  peer.send(JSON.stringify({ _tag: 'Chunk', requestId: '1', values }));
  await once(client, 'message');
  const { result, reasons } = (await attempt.end()).verdict;
  client.close();
  await once(peer, 'close');
  return [result, ...reasons].join(': ');
}

const onT3 = (event, more) => ({ upstream: 't3', event, ...more });
const status = (status, count) => onT3(SET, { facts: { status }, count });

t.test('an event with the wrong name or upstream is INSUFFICIENT', async (t) => {
  const meant = (rest) => new RegExp(`^INSUFFICIENT: .*did you mean "${SET}"${rest} \\(L\\d+\\)`);
  for (const count of [undefined, 0]) {
    for (const [entry, verdict] of [
      [{ event: SET }, meant(' with upstream: t3')],
      [{ event: 'thread.sesion-set' }, meant(' with upstream: t3')],
      [onT3('thread.sesion-set'), meant('')],
      [onT3(['other', 'thread.session-ste']), meant('')],
    ])
      t.match(await verdictOf({ events: [{ ...entry, count }] }, 'ready other:ready'), verdict);
  }
});

t.test('an event that is really absent still decides the verdict', async (t) => {
  for (const [events, words, verdict] of [
    [[onT3('thread.deleted')], 'ready', /^FAIL/],
    [[onT3('thread.deleted', { count: 0 })], 'ready', /^PASS/],
    [[onT3('step1'), onT3('step2')], 'step1:ready', /^FAIL: step2 came 0 times/],
    [[onT3('step2')], 'step1:ready step2:ready', /^PASS/],
  ])
    t.match(await verdictOf({ events }, words), verdict);
});

t.test('by default, every event of a listed name must be listed', async (t) => {
  const events = [status('running')];
  t.match(await verdictOf({ events }, 'starting running'), /^FAIL: .*"starting", not "running"/);
  t.match(await verdictOf({ events }, 'running ready'), /^FAIL: .*expects no more of that name/);
});

t.test('ignoreOtherEvents checks only the order and count of the listed events', async (t) => {
  const twoTurns = 'starting running interrupted starting running ready';
  for (const [events, verdict] of [
    [[status('running'), status('interrupted'), status('ready')], /^PASS/],
    [[status('interrupted'), status('running', 2), status('error', 0), status('ready')], /^PASS/],
    [[status('ready'), status('interrupted')], /^FAIL: .*"interrupted"} did not come after/],
    [[status('ready'), status('ready')], /^FAIL: .*did not come after/],
    [[status('error')], /^FAIL: .*came 0 times .* expects at least 1/],
    [[status('running', 1)], /^FAIL: .*is extra: .*came 2 times .* expects 1/],
    [[status('running', 3)], /^FAIL: .*came 2 times .* expects 3/],
    [[status('ready'), status('interrupted', 0)], /^FAIL: .*is extra/],
    [[status('[REDACTED]', 0)], /^INSUFFICIENT: .*cannot show its status/],
  ])
    t.match(await verdictOf({ ignoreOtherEvents: true, events }, twoTurns), verdict);
});
