// The released T3 fails three scenarios of the worktree suite. Here a mock that recovers correctly
// shows that each of them can PASS. It runs real Git, and sends its prompts through the proxy.
import { execFileSync } from 'node:child_process';
import { EventEmitter, on } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import t from 'tap';
import { T3Actor } from '../dist/integrations/t3/driver/actor.js';
import { planOf } from '../dist/integrations/t3/driver/plan.js';
import { send } from './support/clients.js';
import { proxyTo, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const agent = { generation: 1, skills: async () => [] };

function correctT3(proxy, root, checkpoint) {
  const changes = new EventEmitter();
  const errors = [];
  const path = join(root, 'worktree');
  let project, branch, threadId;
  const git = (...args) =>
    execFileSync('git', args, { cwd: project, encoding: 'utf8', stdio: 'pipe' }).trim();
  const accept = async () => ({ command: 'any', reply: {} });

  /** Returns false if there is no branch to start from. */
  function restoreWorktree() {
    if (existsSync(path)) return true;
    git('worktree', 'prune');
    if (!git('branch', '--list', branch)) {
      const current = git('branch', '--show-current');
      if (!current) return false;
      git('branch', branch, `refs/heads/${current}`);
    }
    git('worktree', 'add', path, branch);
    return true;
  }

  return {
    createProject: accept,
    createThread: (thread) => accept((threadId = thread.threadId)),
    async createWorktree(directory, options) {
      [project, branch] = [directory, options.branch];
      restoreWorktree();
      return path;
    },
    async follow() {
      const next = on(changes, 'change');
      return (async function* () {
        for await (const [change] of next) yield change;
      })();
    },
    async send() {
      const isRestored = restoreWorktree();
      const request = { method: 'POST', headers: { 'x-opencode-directory': path }, body: '{}' };
      if (isRestored) await send(proxy.proxy, `/session/${threadId}/prompt_async`, request);
      else errors.push('The project is on no branch.');
      const end = isRestored ? 'completed' : 'failed';
      changes.emit('change', { status: 'over', end, checkpoint: checkpoint?.(path) });
      return accept();
    },
    savedThread: async () => ({ json: {}, reply: '', errors }),
  };
}

function actorFor(scenario, proxy, checkpoint) {
  const root = realpathSync(scratch());
  const server = { output: new EventEmitter() };
  const protocol = correctT3(proxy, root, checkpoint);
  const openChannel = async () => ({ protocol, rpc: { close() {} } });
  const side = { server, protocol, openChannel, agent, root, projectCount: 0, threadIds: [] };
  return new T3Actor(side, planOf(scenario, agent));
}

t.test('a T3 that recovers correctly passes the whole worktree suite', async (t) => {
  const upstream = await httpUpstream(t, (_, response) => response.writeHead(204).end());
  const proxy = await proxyTo(t, upstream);
  const suite = (await proxy.client.scenarios()).filter(({ suite }) => suite === 'worktree');
  t.equal(suite.length, 5);
  for (const scenario of suite) {
    const actor = actorFor(scenario, proxy);
    const over = new AbortController();
    await actor.prepare(over.signal);
    const attempt = await proxy.client.attempt({ scenario: scenario.id, side: 't3' });
    await attempt.note('outcome', await actor.act({ attempt, signal: over.signal }));
    await attempt.note('settled');
    t.strictSame((await attempt.end()).verdict, { result: 'PASS', reasons: [] }, scenario.id);
    over.abort();
  }
});

t.test("a worktree is not deleted during T3's checkpoint", async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  const thread = { thread: 'main', branch: 'topic', worktree: true };
  const before = [thread, 'send', { wait: 'end' }, { delete: 'worktree' }];
  let hadWorktree;
  const slowCheckpoint = (path) => pause(1500).then(() => (hadWorktree = existsSync(path)));
  await actorFor({ setup: { before } }, proxy, slowCheckpoint).prepare(
    new AbortController().signal,
  );
  t.equal(hadWorktree, true);
});

t.test('a FAIL names the field of the Git state that is wrong', async (t) => {
  const proxy = await proxyTo(t, undefined);
  const { expect } = (await proxy.client.scenarios()).find(({ id }) => id === 'worktree-deleted');
  const { notes } = expect.any;
  const scenario = { id: 'notes-only', expect: { any: { notes } } };
  const attempt = await proxy.client.attempt({ scenario, side: 't3' });
  const { data } = notes[1];
  await attempt.note('git-state', { ...data, worktree: { ...data.worktree, branch: null } });
  const { reasons } = (await attempt.end()).verdict;
  t.match(reasons[0], 'has worktree.branch: null, not "feature/restore"');
});
