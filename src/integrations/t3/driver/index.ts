/**
 * The driver that plays a user of the real T3.
 *
 * For each side it starts a T3 server and an OpenCode, with the proxy between them (`agent.ts`, or
 * `acp-agent.ts` on stdio). It then talks to T3 over the same RPC as T3's web app. T3 has two
 * versions of that RPC, which `protocol.ts` hides behind one interface. The RPC and OpenCode's requests
 * to its model go through the proxy too, as the upstreams `t3` and `model`.
 *
 * A scenario then goes through these files:
 *
 * - `plan.ts` turns its `setup` into a list of steps, each of a kind that `steps.ts` defines.
 * - `actor.ts` runs the steps, some before the attempt opens and the rest inside it.
 * - The steps act on a `User` (`user.ts`), who has projects and threads of their own.
 * - `thread.ts` sends messages, follows their turns, and notes in the capture what T3 reported.
 */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatDuration } from '../../../model/duration.js';
import { errorFacts, FaultlineError } from '../../../model/errors.js';
import { dig } from '../../../model/json.js';
import { profiles } from '../../profiles.js';
import type { Command } from '../../../runner/child.js';
import { createProject } from '../../opencode/launcher/project.js';
import { cachedT3 } from '../launcher/binary.js';
import { T3Server } from '../launcher/server.js';
import type { Client, Driver, Side, Turn } from '../../../runner/driver.js';
import { LATE, within } from '../../../runner/patience.js';
import { acpAgent, checkAgentOptions } from './acp-agent.js';
import { isScriptMistake, T3Actor } from './actor.js';
import { givenAgent, ownAgent } from './agent.js';
import { commitOf, parseCommand } from './command.js';
import { T3Client } from './client.js';
import { connect } from './connect.js';
import { planOf, whyNotServed } from './plan.js';
import { getJson } from './protocol.js';
import { allowedCommands, checkScripts } from './script.js';
import { T3_LINK, type SideContext } from './side-context.js';
import { UsedProjects } from './used-projects.js';
import { WORKLOADS } from './workloads.js';

/**
 * How many attempts run at once. It exceeds the number of cores because an attempt mostly waits.
 */
const LANES = 5;
/** An attempt that hangs costs T3 and OpenCode almost nothing. */
const WAITING_LANES = 20;
/** On stdio each attempt starts an OpenCode of its own, so fewer run at once. */
const STDIO_LANES = 2;
/** The time limit for each piece of work outside an attempt. It does not depend on the patience. */
const SET_UP_MS = 120_000;

/**
 * Runs work that depends on T3. It removes secrets from any error, and adds T3's last output unless
 * the mistake is in the script.
 */
class T3Tasks {
  readonly secrets: string[] = [];

  constructor(
    private readonly server: T3Server,
    private readonly side: Side,
  ) {}

  rethrow(error: unknown): never {
    const { message } = errorFacts(error);
    const isInScript = isScriptMistake(error);
    const tail = isInScript ? '' : this.server.tail.trim();
    const withOutput = tail ? `${message}\nThe end of T3's output:\n${tail}` : message;
    const safe = this.secrets.reduce((text, it) => text.replaceAll(it, '[REDACTED]'), withOutput);
    throw new FaultlineError(isInScript ? 'invalid' : 'failed', safe);
  }

  /**
   * Runs the work within the time limit. Its signal aborts afterwards, which closes any
   * subscription that it opened.
   */
  async withTimeLimit<T>(what: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const over = new AbortController();
    const result = await within(SET_UP_MS, this.side.signal, () => work(over.signal))
      .catch((error: unknown) => this.rethrow(error))
      .finally(() => over.abort());
    if (result !== LATE) return result;
    return this.rethrow(new Error(`T3 did not ${what} within ${formatDuration(SET_UP_MS)}`));
  }
}

/**
 * Runs one turn before any attempt. The first turn loads so much code that it would use up an
 * attempt's patience. It also proves that T3 and its agent work together.
 */
async function warmUp(user: T3Client, directory: string, signal: AbortSignal): Promise<void> {
  const thread = await user.createThread(await user.createProject(directory, signal), signal);
  const { end, error } = await user.turn(thread, 'hello', signal);
  if (end !== 'completed') throw new Error(`T3 cannot complete a plain turn: ${error ?? end}`);
}

/** Resolves once the turn's reply has begun, a fault has fired, or the attempt has ended. */
function underWay({ attempt, signal }: Turn): Promise<unknown> {
  const until = { timeout: '24h', signal };
  return Promise.race([
    attempt.wait({ type: 'message', event: 'text', ...until }),
    attempt.wait({ type: 'fault', ...until }),
  ]).catch(() => undefined);
}

