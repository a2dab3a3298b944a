import { Agent } from 'node:http';
import { Session } from 'node:inspector/promises';
import t from 'tap';
import { send } from './support/clients.js';

// A timed test would be flaky, so this one counts how many blocks of code run. V8 counts only in code
// that loads after coverage has started, which is why the proxy is imported late.
const inspector = new Session();
inspector.connect();
await inspector.post('Profiler.enable');
await inspector.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
const { proxyTo } = await import('./support/proxy.js');
const { httpUpstream } = await import('./support/servers.js');

/** How many of our own blocks have run since the last call. */
async function blocksRun() {
  const { result } = await inspector.post('Profiler.takePreciseCoverage');
  return result
    .filter(({ url }) => url.includes('/dist/') && !url.includes('/node_modules/'))
    .flatMap(({ functions }) => functions.flatMap(({ ranges }) => ranges))
    .reduce((sum, { count }) => sum + count, 0);
}

async function workPerPoll(t, polls, pathOf = () => '/poll', options = {}) {
  const agent = new Agent({ keepAlive: true });
  t.teardown(() => agent.destroy());
  const visit = async ({ proxy }) => {
    const got = [];
    while (got.length < polls)
      got.push(Number((await send(proxy, pathOf(got.length), { agent })).text));
    return got;
  };
  let count = 0;
  const upstream = await httpUpstream(t, (_request, response) => response.end(String(count++)));
  const source = await proxyTo(t, upstream, { bodies: 'full', ...options });
  const live = await visit(source);
  await source.close();
  const replay = await proxyTo(t, undefined, { replay: { capture: source.capture } });
  await blocksRun();
  const replayed = await visit(replay);
  const work = await blocksRun();
  t.strictSame(replayed, live);
  return Math.round(work / polls);
}

t.test('a replayed poll costs the same, however many were recorded', async (t) => {
  const [few, many] = [await workPerPoll(t, 100), await workPerPoll(t, 1000)];
  t.ok(few > 0 && many < few * 1.1, `${few} blocks a poll among 100, and ${many} among 1,000`);
});

t.test('a path with a redacted secret costs the same, however many were recorded', async (t) => {
  const secret = 'sekretsekret12345';
  const pathOf = (n) => (n % 2 ? `/r/${n}/${secret}` : `/bot${secret}/${n}`);
  const work = (count) => workPerPoll(t, count, pathOf, { secrets: [secret] });
  const [few, many] = [await work(50), await work(500)];
  t.ok(few > 0 && many < few * 1.1, `${few} blocks a request among 50, and ${many} among 500`);
});
