import { z } from 'zod';
import { ControlError, type AttemptHandle } from '../daemon/control/client.js';
import { FaultlineError } from '../model/errors.js';
import { formatProblem, validate } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { ABANDONED, expectationOf, ruleIdsOf, type RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { AttemptInput } from '../rules/schema.js';
import { CLEAN_UP_MS, type SideRunner } from './side-runner.js';
import type { Actor, Client, Outcome, Recorder, Turn } from './driver.js';
import { LATE, within } from './patience.js';

const GREETING = 'hello';
/** A longer text is kept as a file. */
const LONGEST_NOTE = 2000;

export const OUTCOME = 'outcome';
export const NEXT_OUTCOME = 'next-outcome';

const outcomeSchema = z.object({
  status: z.enum(['completed', 'failed', 'stuck']),
  text: z.string().default(''),
});

/** The `setup` hints that the runner follows itself, so that any driver can serve them. */
const ownHints = z.object({
  release: z.object({ after: z.string(), count: z.int().min(1).default(1) }).optional(),
  again: z.boolean().optional(),
});
type Release = NonNullable<z.infer<typeof ownHints>['release']>;

export interface Trial {
  summary: Summary;
  /** Absent on a side that the scenario rules out. */
  outcome?: Outcome;
}

export interface TrialPlan {
  id: string;
  /** As the driver sees it. */
  scenario: RecordedScenario;
  /** What the attempt opens with, if not that scenario's ID. */
  opening?: Pick<AttemptInput, 'scenario' | 'rules'>;
}

function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = validate(schema, value);
  if (!result.problems) return result.value;
  throw new FaultlineError('invalid', `${what}: ${result.problems.map(formatProblem).join('; ')}`);
}

async function releaseWhenDue(
  attempt: AttemptHandle,
  { after: event, count }: Release,
  signal: AbortSignal,
): Promise<void> {
  const timeout = '24h';
  await attempt.wait({ type: 'fault', timeout, signal });
  for (let seen = 0, after = attempt.seq; seen < count; seen++)
    after = (await attempt.wait({ type: 'message', event, after, timeout, signal })).seq;
  await attempt.release();
}

/** One act of the client, from its start until nothing of it is left. */
class Act {
  readonly turn: Turn;
  #over = new AbortController();
  #acting: Promise<unknown>;

  constructor(
    private readonly runner: SideRunner,
    private readonly actor: Actor,
    setting: Recorder & Pick<Turn, 'scenario' | 'attempt'>,
  ) {
    const { attempt, scenario } = setting;
    this.turn = {
      ...setting,
      message: scenario.message ?? GREETING,
      signal: this.#over.signal,
      async keep(name, text) {
        if (text.length > LONGEST_NOTE)
          await attempt.file(name, Buffer.from(text).subarray(-limits.fileBytes));
        else if (text.trim() !== '') await attempt.note(name, text);
      },
    };
    this.#acting = Promise.resolve().then(() => actor.act(this.turn));
    this.#acting.catch(() => undefined);
  }

  /** Waits within the patience, and notes what came of it. */
  async outcome(note: string): Promise<Outcome> {
    const acted = await within(
      this.runner.options.patienceMs,
      this.runner.signal,
      () => this.#acting,
    );
    const { status, text } = checked(
      outcomeSchema,
      acted === LATE ? { status: 'stuck' } : acted,
      "the driver's outcome",
    );
    const outcome = { status, text: text.slice(0, limits.outcomeCharacters) };
    await this.turn.attempt.note(note, outcome);
    return outcome;
  }

  async end(): Promise<void> {
    if (this.#over.signal.aborted) return;
    const { runner, turn } = this;
    this.#over.abort();
    await within(CLEAN_UP_MS, undefined, () => this.#acting).catch(() => undefined);
    if (!runner.signal.aborted)
      await runner.setUp(`tidy up after ${turn.attempt.id}`, () => this.actor.tidy?.(turn));
  }
}

export function prepare(
  runner: SideRunner,
  client: Client,
  scenario: RecordedScenario,
): Promise<Actor> {
  return runner.setUp(`prepare ${scenario.id}`, () =>
    'prepare' in client ? client.prepare(scenario, runner.signal) : client,
  );
}

/** Opens an attempt, lets the client act in it, and ends it whatever happens. */
export async function runTrial(
  runner: SideRunner,
  client: Client,
  actor: Actor | undefined,
  { id, scenario, opening = { scenario: scenario.id } }: TrialPlan,
): Promise<Trial> {
  const { release, again } = checked(ownHints, scenario.setup ?? {}, `${scenario.id}: setup`);
  const recorder = await runner.record();
  const { directory, session } = actor ?? {};
  const attempt = await recorder.control
    .attempt({ id, ...opening, side: runner.name, directory, session })
    .catch((error: unknown) => {
      throw error instanceof ControlError
        ? new FaultlineError('invalid', `${id}: ${error.message}`)
        : error;
    });
  if (!actor || !expectationOf(scenario, runner.name)) return { summary: await attempt.end() };

  const setting = { ...recorder, scenario, attempt };
  let act = new Act(runner, actor, setting);
  if (release) releaseWhenDue(attempt, release, act.turn.signal).catch(() => undefined);
  try {
    const outcome = await act.outcome(OUTCOME);
    if (again) {
      for (const rule of ruleIdsOf(scenario)) await attempt.disarm(rule);
      await act.end();
      act = new Act(runner, await prepare(runner, client, scenario), setting);
      await act.outcome(NEXT_OUTCOME);
    }
    if (outcome.status !== 'stuck') await attempt.note('settled');
    return { outcome, summary: await attempt.end() };
  } catch (error) {
    await attempt.note(ABANDONED).catch(() => undefined);
    await attempt.end().catch(() => undefined);
    throw runner.driverError(error, `act in ${id}`);
  } finally {
    // Only now: a stuck client that was stopped inside its attempt would seem to have given up by itself.
    await act.end();
  }
}