/** T3 is started with no agent, because its version decides which OpenCode it needs. */
async function startT3(
  command: Command,
  side: Side,
  isOnStdio: boolean,
): Promise<SideContext & { tasks: T3Tasks }> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'faultline-t3-')));
  side.defer(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const given = await givenAgent(side);
  const server = new T3Server({ command, home: join(root, 'home') });
  side.defer(() => server.close());
  await server.start();
  const tasks = new T3Tasks(server, side);
  tasks.secrets.push(server.token);
  const connection = await tasks.withTimeLimit('answer', (signal) =>
    connect(server.url, server.token, signal),
  );
  const { rpc, protocol, version = 'unknown' } = connection;
  side.defer(() => rpc.close());

  const about = await tasks.withTimeLimit('answer', (signal) =>
    getJson(server, '/.well-known/t3/environment', signal),
  );
  // Only the builds that declare protocol 2 can talk to OpenCode 2.x.
  const generation = Number(dig(about, 'orchestrationProtocolVersion')) >= 2 ? 2 : 1;
  const agent = given ?? (await (isOnStdio ? acpAgent(side, root) : ownAgent(side, generation)));
  tasks.secrets.push(...(agent.recording.secrets ?? []));
  const t3Commit = await commitOf(command);
  const meta = { ...agent.recording.meta, t3Version: version, ...(t3Commit && { t3Commit }) };
  const upstreams = { ...agent.recording.upstreams, [T3_LINK]: { url: server.url, profile: 't3' } };
  const recorder = await side.record({
    ...agent.recording,
    upstreams,
    meta,
    secrets: tasks.secrets,
  });
  await tasks.withTimeLimit('take its agent', async (signal) => {
    await rpc.call('server.updateSettings', { patch: await agent.settings(recorder) }, signal);
    const user = new T3Client(connection, agent.selection);
    await user.providerReady(signal);
    if (agent.own) await warmUp(user, createProject(join(root, 'warm-up')), signal);
  });
  side.say(`  T3 ${version}, in its ${protocol.name} protocol, on ${agent.name}`);

  const openChannel: SideContext['openChannel'] = (directory, signal) =>
    connection.through(recorder.upstreams?.[T3_LINK] ?? '', directory, signal);
  return { server, protocol, openChannel, agent, root, projectCount: 0, threadIds: [], tasks };
}

function clientOf(
  { tasks, ...context }: SideContext & { tasks: T3Tasks },
  side: Side,
  commands: ReadonlySet<string>,
): Client {
  const { agent } = context;
  let lastStart: Promise<unknown> = Promise.resolve();
  const usedProjects = new UsedProjects(context);
  const takeUsedProject = () =>
    tasks.withTimeLimit('prepare a project', (signal) => usedProjects.take(signal));
  return {
    lanes: agent.acpVersion ? STDIO_LANES : LANES,
    waitingLanes: agent.acpVersion ? 0 : WAITING_LANES,
    workloads: WORKLOADS,
    canRunTwice: true,
    followsScripts: true,
    cannot: (scenario) => whyNotServed(scenario, agent, commands),
    needsQuiet(scenario) {
      const { before, script } = planOf(scenario, agent);
      return [...before, ...script].some(({ restartsAgent }) => restartsAgent);
    },
    async prepare(scenario) {
      const plan = planOf(scenario, agent);
      // Another attempt's fault can hold up a new project's first turn, so that gets a second try.
      const usedProject =
        plan.projectKind === 'used' ? await takeUsedProject().catch(takeUsedProject) : undefined;
      // The first turn in a directory keeps OpenCode so busy that another thread's health check
      // would time out. So wait until the previous attempt is under way.
      if (!usedProject) await within(SET_UP_MS, side.signal, () => lastStart);
      const actor = new T3Actor(context, { ...plan, usedProject });
      await tasks.withTimeLimit(`prepare ${scenario.id}`, (signal) => actor.prepare(signal));
      let begun: ((start: Promise<unknown>) => void) | undefined;
      if (!usedProject) lastStart = new Promise((resolve) => (begun = resolve));
      return {
        directory: actor.directory,
        act(turn) {
          begun?.(underWay(turn));
          return actor.act(turn).catch((error: unknown) => tasks.rethrow(error));
        },
        whenStuck: (turn) => actor.whenStuck(turn),
        askServer: (turn) => actor.askServer(turn),
        async tidy() {
          if ((await actor.tidy()) && usedProject) usedProjects.giveBack(usedProject);
        },
      };
    },
  };
}

export const t3Driver: Driver = async (text, side) => {
  // T3 takes many seconds to fetch and start, so mistakes in the input are reported first.
  const { profile: profileName, rules = [] } = side.given;
  const profile = await profiles.choose(profileName, rules);
  const isOnStdio = profile.vocabulary.name === 'acp';
  checkAgentOptions(side, isOnStdio);
  for (const warning of checkScripts(profile, rules)) side.say(`faultline: warning: ${warning}`);

  const command: Command =
    text === 'released'
      ? [await cachedT3((line) => side.say(line), side.signal)]
      : parseCommand(text);
  const started = await startT3(command, side, isOnStdio);
  return clientOf(started, side, allowedCommands(rules, process.argv));
};
