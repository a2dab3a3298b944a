import { z } from 'zod';
import { ControlError, type AttemptHandle } from '../daemon/control/client.js';
import { FaultlineError } from '../model/errors.js';
import { formatProblem, validate } from '../model/issues.js';
import { limits } from '../model/limits.js';
import {
  ABANDONED,
  expectationOf,
  OUTCOME_STATUSES,
  ruleIdsOf,
  type RecordedScenario,
} from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { AttemptInput } from '../rules/schema.js';
import { CLEAN_UP_MS, type SideRunner } from './side-runner.js';
import { runCheck } from './check.js';
import type {
  Actor,
  Client,
  Outcome,
  Recorder,
  ServerOutcomeNote,
  StuckState,
  Turn,
} from './driver.js';
import { runnerHints } from './hints.js';
import { LATE, within } from './patience.js';
import { resetUpstream } from './reset.js';

const DEFAULT_MESSAGE = 'hello';
/** `keep` saves a text up to this length as a note, and a longer one as a file. */
const MAX_NOTE_LENGTH = 2000;

/** The names of the notes that record how the client's first and second runs ended. */
export const OUTCOME = 'outcome';
export const NEXT_OUTCOME = 'next-outcome';
/** The name of the note that records what the server says became of the first run's work. */
export const SERVER_OUTCOME = 'server-outcome';

/** The name of the note that records how the scenario's bystander ended. */
export const BYSTANDER_OUTCOME = 'bystander-outcome';

/** The name under which a driver keeps the client's stderr. */
export const CLIENT_LOG = 'client-log';

const outcomeSchema = z.object({
  status: z.enum(OUTCOME_STATUSES),
  text: z.string().default(''),
  stopped: z.boolean().optional(),
  clientStatus: z.string().optional(),
  error: z.string().optional(),
  exitCode: z.int().optional(),
  signal: z.string().optional(),
  crash: z.string().optional(),
});

const serverOutcomeSchema = z.object({
  status: z.enum(['finished', 'failed', 'stopped', 'running', 'not-started']),
  text: z.string().optional(),
  error: z.string().optional(),
});

type Release = NonNullable<z.infer<typeof runnerHints>['release']>;

export interface AttemptResult {
  summary: Summary;
  /** Absent if the scenario is N/A for this side, because the client then does not run. */
  outcome?: Outcome;
  /** What the driver kept as the client's log. It has not been redacted. */
  log?: string;
}

export interface AttemptPlan {
  id: string;
  /** The scenario that the driver is given. */
  scenario: RecordedScenario;
  /** What the proxy is given to open the attempt. The default is the scenario's ID. */
  input?: Pick<AttemptInput, 'scenario' | 'rules'>;
}

function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = validate(schema, value);
  if (!result.problems) return result.value;
  throw new FaultlineError('invalid', `${what}: ${result.problems.map(formatProblem).join('; ')}`);
}

/** Waits for a fault to fire and for `count` events to pass, and then releases the held traffic. */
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

/** One call of the driver's `act`, from its start until it has been stopped and tidied up. */
class ClientAction {
  readonly turn: Turn;
  log: string | undefined;
  #ended = new AbortController();
  #acting: Promise<unknown>;

  constructor(
    private readonly runner: SideRunner,
    private readonly actor: Actor,
    context: Recorder & Pick<Turn, 'scenario' | 'attempt'>,
  ) {
    const { attempt, scenario } = context;
    this.turn = {
      ...context,
      message: scenario.message ?? DEFAULT_MESSAGE,
      signal: this.#ended.signal,
      keep: async (name, text) => {
        if (name === CLIENT_LOG) this.log = text;
        if (text.length > MAX_NOTE_LENGTH)
          await attempt.file(name, Buffer.from(text).subarray(-limits.fileBytes));
        else if (text.trim() !== '') await attempt.note(name, text);
      },
    };
    this.#acting = Promise.resolve().then(() => actor.act(this.turn));
    this.#acting.catch(() => undefined);
  }

