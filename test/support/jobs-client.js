// A driver with lanes and workloads, whose client submits a job and follows it to its end. The
// side's command lists the bugs that it has.
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { explore, run } from '../../dist/index.js';
import { scratch } from './proxy.js';
import { httpUpstream, sendJson } from './servers.js';

const TIMEOUT_MS = 200;
const SILENT_FAULTS = /no-answer|stall|headers-only|heartbeats/;
const RETRY_AFTER_MS = 2000;
const STATUS_TRIES = 4;
const STATE_OF_KIND = { plain: 'finished', refused: 'failed', slow: 'running' };

const label = (id, method, more) => ({
  id,
  match: { method, path: `/projects/*/${id}` },
  directory: 'request.segments[1]',
  ...more,
});
const profile = {
  name: 'jobs',
  labels: [
    label('submit', 'POST'),
    label('stop', 'POST', { background: true }),
    label('feed', 'GET'),
    label('status', 'GET'),
  ],
  events: [{ id: 'done', match: { message: { type: 'done' } } }],
};

function serverOf(states) {
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://jobs');
    const [, , project, route] = pathname.split('/');
    if (route === 'submit') states.set(project, STATE_OF_KIND[searchParams.get('kind')]);
    if (route === 'stop' && states.has(project)) states.set(project, 'stopped');
    const state = states.get(project) ?? 'not-started';
    if (route !== 'feed') return sendJson(response, { state });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ type: 'done', state })}\n\n`);
  };
}

/** The client's timeout starts only once a fault has left it waiting, so a busy machine cannot trip it. */
async function timeOutUnderFaults({ attempt, signal }, timeOut) {
  for (let after = attempt.seq; ;) {
    const fault = await attempt.wait({ type: 'fault', after, timeout: '1h', signal });
    if (SILENT_FAULTS.test(fault.rule)) await pause(TIMEOUT_MS).then(timeOut);
    after = fault.seq;
  }
}

async function act(bugs, shared, project, kind, turn) {
  const { proxyUrl, signal } = turn;
  let latest;
  timeOutUnderFaults(turn, () => latest?.abort()).catch(() => undefined);

  async function call(method, route, limit = (latest = new AbortController()).signal) {
    const url = `${proxyUrl}/projects/${project}/${route}?kind=${kind}`;
    const reply = await fetch(url, { method, signal: limit });
    if (!reply.ok) throw new Error(`${route} answered ${reply.status}`);
    return JSON.parse((await reply.text()).replace('data: ', '')).state;
  }

  async function askStatus(triesLeft = STATUS_TRIES) {
    if (bugs.has('asks-twice')) triesLeft = Math.min(triesLeft, 2);
    return call('GET', 'status').catch(async (error) => {
      if (triesLeft === 1) throw error;
      if (error.message.endsWith('429')) await pause(RETRY_AFTER_MS);
      return askStatus(triesLeft - 1);
    });
  }

  function submit() {
    if (!bugs.has('shared-lock')) return call('POST', 'submit');
    shared.lock = shared.lock.catch(() => undefined).then(() => call('POST', 'submit', signal));
    return shared.lock;
  }

  // One fault-free run reads the status too, which must not hide that it is recovery code.
  if (project === 'p2') await askStatus();
  await submit().catch((error) => {
    if (bugs.has('gives-up')) throw error;
  });
  if (kind === 'slow') {
    await call('POST', 'stop').catch((error) => {
      if (!bugs.has('assumes-stop')) throw error;
    });
    return { status: 'completed', stopped: true };
  }
  const state = await call('GET', 'feed').catch(async () => {
    const state = await askStatus();
    return state === 'failed' && bugs.has('assumes-success') ? 'finished' : state;
  });
  return { status: state === 'finished' ? 'completed' : 'failed', text: state };
}

async function driver(command, side) {
  const bugs = new Set(command.split(' '));
  const states = new Map();
  const { url } = await httpUpstream({ teardown: (stop) => side.defer(stop) }, serverOf(states));
  await side.record({ upstream: url });
  const shared = { lock: Promise.resolve(), projects: 0 };
  return {
    lanes: 4,
    waitingLanes: 4,
    canRunTwice: true,
    workloads: [
      { id: 'plain' },
      { id: 'stop', setup: { kind: 'slow' } },
      { id: 'refused', setup: { kind: 'refused' }, shouldFail: true },
      { id: 'unserved', setup: { kind: 'other' } },
    ],
    cannot: ({ setup }) => (setup?.kind === 'other' ? 'it knows no such job' : undefined),
    prepare({ setup: { kind = 'plain' } = {} }) {
      const project = `p${++shared.projects}`;
      return {
        directory: project,
        act: (turn) =>
          act(bugs, shared, project, kind, turn).catch((error) => ({
            status: 'failed',
            error: error.message,
          })),
        askServer: () => ({ status: states.get(project) ?? 'not-started' }),
      };
    },
  };
}

function optionsFor(bugs) {
  const captures = scratch({ 'jobs.json': JSON.stringify({ profile }) });
  const sides = { app: bugs };
  return { driver, sides, captures, profile: join(captures, 'jobs.json'), patience: '4s' };
}

export function exploreJobs(bugs, options) {
  return explore({ ...optionsFor(bugs), ...options });
}

/** Runs the scenarios that a search has written, and returns the verdict of each. */
export async function verdictsFor(bugs, { scenarios, findings }) {
  const { results } = await run({
    ...optionsFor(bugs),
    profile: undefined,
    rules: [scenarios],
    scenarios: findings.map(({ scenario }) => scenario),
  });
  return results.map(({ result }) => result);
}
