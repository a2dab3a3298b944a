import { join } from 'node:path';
import { z } from 'zod';
import type { AttemptHandle, ControlClient } from '../control/client.js';
import { expectationOf, type RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { TestBed } from '../programs/bed.js';
import { connect } from './event-feed.js';
import type { ClientBefore, Thread, Turn } from './stand-in-client.js';

const MOST_TRIES = 20;
const POLLING_MS = 10_000;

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

export function setupOf(scenario: RecordedScenario): Setup {
  return setupSchema.parse(scenario.setup ?? {});
}

/**
 * The reference driver: it sets a scenario up, sends its message, and reaches the proxy through the
 * control API alone. A driver for the real T3 takes the same steps; see docs/drivers.md.
 */
export class Driver {
  constructor(
    private readonly bed: TestBed,
    private readonly control: ControlClient,
    private readonly client: ClientBefore,
    private readonly side: string,
  ) {}

  /** Does all that comes before the attempt. A thread's set-up read also warms its directory. */
  async prepare(scenario: RecordedScenario, project?: string): Promise<Thread | undefined> {
    const { opencode, project: layout, thread: kind } = setupOf(scenario);
    if (kind === 'new') return undefined;
    const thread = await this.client.openThread(
      project ?? this.bed.newProject({ slowScan: layout === 'slow-scan' }),
    );
    if (opencode || kind === 'history')
      await this.client.send({ ...thread, text: 'hello', log: [] });
    return thread;
  }

  /** Tries again, under a new ID, for as long as the server does not give what the row needs. */
  async run(
    scenario: RecordedScenario,
    thread: Thread | undefined,
    onAttempt?: (summary: Summary) => void,
  ): Promise<Summary> {
    for (let tries = 1; ; tries++) {
      const summary = await this.attempt(scenario, thread, `${scenario.id}-${this.side}-${tries}`);
      onAttempt?.(summary);
      if (summary.verdict?.result !== 'INSUFFICIENT' || tries === MOST_TRIES) return summary;
    }
  }

  async attempt(
    scenario: RecordedScenario,
    prepared: Thread | undefined,
    id: string,
  ): Promise<Summary> {
    const { client, side } = this;
    const setup = setupOf(scenario);
    const directory = prepared?.directory ?? this.bed.newProject();
    if (setup.opencode) await this.#restartOpenCode();
    const running =
      prepared && setup.thread === 'running' ? await this.#beginSlowTurn(prepared) : undefined;

    const attempt = await this.control.attempt({
      id,
      scenario: scenario.id,
      side,
      directory,
      session: prepared?.sessionID,
    });
    if (!expectationOf(scenario, side)) return attempt.end();
    if (setup.opencode) await attempt.note('opencode-restarted');
    const thread = prepared ?? (await client.openThread(directory));
    const attachment = setup.attach && join(directory, setup.attach);
    const turn: Turn = { ...thread, text: scenario.message ?? '', attachment, log: [] };
    if (setup.pollFor) await this.#catchScan(attempt, directory, setup.pollFor);

    const sending = running ? client.steer(turn).finally(running) : client.send(turn);
    // A client that throws is a finding, not a reason to stop the audit.
    const sent = sending.catch(
      (error: unknown) => void turn.log.push(`the turn failed: ${String(error)}`),
    );
    if (setup.stopAt) await this.#stopWhileHeld(attempt, turn, setup.stopAt, sent);
    await sent;
    if (turn.log.length > 0) await attempt.note('stand-in-log', turn.log);
    if (!turn.stopped) await attempt.note('settled');
    return attempt.end();
  }

  async #restartOpenCode(): Promise<void> {
    await this.client.events.close();
    await this.bed.opencode.restart();
    await this.client.events.open();
  }

  /** Gives a function that lets the turn finish. */
  async #beginSlowTurn(thread: Thread): Promise<() => Promise<void>> {
    const { text, finish } = this.bed.model.slowMessage();
    const { settled } = await this.client.begin({ ...thread, text, log: [] });
    return () => {
      finish();
      return settled;
    };
  }

  /** Polls OpenCode directly, past the proxy, and says so on the timeline. */
  async #catchScan(attempt: AttemptHandle, directory: string, skill: string): Promise<void> {
    await attempt.note(
      'polling',
      `The driver lists skills directly until ${skill} shows, then sends at once.`,
    );
    const direct = connect(this.bed.opencode.url, this.bed.opencode.headers);
    const signal = AbortSignal.timeout(POLLING_MS);
    for (let seen = false; !seen;) {
      const { data } = await direct.skill.list({ location: { directory } }, { signal });
      seen = data.some(({ id }) => id === skill);
    }
  }

  async #stopWhileHeld(
    attempt: AttemptHandle,
    turn: Turn,
    label: string,
    sent: Promise<void>,
  ): Promise<void> {
    const held = attempt.wait({ type: 'fault', label }).catch(() => undefined);
    if (!(await Promise.race([held, sent]))) return;
    await attempt.note('stop');
    await this.client.stop(turn);
    await attempt.note('settled');
    await attempt.release({ label });
  }
}
