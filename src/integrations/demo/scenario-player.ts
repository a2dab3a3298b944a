import { join } from 'node:path';
import { z } from 'zod';
import type { AttemptHandle } from '../../daemon/control/client.js';
import { errorFacts } from '../../model/errors.js';
import type { RecordedScenario } from '../../model/scenario.js';
import type { OpenCodeFixture } from '../opencode/launcher/fixture.js';
import type { Actor, ClientTraits, Outcome, Turn } from '../../runner/driver.js';
import { within } from '../../runner/patience.js';
import type { ClientBefore, Message, Thread } from './client.js';
import type { Api } from './sdk.js';

const POLL_TIMEOUT_MS = 30_000;

/** The `setup` hints of the shipped scenarios. */
const setupSchema = z.object({
  opencode: z.literal('restarted').optional(),
  project: z.literal('slow-scan').optional(),
  pollFor: z.string().optional(),
  thread: z.enum(['new', 'history', 'running']).optional(),
  stopAt: z.string().optional(),
  attach: z.string().optional(),
});
type Setup = z.infer<typeof setupSchema>;

function setupOf(scenario: RecordedScenario): Setup {
  return setupSchema.parse(scenario.setup ?? {});
}

/** Follows a scenario's `setup` hints, and has the stand-in send its message. */
export class ScenarioPlayer implements ClientTraits {
  readonly lanes = 8;
  /**
   * Projects that OpenCode has scanned and no attempt is using. They are reused because scanning a
   * new project would take most of a scenario's time.
   */
  #scannedProjects: string[] = [];
  /**
   * The threads of the scenarios that restart OpenCode, by scenario ID. Such a scenario can take
   * several tries, and all of them use the same thread.
   */
  #restartThreads = new Map<string, Thread>();

  constructor(
    private readonly fixture: OpenCodeFixture,
    private readonly client: ClientBefore,
    /** A connection to OpenCode that bypasses the proxy. */
    private readonly direct: Api,
  ) {}

  needsQuiet(scenario: RecordedScenario): boolean {
    return setupOf(scenario).opencode !== undefined;
  }

  async prepare(scenario: RecordedScenario, signal: AbortSignal): Promise<Actor> {
    const setup = setupOf(scenario);
    if (setup.thread === 'new') {
      const directory = this.fixture.newProject();
      return {
        directory,
        act: async (turn) => this.#act(turn, setup, await this.client.openThread(directory)),
      };
    }
    const thread = this.#restartThreads.get(scenario.id) ?? (await this.#openThread(setup));
    if (setup.opencode) {
      this.#restartThreads.set(scenario.id, thread);
      await this.#restartOpenCode(signal);
    }
    const finish = setup.thread === 'running' ? await this.#beginSlowTurn(thread) : undefined;
    return {
      directory: thread.directory,
      session: thread.sessionID,
      act: (turn) => this.#act(turn, setup, thread, finish),
      tidy: () => {
        if (!setup.opencode && !setup.project) this.#scannedProjects.push(thread.directory);
      },
    };
  }

  async #act(
    { attempt, message: text, signal }: Turn,
    setup: Setup,
    thread: Thread,
    finishSlowTurn?: () => Promise<void>,
  ): Promise<Outcome> {
    const { client } = this;
    const attachment = setup.attach && join(thread.directory, setup.attach);
    const message: Message = { ...thread, text, attachment, log: [] };
    if (setup.opencode) await attempt.note('opencode-restarted');
    if (setup.pollFor) await this.#pollForSkill(attempt, thread.directory, setup.pollFor, signal);

    const outcome: Outcome = { status: 'completed', text: '' };
    const sending = finishSlowTurn
      ? client.steer(message).finally(finishSlowTurn)
      : client.send(message);
    // A client that throws is a finding, not a reason to stop the audit.
    const sent = sending.catch((error: unknown) => {
      outcome.status = 'failed';
      outcome.text = errorFacts(error).message;
    });
    await within(Infinity, signal, async () => {
      if (setup.stopAt) await this.#stopWhileHeld(attempt, message, setup.stopAt, sent);
      await sent;
    });
    // Scenarios that owe a `client-log` mean the log of the real T3, so this note has another name.
    if (message.log.length > 0) await attempt.note('stand-in-log', message.log);
    return outcome;
  }

  /** Opening a thread lists the models, which also makes OpenCode scan the directory. */
  async #openThread({ opencode, project, thread: kind }: Setup): Promise<Thread> {
    const directory = project
      ? this.fixture.newProject({ slowScan: true })
      : (this.#scannedProjects.pop() ?? this.fixture.newProject());
    const thread = await this.client.openThread(directory);
    if (opencode || kind === 'history')
      await this.client.send({ ...thread, text: 'hello', log: [] });
    return thread;
  }

  async #restartOpenCode(signal: AbortSignal): Promise<void> {
    await this.client.events.close();
    await this.fixture.opencode.restart();
    signal.throwIfAborted();
    await this.client.events.open();
  }

  /** Starts a turn that keeps running, and returns a function that lets it finish. */
  async #beginSlowTurn(thread: Thread): Promise<() => Promise<void>> {
    const { text, finish } = this.fixture.model.slowMessage();
    const { settled } = await this.client.begin({ ...thread, text, log: [] });
    return () => {
      finish();
      return settled;
    };
  }

  /** Polls OpenCode until it lists the skill. This bypasses the proxy, so a note discloses it. */
  async #pollForSkill(
    attempt: AttemptHandle,
    directory: string,
    skill: string,
    over: AbortSignal,
  ): Promise<void> {
    await attempt.note(
      'polling',
      `The driver lists skills directly until ${skill} shows, then sends at once.`,
    );
    const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
    for (let seen = false; !seen; over.throwIfAborted()) {
      const { data } = await this.direct.skill.list({ location: { directory } }, { signal });
      seen = data.some(({ id }) => id === skill);
    }
  }

  async #stopWhileHeld(
    attempt: AttemptHandle,
    message: Message,
    label: string,
    sent: Promise<void>,
  ): Promise<void> {
    const held = attempt.wait({ type: 'fault', label }).catch(() => undefined);
    if (!(await Promise.race([held, sent]))) return;
    await attempt.note('stop');
    await this.client.stop(message);
    await attempt.note('settled');
    await attempt.release({ label });
  }
}
