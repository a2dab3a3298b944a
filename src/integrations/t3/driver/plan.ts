/**
 * Turns a scenario's `setup` into the steps to run. A scenario either has a `script`, or has hints
 * that are shorthand for one. For example, `stopAt: running` stands for:
 *
 *     [{ send: null, model: slow }, { wait: running }, stop]
 */
import type { z } from 'zod';
import { formatProblem, validate } from '../../../model/issues.js';
import type { RecordedScenario } from '../../../model/scenario.js';
import { unknownHint } from '../../../runner/hints.js';
import { ASK } from '../../opencode/launcher/stand-in-prompts.js';
import type { Agent } from './agent.js';
import { setupSchema, steps } from './script.js';
import type { Step } from './steps.js';
import type { UserOptions } from './user.js';

const SKILL_AUDIT_ID = /^R(0[1-9]|1\d)(-|$)/;

type Setup = z.output<typeof setupSchema>;

export interface Plan extends Omit<UserOptions, 'signal'> {
  /** The steps that run before the attempt opens. */
  before: Step[];
  script: Step[];
  /** Whether OpenCode scans the projects before the attempt opens. */
  scansFirst: boolean;
}

function stepsBefore(
  { thread, opencode, script, before }: Setup,
  needsSession: boolean,
): unknown[] {
  const restart = opencode ? [{ restart: 'opencode' }] : [];
  if (thread === 'new') return restart;
  return [
    // A script may choose its own first thread, so its threads are created as it runs.
    ...(script || before ? [] : [{ thread: 'main' }]),
    ...(thread === 'history' || opencode || needsSession
      ? [{ send: 'hello' }, { wait: 'end' }]
      : []),
    ...restart,
    ...(thread === 'running' ? [{ send: 'hello', model: 'slow' }, { wait: 'running' }] : []),
  ];
}

function stepsToStop(stopAt: string | undefined): unknown[] {
  if (stopAt === undefined) return [];
  if (stopAt === 'running') return [{ wait: 'running' }, 'stop'];
  return [{ wait: 'fault', label: stopAt }, 'stop', { note: 'settled' }, { release: stopAt }];
}

function scriptOfHints({ pollFor, attach, stopAt, thread, followUp }: Setup): unknown[] {
  return [
    ...(pollFor ? [{ pollFor }] : []),
    { send: null, attach, model: stopAt === 'running' ? 'slow' : 'ok' },
    ...(thread === 'running' ? [{ wait: 'accepted' }] : []),
    ...stepsToStop(stopAt),
    ...(followUp ? [{ wait: 'end' }, { send: null, attach }] : []),
  ];
}

/** Call it only for a scenario that `whyNotServed` has accepted. */
export function planOf(scenario: RecordedScenario, { generation }: Agent): Plan {
  const setup = setupSchema.parse(scenario.setup ?? {});
  // The scenarios for 2.x expect an open session, and only a turn opens one.
  const needsSession = generation === 2 && scenario.message !== undefined && !setup.script;
  return {
    before: [...steps.parse(stepsBefore(setup, needsSession)), ...(setup.before ?? [])],
    script: setup.script ?? steps.parse(scriptOfHints(setup)),
    scansFirst: setup.thread !== 'new',
    // A reply in several pieces shows when one of them is lost.
    message: scenario.message ?? ASK.longReply,
    projectKind: setup.project,
  };
}

function wrongVersion(
  { id, suite }: RecordedScenario,
  setup: Setup,
  agent: Agent,
): string | undefined {
  const actual = `this T3 runs on ${agent.generation}.x`;
  if (agent.generation === 1 && (suite === 'subagents' || SKILL_AUDIT_ID.test(id)))
    return `R01-R19 and the subagents suite need OpenCode 2.x, and ${actual}`;
  if (setup.generation && setup.generation !== agent.generation)
    return `written for OpenCode ${setup.generation}.x, and ${actual}`;
  if (!setup.acpVersion || setup.acpVersion === agent.acpVersion) return undefined;
  const spoken = agent.acpVersion ? `version ${agent.acpVersion}` : 'HTTP';
  return `written for ACP version ${setup.acpVersion}, and this T3 speaks ${spoken} to OpenCode`;
}

/** Why the driver cannot serve a scenario with this agent, or undefined if it can. */
export function whyNotServed(
  scenario: RecordedScenario,
  agent: Agent,
  allowedCommands: ReadonlySet<string>,
): string | undefined {
  const unknown = unknownHint(scenario, Object.keys(setupSchema.shape));
  if (unknown) return unknown;
  const setup = validate(setupSchema, scenario.setup ?? {});
  if (setup.problems) return `setup: ${setup.problems.map(formatProblem).join('; ')}`;
  const mismatch = wrongVersion(scenario, setup.value, agent);
  if (mismatch) return mismatch;

  const { before, script } = planOf(scenario, agent);
  const all = [...before, ...script];
  if (all.some(({ command }) => command !== undefined && !allowedCommands.has(command)))
    return 'a shell step runs only from a file that is named on the command line, with --rules FILE';
  if (agent.acpVersion && all.some(({ needsServer }) => needsServer))
    return 'its setup is served only over HTTP, not on stdio';
  if (agent.own) return undefined;
  if (all.some(({ restartsAgent }) => restartsAgent))
    return 'the driver does not restart an --upstream';
  const texts = [scenario.message, ...all.map(({ sends }) => sends)];
  const hasPhrase = Object.values(ASK).some((phrase) => texts.some((it) => it?.includes(phrase)));
  if (hasPhrase || all.some(({ needsStandInModel }) => needsStandInModel))
    return `written for the stand-in model, which an ${agent.acpVersion ? '--agent' : '--upstream'} does not have`;
  return undefined;
}
