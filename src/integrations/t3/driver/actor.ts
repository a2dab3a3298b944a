import { errorFacts, FaultlineError } from '../../../model/errors.js';
import type { Outcome, ServerOutcome, StuckState, Turn } from '../../../runner/driver.js';
import { Evidence } from './evidence.js';
import { watchWarnings } from './log-warnings.js';
import type { Plan } from './plan.js';
import { T3_LINK, type SideContext } from './side-context.js';
import { AWAITED } from './steps.js';
import { FIRST_PROJECT, User } from './user.js';

const CLEAN_UP_TIMEOUT_MS = 10_000;

export function isScriptMistake(error: unknown): boolean {
  return error instanceof FaultlineError && error.code === 'invalid';
}

/** If a rule broke the RPC, an error is what the user would see, and not a failure of the driver. */
function wasRpcFaulted({ attempt }: Turn): Promise<boolean> {
  return attempt.wait({ type: 'fault', upstream: T3_LINK, timeout: '1ms' }).then(
    () => true,
    () => false,
  );
}

/** Runs one scenario's steps, in projects and threads that no other attempt uses. */
export class T3Actor {
  /**
   * The directory of all the attempt's traffic. It is undefined if there are several, and then the
   * runner lets the attempt run alone and take all traffic.
   */
  directory: string | undefined;
  readonly #evidence = new Evidence();
  readonly #over = new AbortController();
  readonly #user: User;
  /** What the current step waits for, if it is a wait. */
  #awaited: string | undefined;

  constructor(
    private readonly side: SideContext,
    private readonly plan: Plan,
  ) {
    const { message, projectKind, usedProject } = plan;
    this.#user = new User(side, this.#evidence, {
      message,
      projectKind,
      usedProject,
      signal: this.#over.signal,
    });
  }

  /** Writes the projects and runs the `before` steps. The attempt is not open yet. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { before, script, scansFirst } = this.plan;
    const steps = [...before, ...script];
    const abort = (): void => this.#over.abort(signal.reason);
    signal.addEventListener('abort', abort);
    for (const name of new Set([FIRST_PROJECT, ...steps.flatMap(({ project }) => project ?? [])])) {
      const { directory } = await this.#user.project(name);
      // Let OpenCode scan the directory beforehand, so that the scan cannot trip T3's timeouts.
      if (scansFirst) await this.side.agent.skills(directory, signal);
    }
    if (!steps.some(({ leavesDirectory }) => leavesDirectory))
      this.directory = (await this.#user.project()).directory;
    for (const step of before) await step.run(this.#user);
    signal.removeEventListener('abort', abort);
  }

  /** Runs the script, waits for every turn that is still open, and returns the last turn's outcome. */
  async act(turn: Turn): Promise<Outcome> {
    turn.signal.addEventListener('abort', () => this.#over.abort(turn.signal.reason));
    const stopWatching = watchWarnings(
      this.side.server,
      (entry) => !this.#namesAnotherAttempt(entry),
      (text) => turn.keep('client-log', text),
    );
    try {
      await this.#evidence.open(turn);
      for (const step of this.plan.script) {
        this.#awaited = step.waitsFor;
        await step.run(this.#user);
      }
      this.#awaited = AWAITED.end;
      for (const thread of this.#user.threads.values()) await thread.waitForEnd();
      const text = await this.#keepThreads();
      return { status: 'failed', ...this.#user.lastMessaged?.outcome, text };
    } catch (error) {
      if (turn.signal.aborted || isScriptMistake(error) || !(await wasRpcFaulted(turn)))
        throw error;
      return {
        status: 'failed',
        text: await this.#keepThreads(),
        error: errorFacts(error).message,
      };
    } finally {
      await stopWatching();
    }
  }

  /** After a fault on the driver's own connection, T3 may have finished while the driver still waits. */
  async whenStuck(turn: Turn): Promise<StuckState> {
    const state = { ...this.#user.lastMessaged?.reported, text: await this.#keepThreads() };
    const call = this.#user.unansweredCall;
    const awaited = call ? `T3's reply to ${call}` : this.#awaited;
    if (!awaited || !(await wasRpcFaulted(turn))) return state;
    const waiting = `the driver was waiting for ${awaited}, after a fault on its connection to T3`;
    return { ...state, error: state.error ? `${state.error}; ${waiting}` : waiting };
  }

  async askServer({ signal }: Turn): Promise<ServerOutcome | undefined> {
    return this.#user.lastMessaged?.askAgent(signal);
  }

  /** Keeps each thread as T3 has saved it, and returns the saved reply to the last message. */
  async #keepThreads(): Promise<string> {
    let lastReply = '';
    for (const thread of this.#user.threads.values()) {
      const reply = await thread.keepSaved();
      if (thread === this.#user.lastMessaged) lastReply = reply;
    }
    return lastReply;
  }

  /** Returns whether T3 and its agent have let go of every thread. */
  async tidy(): Promise<boolean> {
    this.#user.leave();
    const signal = AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS);
    const threads = [...this.#user.threads.values()];
    await Promise.all(threads.map((thread) => thread.close(signal)));
    return !signal.aborted && !threads.some(({ isAgentBusy }) => isAgentBusy);
  }

  #namesAnotherAttempt(logEntry: string): boolean {
    const own = new Set<string>([...this.#user.threads.values()].map(({ id }) => id));
    return this.side.threadIds.some((id) => !own.has(id) && logEntry.includes(id));
  }
}
