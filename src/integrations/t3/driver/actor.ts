import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import type { RecordedScenario } from '../../../model/scenario.js';
import type { SlowMessage } from '../../opencode/launcher/stand-in-model.js';
import { ASK } from '../../opencode/launcher/stand-in-prompts.js';
import type { T3Server } from '../launcher/server.js';
import type { Outcome, Turn } from '../../../runner/driver.js';
import type { Agent } from './agent.js';
import { hintsOf, RUNNING, type Hints } from './hints.js';
import type { Message, Receipt, T3Protocol } from './protocol.js';
import { watchWarnings } from './log-warnings.js';
import { watchTurn, type TurnWatch } from './turn-watch.js';

const CLEAN_UP_TIMEOUT_MS = 10_000;
const POLL_TIMEOUT_MS = 10_000;
/** The runner's patience ends a wait long before this. */
const timeout = '24h';

/** What the attempts of one side share. */
export interface SideContext {
  server: T3Server;
  protocol: T3Protocol;
  agent: Agent;
  /** The ID of every thread so far. */
  threads: string[];
}

/** One attempt, in a project and a thread of its own. */
export class T3Actor {
  readonly #threadId = randomUUID();
  readonly #hints: Hints;
  /** T3's answers to commands sent before the attempt opened. They are noted once it is open. */
  #receipts: Receipt[] = [];
  #slow: SlowMessage | undefined;
  #hasEnded = false;

