/**
 * The driver that plays a user of the real T3.
 *
 * For each side it starts a T3 server and an OpenCode, with the proxy between them (`agent.ts`, or
 * `acp-agent.ts` on stdio). It then talks to T3 over the same RPC as T3's web app. T3 has two
 * versions of that RPC, which `protocol.ts` hides behind one interface. Each attempt gets a project
 * and a thread of its own, in which `actor.ts` does what the scenario asks.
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
import { acpAgent, checkAcpOptions } from './acp-agent.js';
import { T3Actor, type SideContext } from './actor.js';
import { givenAgent, ownAgent } from './agent.js';
import { commitOf, parseCommand } from './command.js';
import { T3Client } from './client.js';
import { connect } from './connect.js';
import { hintsOf, whyNotServed } from './hints.js';
import { getJson } from './protocol.js';

/**
 * How many attempts run at once. It exceeds the number of cores because an attempt mostly waits.
 */
const LANES = 5;
/** On stdio each attempt starts an OpenCode of its own, so fewer run at once. */
const STDIO_LANES = 2;
/** The time limit for each piece of work outside an attempt. It does not depend on the patience. */
const SET_UP_MS = 120_000;

/**
 * Runs work that depends on T3. It adds T3's last output to any error, and removes secrets from it.
 */
class T3Tasks {
  readonly secrets: string[] = [];

  constructor(
    private readonly server: T3Server,
    private readonly side: Side,
  ) {}

  rethrow(error: unknown): never {
    const { message } = errorFacts(error);
    const tail = this.server.tail.trim();
    const withOutput = tail ? `${message}\nThe end of T3's output:\n${tail}` : message;
    const safe = this.secrets.reduce((text, it) => text.replaceAll(it, '[REDACTED]'), withOutput);
    throw new FaultlineError('failed', safe);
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
async function open(command: Command, root: string, side: Side): Promise<Client> {
  const { vocabulary } = await profiles.choose(side.given.profile, side.given.rules ?? []);
  const isOnStdio = vocabulary.name === 'acp';
  if (isOnStdio) checkAcpOptions(side);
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
  const recorder = await side.record({ ...agent.recording, meta, secrets: tasks.secrets });
  await tasks.withTimeLimit('take its agent', async (signal) => {
    await rpc.call('server.updateSettings', { patch: await agent.settings(recorder) }, signal);
    const user = new T3Client(connection, agent.selection);
    await user.providerReady(signal);
    if (agent.own) await warmUp(user, createProject(join(root, 'warm-up')), signal);
  });
  side.say(`  T3 ${version}, in its ${protocol.name} protocol, on ${agent.name}`);

  const context: SideContext = { server, protocol, agent, threads: [] };
  let lastStart: Promise<unknown> = Promise.resolve();
  return {
    lanes: isOnStdio ? STDIO_LANES : LANES,
    cannot: (scenario) => whyNotServed(scenario, agent),
    needsQuiet: (scenario) => hintsOf(scenario).opencode !== undefined,
    async prepare(scenario) {
      // A directory's first turn keeps OpenCode too busy to answer another's health check in time.
      await within(SET_UP_MS, side.signal, () => lastStart);
      const directory = createProject(join(root, `project-${context.threads.length + 1}`), {
        slowScan: hintsOf(scenario).project === 'slow-scan',
      });
      const actor = new T3Actor(context, scenario, directory);
      await tasks.withTimeLimit(`prepare ${scenario.id}`, (signal) => actor.prepare(signal));
      let begun: (start: Promise<unknown>) => void;
      lastStart = new Promise((resolve) => (begun = resolve));
      return {
        directory,
        act(turn) {
          begun(underWay(turn));
          return actor.act(turn).catch((error: unknown) => tasks.rethrow(error));
        },
        tidy: () => actor.tidy(),
      };
    },
  };
}

export const t3Driver: Driver = async (text, side) => {
  const command: Command =
    text === 'released'
      ? [await cachedT3((line) => side.say(line), side.signal)]
      : parseCommand(text);
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'faultline-t3-')));
  side.defer(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  return open(command, root, side);
};
