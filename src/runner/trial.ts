import { z } from 'zod';
import { ControlError, type AttemptHandle } from '../control/client.js';
import { FaultlineError } from '../model/errors.js';
import { formatProblem, validate } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { ABANDONED, expectationOf, type RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { AttemptInput } from '../rules/schema.js';
import { CLEAN_UP_MS, driverError, type Bench } from './bench.js';
import type { Actor, Client, Outcome, Turn } from './driver.js';
import { LATE, within } from './patience.js';

const GREETING = 'hello';
/** A longer text is kept as a file. */
const LONGEST_NOTE = 2000;

const outcomeSchema = z.object({
  status: z.enum(['completed', 'failed', 'stuck']),
  text: z.string().default(''),
});

/** The one `setup` hint that the runner follows itself, so that any driver can serve a gate. */
const releaseHint = z.object({ after: z.string(), count: z.int().min(1).default(1) }).optional();

export interface Trial {
  summary: Summary;
  /** Absent on a side that the scenario rules out. */
  outcome?: Outcome;
}

export interface TrialPlan {
  id: string;
  /** As `GET /scenarios` lists it. */
  scenario: RecordedScenario;
  /** The scenario in full, if the proxy does not have it. */
  written?: AttemptInput['scenario'];
  patienceMs?: number;
}

function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = validate(schema, value);
  if (!result.problems) return result.value;
  throw new FaultlineError('invalid', `${what}: ${result.problems.map(formatProblem).join('; ')}`);
}

async function releaseWhenDue(
  attempt: AttemptHandle,
  { after: event, count }: NonNullable<z.infer<typeof releaseHint>>,
  signal: AbortSignal,
): Promise<void> {
  const timeout = '24h';
  await attempt.wait({ type: 'fault', timeout, signal });
  for (let seen = 0, after = attempt.seq; seen < count; seen++)
    after = (await attempt.wait({ type: 'message', event, after, timeout, signal })).seq;
  await attempt.release();
}

export function prepare(bench: Bench, client: Client, scenario: RecordedScenario): Promise<Actor> {
  return bench.setUp(`prepare ${scenario.id}`, () =>
    'prepare' in client ? client.prepare(scenario, bench.signal) : client,
  );
}

/** Opens an attempt, lets the client act in it once, and ends it whatever happens. */
export async function runTrial(
  bench: Bench,
  actor: Actor | undefined,
  plan: TrialPlan,
): Promise<Trial> {
  const { id, scenario, written = scenario.id, patienceMs = bench.options.patienceMs } = plan;
  const release = checked(
    releaseHint,
    scenario.setup?.['release'],
    `${scenario.id}: setup.release`,
  );
  const recorder = await bench.record();
  const { directory, session } = actor ?? {};
  const attempt = await recorder.control
    .attempt({ id, scenario: written, side: bench.name, directory, session })
    .catch((error: unknown) => {
      throw error instanceof ControlError
        ? new FaultlineError('invalid', `${id}: ${error.message}`)
        : error;
    });
  if (!actor || !expectationOf(scenario, bench.name)) return { summary: await attempt.end() };

  const over = new AbortController();
  const turn: Turn = {
    ...recorder,
    scenario,
    message: scenario.message ?? GREETING,
    attempt,
    signal: over.signal,
    async keep(name, text) {
      if (text.length > LONGEST_NOTE)
        await attempt.file(name, Buffer.from(text).subarray(-limits.fileBytes));
      else if (text.trim() !== '') await attempt.note(name, text);
    },
  };
  if (release) releaseWhenDue(attempt, release, over.signal).catch(() => undefined);
  const acting = Promise.resolve().then(() => actor.act(turn));
  acting.catch(() => undefined);
  try {
    const acted = await within(patienceMs, bench.signal, () => acting);
    const outcome =
      acted === LATE
        ? { status: 'stuck' as const, text: '' }
        : checked(outcomeSchema, acted, "the driver's outcome");
    await attempt.note('outcome', { ...outcome, text: outcome.text.slice(0, limits.outcomeText) });
    if (outcome.status !== 'stuck') await attempt.note('settled');
    return { outcome, summary: await attempt.end() };
  } catch (error) {
    await attempt.note(ABANDONED).catch(() => undefined);
    await attempt.end().catch(() => undefined);
    throw driverError(error, `act in ${id}`);
  } finally {
    // Only now: a stuck client that was stopped inside its attempt would seem to have given up by itself.
    over.abort();
    await within(CLEAN_UP_MS, undefined, () => acting).catch(() => undefined);
    if (!bench.signal.aborted) await bench.setUp(`tidy up after ${id}`, () => actor.tidy?.(turn));
  }
}