  constructor(
    private readonly context: SideContext,
    private readonly scenario: RecordedScenario,
    readonly directory: string,
  ) {
    this.#hints = hintsOf(scenario);
    context.threads.push(this.#threadId);
  }

  /** Sets up the project and the thread, before the attempt opens. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { agent } = this.context;
    const { thread, opencode } = this.#hints;
    if (thread === 'new') return;
    // Let OpenCode scan the directory beforehand, so that the scan cannot trip T3's timeouts.
    await Promise.all([agent.skills(this.directory, signal), this.#openThread(signal)]);
    // The scenarios for 2.x expect an open session, and only a turn opens one.
    const needsSession = agent.generation === 2 && this.scenario.message !== undefined;
    if (thread === 'history' || opencode || needsSession) {
      const { end, error } = await (await this.#beginEarlyTurn('hello', signal)).ended;
      if (end !== 'completed')
        throw new FaultlineError('failed', `the turn before the attempt failed: ${error ?? end}`);
    }
    if (opencode) await agent.own?.restart?.();
    if (thread === 'running') {
      const { running } = await this.#beginEarlyTurn(this.#slowly('hello'), signal);
      await Promise.all([running, this.#slow?.asked]);
    }
  }

  async act(turn: Turn): Promise<Outcome> {
    const others = (id: string): boolean => id !== this.#threadId;
    const isOwn = (entry: string): boolean =>
      !this.context.threads.some((id) => others(id) && entry.includes(id));
    const stop = watchWarnings(this.context.server, isOwn, (text) => turn.keep('client-log', text));
    try {
      return await this.#takeTurn(turn);
    } finally {
      await stop();
    }
  }

  /**
   * Errors are ignored, because a stuck thread may refuse these commands and is never used again.
   */
  async tidy(): Promise<void> {
    const { protocol } = this.context;
    const signal = AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS);
    this.#slow?.finish();
    if (protocol.dismiss) await protocol.dismiss(this.#threadId, signal).catch(() => undefined);
    else if (!this.#hasEnded) await protocol.stop(this.#threadId, signal).catch(() => undefined);
  }

  async #takeTurn(turn: Turn): Promise<Outcome> {
    const { attempt, signal } = turn;
    const { protocol } = this.context;
    const { thread, opencode, pollFor, stopAt, followUp } = this.#hints;
    if (opencode) await attempt.note('opencode-restarted');
    if (thread === 'new') await this.#openThread(signal);
    for (const receipt of this.#receipts) await attempt.note('t3-receipt', receipt);
    const watch = await this.#watch(turn);
    if (pollFor) await this.#pollForSkill(turn, pollFor);

    await this.#send(turn);
    if (thread === 'running') {
      await Promise.race([
        attempt.wait({ type: 'response', label: 'P', timeout, signal }),
        watch.ended,
      ]);
      this.#slow?.finish();
    }
    const wasStopped = stopAt !== undefined && (await this.#pressStop(turn, stopAt, watch));

    let { end } = await watch.ended;
    if (followUp) {
      const next = await this.#watch(turn);
      await this.#send(turn);
      ({ end } = await next.ended);
    }
    this.#hasEnded = true;
    const isAsAsked = end === 'completed' || (end === 'interrupted' && wasStopped);
    const text = await protocol.savedReply(this.#threadId, signal);
    return { status: isAsAsked ? 'completed' : 'failed', text };
  }

  async #watch({ attempt, signal }: Turn): Promise<TurnWatch> {
    const changes = await this.context.protocol.follow(this.#threadId, signal);
    return watchTurn(changes, ({ status, error }) => attempt.note('t3-status', { status, error }));
  }

  async #send(turn: Turn): Promise<void> {
    const receipt = await this.context.protocol.send(
      this.#threadId,
      this.#message(turn),
      turn.signal,
    );
    await turn.attempt.note('t3-receipt', receipt);
  }

  #message({ message }: Turn): Message {
    const { attach, thread, stopAt } = this.#hints;
    // A reply in several pieces shows when one is lost.
    const text = this.scenario.message === undefined ? ASK.longReply : message;
    const attachments = (attach ? [attach] : []).map((name) => ({
      name,
      mimeType: 'text/plain',
      bytes: readFileSync(join(this.directory, name)),
    }));
    const steer = thread === 'running';
    return { text: stopAt === RUNNING ? this.#slowly(text) : text, attachments, steer };
  }

  /** The text, with an ending that keeps the stand-in model from answering yet. */
  #slowly(text: string): string {
    const slow = this.context.agent.own?.model.slowMessage();
    this.#slow = slow;
    return slow ? `${text} (${slow.text})` : text;
  }

  async #openThread(signal: AbortSignal): Promise<void> {
    const { protocol, agent } = this.context;
    const ids = { projectId: randomUUID(), threadId: this.#threadId };
    this.#receipts.push(await protocol.createProject(ids.projectId, this.directory, signal));
    const thread = { ...ids, modelSelection: agent.selection };
    this.#receipts.push(await protocol.createThread(thread, signal));
  }

  async #beginEarlyTurn(text: string, signal: AbortSignal): Promise<TurnWatch> {
    const { protocol } = this.context;
    const watch = watchTurn(await protocol.follow(this.#threadId, signal), () => undefined);
    await protocol.send(this.#threadId, { text }, signal);
    return watch;
  }

  async #pollForSkill({ attempt, signal }: Turn, skill: string): Promise<void> {
    const disclosure = `The driver lists skills directly until ${skill} shows, then sends at once.`;
    await attempt.note('polling', disclosure);
    const deadline = Date.now() + POLL_TIMEOUT_MS;
    for (let seen = false; !seen && Date.now() < deadline;)
      seen = (await this.context.agent.skills(this.directory, signal)).includes(skill);
  }

  /** False if the turn ended before the moment for it came. */
  async #pressStop({ attempt, signal }: Turn, label: string, watch: TurnWatch): Promise<boolean> {
    const due =
      label === RUNNING
        ? Promise.all([
            watch.running,
            attempt.wait({ type: 'response', label: 'P', timeout, signal }),
            this.#slow?.asked,
          ])
        : attempt.wait({ type: 'fault', label, timeout, signal });
    if (!(await Promise.race([due.then(() => true), watch.ended.then(() => false)]))) return false;
    await attempt.note('stop');
    await attempt.note('t3-receipt', await this.context.protocol.stop(this.#threadId, signal));
    if (label === RUNNING) return true;
    await attempt.note('settled');
    await attempt.release({ label });
    return true;
  }
}