  /** Waits for the client for as long as the patience allows, and records the outcome as a note. */
  async outcome(note: string, extraPatienceMs = 0): Promise<Outcome> {
    const { options, signal } = this.runner;
    const acted = await within(options.patienceMs + extraPatienceMs, signal, () => this.#acting);
    const outcome: Outcome = parseOrThrow(
      outcomeSchema,
      acted === LATE ? { ...(await this.#stateSoFar()), status: 'stuck' } : acted,
      "the driver's outcome",
    );
    if (options.check !== undefined && outcome.status === 'completed')
      outcome.check = await runCheck(options.check, outcome.text, signal);
    outcome.text = outcome.text.slice(0, limits.outcomeCharacters);
    await this.turn.attempt.note(note, outcome);
    return outcome;
  }

  /** Notes the server's side of the story, if the driver can ask for it. */
  async askServer({ status, stopped }: Outcome): Promise<void> {
    const { actor, runner, turn } = this;
    const what = `ask the server about ${turn.attempt.id}`;
    const answer = await runner.callDriver(what, () => actor.askServer?.(turn));
    if (answer === undefined) return;
    const server = parseOrThrow(serverOutcomeSchema, answer, "the driver's askServer");
    const note: ServerOutcomeNote = {
      ...server,
      text: server.text?.slice(0, limits.outcomeCharacters),
      client: stopped && status === 'completed' ? 'stopped' : status,
    };
    await turn.attempt.note(SERVER_OUTCOME, note);
  }

  /** A stuck client may not answer this either, so it gets little time and its errors are ignored. */
  async #stateSoFar(): Promise<StuckState> {
    const ask = () => this.actor.whenStuck?.(this.turn);
    const state = await within(CLEAN_UP_MS, this.runner.signal, ask).catch(() => undefined);
    if (typeof state === 'object') return state;
    return { text: typeof state === 'string' ? state : '' };
  }

  async end(): Promise<void> {
    if (this.#ended.signal.aborted) return;
    const { actor, runner, turn } = this;
    this.#ended.abort();
    // After a crash, `act` may never return.
    await within(CLEAN_UP_MS, runner.options.crash, () => this.#acting).catch(() => undefined);
    if (runner.signal.aborted || !actor.tidy) return;
    const stopMarking = runner.proxy?.markCleanUp(actor.directory);
    await runner
      .callDriver(`tidy up after ${turn.attempt.id}`, () => actor.tidy?.(turn))
      .finally(stopMarking);
  }
}

/** Restores the upstream if the user has said how, and has the driver set up for one attempt. */
export async function prepare(
  runner: SideRunner,
  client: Client,
  scenario: RecordedScenario,
): Promise<Actor> {
  const { reset } = runner.options;
  if (reset !== undefined)
    await resetUpstream(reset, runner.signal).catch((error: unknown) => {
      throw runner.driverError(error, 'reset the upstream');
    });
  return runner.callDriver(`prepare ${scenario.id}`, () =>
    'prepare' in client ? client.prepare(scenario, runner.signal) : client,
  );
}

/** The proxy can tell a bystander's traffic from the attempt's own only by its directory. */
async function prepareBystander(
  runner: SideRunner,
  client: Client,
  scenario: RecordedScenario,
  { directory }: Actor,
): Promise<Actor> {
  const bystander = await prepare(runner, client, scenario);
  if (directory && bystander.directory && bystander.directory !== directory) return bystander;
  throw new FaultlineError(
    'invalid',
    `${scenario.id}: setup.bystander needs a driver that gives each attempt its own directory`,
  );
}

/** Resolves when a fault has fired in the attempt, or the client has got through without one. */
function untilFault({ attempt, signal }: Turn, outcome: Promise<Outcome>): Promise<unknown> {
  const fault = attempt.wait({ type: 'fault', timeout: '24h', signal });
  return Promise.race([fault, outcome]);
}

/** Opens an attempt, lets the client act in it, and ends it whatever happens. */
export async function runAttempt(
  runner: SideRunner,
  client: Client,
  actor: Actor | undefined,
  { id, scenario, input = { scenario: scenario.id } }: AttemptPlan,
): Promise<AttemptResult> {
  const { release, again, bystander, extraPatience } = parseOrThrow(
    runnerHints,
    scenario.setup ?? {},
    `${scenario.id}: setup`,
  );
  const faultFree = { ...scenario, setup: { ...scenario.setup, bystander: false, again: false } };
  const second =
    bystander && actor ? await prepareBystander(runner, client, faultFree, actor) : undefined;
  const recorder = await runner.record();
  const { directory, session } = actor ?? {};
  const attempt = await recorder.control
    .attempt({ id, ...input, side: runner.name, directory, session })
    .catch((error: unknown) => {
      throw error instanceof ControlError
        ? new FaultlineError('invalid', `${id}: ${error.message}`)
        : error;
    });
  if (!actor || !expectationOf(scenario, runner.name)) return { summary: await attempt.end() };

  const context = { ...recorder, scenario, attempt };
  let action = new ClientAction(runner, actor, context);
  if (release) releaseWhenDue(attempt, release, action.turn.signal).catch(() => undefined);
  try {
    const ending = action.outcome(OUTCOME, extraPatience);
    // This attempt stays open, and its fault in force, until the bystander has an outcome.
    const runBystander = async (): Promise<void> => {
      if ((input.rules ?? scenario.rules ?? []).length > 0) await untilFault(action.turn, ending);
      const plan = { id: `${id}-bystander`, scenario: faultFree, input: {} };
      const { outcome, summary } = await runAttempt(runner, client, second, plan);
      await attempt.note(BYSTANDER_OUTCOME, { ...outcome, attempt: summary.id });
    };
    const [outcome] = await Promise.all([
      ending,
      ending.then((ended) => action.askServer(ended)),
      second && runBystander(),
    ]);
    if (again) {
      for (const rule of ruleIdsOf(scenario)) await attempt.disarm(rule);
      await action.end();
      action = new ClientAction(runner, await prepare(runner, client, scenario), context);
      await action.outcome(NEXT_OUTCOME, extraPatience);
    }
    // The driver may have crashed just as `act` returned, and its outcome cannot be trusted then.
    runner.options.crash?.throwIfAborted();
    if (outcome.status !== 'stuck') await attempt.note('settled');
    return { outcome, log: action.log, summary: await attempt.end() };
  } catch (error) {
    await attempt.note(ABANDONED).catch(() => undefined);
    await attempt.end().catch(() => undefined);
    throw runner.driverError(error, `act in ${id}`);
  } finally {
    // Stop the client only after the attempt has ended. Otherwise the capture would show a stuck
    // client closing its connections, as if it had timed out by itself.
    await action.end();
  }
}
