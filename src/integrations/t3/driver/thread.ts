import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { limits } from '../../../model/limits.js';
import type { Outcome, ServerOutcome, StuckState } from '../../../runner/driver.js';
import { within } from '../../../runner/patience.js';
import type { SlowMessage } from '../../opencode/launcher/stand-in-model.js';
import { ASK } from '../../opencode/launcher/stand-in-prompts.js';
import type { SentPrompt } from '../../opencode/launcher/turn-state.js';
import type { Evidence } from './evidence.js';
import type { T3Protocol } from './protocol.js';
import type { SideContext } from './side-context.js';
import { StatusFeed } from './status-feed.js';
import { TurnWatch } from './turn-watch.js';
import type { Workspace } from './workspace.js';

/** T3 makes no checkpoint for some failed turns, and a rule may drop the event that reports one. */
const CHECKPOINT_TIMEOUT_MS = 10_000;

export const FIRST_THREAD = 'main';
export const MODEL_BEHAVIOURS = ['ok', 'slow', 'error', 'tool'] as const;
type ModelBehaviour = (typeof MODEL_BEHAVIOURS)[number];

export interface UserMessage {
  text: string;
  model: ModelBehaviour;
  /** The name of a file in the project. */
  attach?: string | undefined;
}

/** A turn that has started, and whose outcome has not been read yet. */
interface OpenTurn {
  watch: TurnWatch;
  /** These three describe the turn's latest message. */
  model: ModelBehaviour;
  /** Undefined if the message was sent before the attempt opened. */
  sentAtLine?: number | undefined;
  wasStopped: boolean;
  /** Where the turn's prompt went, once the proxy has seen one. */
  promptDirectory?: string;
}

/** One thread in T3, and what a user can do in it. */
export class Thread {
  readonly id = randomUUID();
  /** The outcome of the last turn that has ended. */
  outcome: Outcome | undefined;
  /** The status and error that T3 reported last. */
  reported: Omit<StuckState, 'text'> = {};
  #lastPrompt: SentPrompt | undefined;
  /** The agent said that the last turn still runs. */
  isAgentBusy = false;
  #turn: OpenTurn | undefined;
  #turnCount = 0;
  #checkpoint: Promise<void> | undefined;
  #feed: StatusFeed | undefined;
  /** The replies that the stand-in model is holding back for this thread. */
  #slowReplies: SlowMessage[] = [];

  /** `protocol` goes through the proxy. `signal` aborts when the whole script is over. */
  constructor(
    readonly name: string,
    readonly workspace: Workspace,
    private readonly side: SideContext,
    private readonly protocol: T3Protocol,
    private readonly evidence: Evidence,
    private readonly signal: AbortSignal,
  ) {
    side.threadIds.push(this.id);
  }

  /** Sends a message without waiting for its turn. If a turn is running, the message steers it. */
  async send(message: UserMessage): Promise<void> {
    if (this.#turn?.watch.hasEnded) await this.waitForEnd();
    const steer = this.#turn !== undefined && this.#turn.watch.isRunning && !this.#turn.wasStopped;
    this.#turn?.watch.expectMore();
    const { model, attach } = message;
    const turn = (this.#turn ??= { watch: await this.#watch(), model, wasStopped: false });
    turn.model = model;
    turn.wasStopped = false;
    turn.sentAtLine = await this.evidence.noteIfOpen('send', { thread: this.name, model });
    if (this.evidence.isOpen && this.workspace.branch) this.#watchForPrompt(turn);

    const attachments = (attach ? [attach] : []).map((name) => ({
      name,
      mimeType: 'text/plain',
      bytes: readFileSync(join(this.workspace.project.directory, name)),
    }));
    const sent = { text: this.#promptFor(message), attachments, steer };
    this.#lastPrompt = { text: sent.text.trim(), sentAt: Date.now() };
    const receipt = await this.protocol.send(this.id, sent, this.signal);
    await this.evidence.noteIfOpen('t3-receipt', receipt);
  }

  /** Presses Stop. T3 has no Stop button once a turn has ended, so then this does nothing. */
  async stop(): Promise<void> {
    if (!this.#turn || this.#turn.watch.hasEnded) return;
    this.#turn.wasStopped = true;
    await this.evidence.noteIfOpen('stop');
    const receipt = await this.protocol.stop(this.id, this.signal);
    await this.evidence.noteIfOpen('t3-receipt', receipt);
  }

  /** Waits until T3 says that the turn is running, and the agent really has the prompt. */
  waitUntilRunning(): Promise<void> {
    // In ACP version 1 the prompt is answered only when its turn ends.
    const isAnsweredEarly = this.side.agent.acpVersion !== 1;
    return this.#waitUnlessEnded(({ watch, model, sentAtLine }) =>
      Promise.all([
        watch.running,
        isAnsweredEarly && sentAtLine !== undefined && this.waitUntilAccepted(),
        model === 'slow' && this.#slowReplies.at(-1)?.asked,
      ]),
    );
  }

  /** Waits for the agent's answer to the prompt's request. */
  waitUntilAccepted(): Promise<void> {
    return this.#waitUnlessEnded(({ sentAtLine: after }) =>
      this.evidence.waitFor({ type: 'response', label: 'P', after }),
    );
  }

  waitForText(): Promise<void> {
    this.#letModelAnswer();
    return this.#waitUnlessEnded(({ sentAtLine: after }) =>
      this.evidence.waitFor({ type: 'message', event: 'text', after }),
    );
  }

  waitForFault(label: string | undefined): Promise<void> {
    return this.#waitUnlessEnded(({ sentAtLine: after }) =>
      this.evidence.waitFor({ type: 'fault', label, after }),
    );
  }

