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
import { T3Actor, type Stage } from './actor.js';
import { givenAgent, ownAgent } from './agent.js';
import { commitOf, parseCommand } from './build.js';
import { T3Client } from './client.js';
import { connect } from './connect.js';
import { hintsOf, obstacle } from './hints.js';
import { getJson } from './protocol.js';

/** Most of an attempt that is stuck is waiting, so more run at once than there are cores. */
const LANES = 5;
/** There each attempt has an OpenCode of its own. */
const STDIO_LANES = 2;
/** For each piece of T3's work outside an attempt, whatever the patience. */
const SET_UP_MS = 120_000;

/** Runs work that needs T3. An error gets the end of T3's output, and loses every secret. */
class Errands {
  readonly secrets: string[] = [];

  constructor(
    private readonly server: T3Server,
    private readonly side: Side,
  ) {}

  explain(error: unknown): never {
    const { message } = errorFacts(error);
    const tail = this.server.tail.trim();
    const told = tail ? `${message}\nThe end of T3's output:\n${tail}` : message;
    const safe = this.secrets.reduce((text, it) => text.replaceAll(it, '[REDACTED]'), told);
    throw new FaultlineError('failed', safe);
  }

  /** The signal aborts once the work is over, which ends what it was following. */
  async bounded<T>(what: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const over = new AbortController();
    const result = await within(SET_UP_MS, this.side.signal, () => work(over.signal))
      .catch((error: unknown) => this.explain(error))
      .finally(() => over.abort());
    if (result !== LATE) return result;
    return this.explain(new Error(`T3 did not ${what} within ${formatDuration(SET_UP_MS)}`));
  }
}

/** The first turn loads much, and would use up an attempt's patience. It also shows that the pair works. */
async function warmUp(user: T3Client, directory: string, signal: AbortSignal): Promise<void> {
  const thread = await user.createThread(await user.createProject(directory, signal), signal);
  const { end, error } = await user.turn(thread, 'hello', signal);
  if (end !== 'completed') throw new Error(`T3 cannot complete a plain turn: ${error ?? end}`);
}

/** Resolves once a turn's reply has begun, a fault has met it, or its attempt has ended. */
function underWay({ attempt, signal }: Turn): Promise<unknown> {
  const until = { timeout: '24h', signal };
  return Promise.race([
    attempt.wait({ type: 'message', event: 'text', ...until }),
    attempt.wait({ type: 'fault', ...until }),
  ]).catch(() => undefined);
}

/** T3 starts with no agent: what it says of itself decides which OpenCode it gets, and goes in the manifest. */
async function open(command: Command, root: string, side: Side): Promise<Client> {
  const { vocabulary } = await profiles.choose(side.given.profile, side.given.rules ?? []);
  const isOnStdio = vocabulary.name === 'acp';
  if (isOnStdio) checkAcpOptions(side);
  const given = await givenAgent(side);
  const server = new T3Server({ command, home: join(root, 'home') });
  side.defer(() => server.close());
  await server.start();
  const errands = new Errands(server, side);
  errands.secrets.push(server.token);
  const connection = await errands.bounded('answer', (signal) =>
    connect(server.url, server.token, signal),
  );
  const { rpc, protocol, version = 'unknown' } = connection;
  side.defer(() => rpc.close());

  const about = await errands.bounded('answer', (signal) =>
    getJson(server, '/.well-known/t3/environment', signal),
  );
  // The builds that number their protocol are those that speak to OpenCode 2.x.
  const spoken = Number(dig(about, 'orchestrationProtocolVersion')) >= 2 ? 2 : 1;
  const agent = given ?? (await (isOnStdio ? acpAgent(side, root) : ownAgent(side, spoken)));
  errands.secrets.push(...(agent.recording.secrets ?? []));
  const t3Commit = await commitOf(command);
  const meta = { ...agent.recording.meta, t3Version: version, ...(t3Commit && { t3Commit }) };
  const recorder = await side.record({ ...agent.recording, meta, secrets: errands.secrets });
  await errands.bounded('take its agent', async (signal) => {
    await rpc.call('server.updateSettings', { patch: await agent.settings(recorder) }, signal);
    const user = new T3Client(connection, agent.selection);
    await user.providerReady(signal);
    if (agent.own) await warmUp(user, createProject(join(root, 'warm-up')), signal);
  });
  side.say(`  T3 ${version}, in its ${protocol.name} protocol, on ${agent.name}`);

  const stage: Stage = { server, protocol, agent, threads: [] };
  let lastStart: Promise<unknown> = Promise.resolve();
  return {
    lanes: isOnStdio ? STDIO_LANES : LANES,
    cannot: (scenario) => obstacle(scenario, agent),
    needsQuiet: (scenario) => hintsOf(scenario).opencode !== undefined,
    async prepare(scenario) {
      // A directory's first turn keeps OpenCode too busy to answer another's health check in time.
      await within(SET_UP_MS, side.signal, () => lastStart);
      const directory = createProject(join(root, `project-${stage.threads.length + 1}`), {
        slowScan: hintsOf(scenario).project === 'slow-scan',
      });
      const actor = new T3Actor(stage, scenario, directory);
      await errands.bounded(`prepare ${scenario.id}`, (signal) => actor.prepare(signal));
      let begun: (start: Promise<unknown>) => void;
      lastStart = new Promise((resolve) => (begun = resolve));
      return {
        directory,
        act(turn) {
          begun(underWay(turn));
          return actor.act(turn).catch((error: unknown) => errands.explain(error));
        },
        tidy: () => actor.tidy(),
      };
    },
  };
}

/** The real T3, in a throwaway home. */
export const t3Driver: Driver = async (text, side) => {
  const command: Command =
    text === 'released'
      ? [await cachedT3((line) => side.say(line), side.signal)]
      : parseCommand(text);
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'faultline-t3-')));
  side.defer(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  return open(command, root, side);
};