  /** Waits for the end of the open turn, if there is one, and notes how it went. */
  async waitForEnd(): Promise<void> {
    const turn = this.#turn;
    if (!turn) return;
    // After Stop the model stays silent, so that only the Stop can end the turn.
    if (!turn.wasStopped) this.#letModelAnswer();
    const { end, status: clientStatus, error, checkpoint } = await turn.watch.ended;
    this.#checkpoint = checkpoint;
    this.#turn = undefined;
    const isAsAsked = end === 'completed' || (end === 'interrupted' && turn.wasStopped);
    if (!this.evidence.isOpen) {
      if (isAsAsked || turn.model === 'error') return;
      throw new FaultlineError('failed', `the turn before the attempt failed: ${error ?? end}`);
    }
    const { reply, errors } = await this.side.protocol.savedThread(this.id, this.signal);
    this.outcome = {
      status: isAsAsked ? 'completed' : 'failed',
      text: reply,
      stopped: (isAsAsked && turn.wasStopped) || undefined,
      clientStatus,
      error,
    };
    const which = { thread: this.name, turn: ++this.#turnCount };
    await this.evidence.note('t3-turn', {
      ...which,
      status: this.outcome.status,
      text: reply.slice(0, limits.outcomeCharacters),
      error,
      hasSavedError: errors.length > 0,
    });
    const state = await this.workspace.gitState();
    const promptDirectory = turn.promptDirectory ?? null;
    if (state) await this.evidence.note('git-state', { ...which, ...state, promptDirectory });
  }

  /** Waits until T3 is done with the checkpoint of the last turn that has ended. */
  async waitForCheckpoint(): Promise<void> {
    if (this.#turn?.watch.hasEnded) await this.waitForEnd();
    await within(CHECKPOINT_TIMEOUT_MS, this.signal, () => this.#checkpoint);
    this.#checkpoint = undefined;
  }

  /** What the agent itself says became of the last message. */
  async askAgent(signal: AbortSignal): Promise<ServerOutcome | undefined> {
    if (!this.#lastPrompt) return undefined;
    const { directory, project } = this.workspace;
    // A worktree that stays deleted cannot be opened, and OpenCode answers with an error for it.
    const existing = existsSync(directory) ? directory : project.directory;
    const prompt = { ...this.#lastPrompt, isHeld: this.#slowReplies.length > 0 };
    const outcome = await this.side.agent.outcomeOf?.(prompt, existing, signal);
    this.isAgentBusy = outcome?.status === 'running';
    return outcome;
  }

  /** Keeps the thread, as T3 has saved it, as a file of the capture. Returns its last reply. */
  async keepSaved(): Promise<string> {
    const { json, reply } = await this.side.protocol.savedThread(this.id, this.signal);
    const name = this.name === FIRST_THREAD ? 't3-thread.json' : `t3-thread-${this.name}.json`;
    await this.evidence.attempt.file(name, JSON.stringify(json, undefined, 2));
    return reply;
  }

  /** Errors are ignored, because a stuck thread may refuse this and is never used again. */
  async close(signal: AbortSignal): Promise<void> {
    this.#letModelAnswer();
    if (this.reported.clientStatus !== 'stopped')
      await this.side.protocol.dismiss(this.id, signal).catch(() => undefined);
    // The rest of a turn that T3 has left behind must not land in the next attempt.
    if (this.isAgentBusy) await this.askAgent(signal).catch(() => undefined);
  }

  async #watch(): Promise<TurnWatch> {
    this.#feed ??= new StatusFeed(await this.protocol.follow(this.id, this.signal));
    return new TurnWatch(this.#feed.fromNow(), ({ status, error }) => {
      this.reported = { clientStatus: status, error };
      const thread = this.name === FIRST_THREAD ? undefined : this.name;
      return this.evidence.noteIfOpen('t3-status', { thread, status, error });
    });
  }

  /** No prompt may ever come, in which case the wait fails when the attempt ends. */
  #watchForPrompt(turn: OpenTurn): void {
    this.evidence.waitFor({ type: 'request', label: 'P', after: turn.sentAtLine }).then(
      ({ directory }) => (turn.promptDirectory = this.workspace.nameOf(directory ?? 'unknown')),
      () => undefined,
    );
  }

  /** What a step waits for may never happen, so every wait also ends when the turn does. */
  async #waitUnlessEnded(wait: (turn: OpenTurn) => Promise<unknown>): Promise<void> {
    if (this.#turn) await Promise.race([wait(this.#turn), this.#turn.watch.ended]);
  }

  /** The user's text, followed by the phrase that tells the stand-in model how to behave. */
  #promptFor({ text, model }: UserMessage): string {
    if (model === 'error') return `${text} (${ASK.error})`;
    if (model === 'tool') return `${text} (${ASK.tool})`;
    const slow = model === 'slow' ? this.side.agent.own?.model.slowMessage() : undefined;
    if (!slow) return text;
    this.#slowReplies.push(slow);
    return `${text} (${slow.text})`;
  }

  #letModelAnswer(): void {
    for (const reply of this.#slowReplies.splice(0)) reply.finish();
  }
}
