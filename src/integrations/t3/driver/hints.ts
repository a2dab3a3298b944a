import { z } from 'zod';
import { formatProblem, validate } from '../../../model/issues.js';
import type { RecordedScenario } from '../../../model/scenario.js';
import { ASK } from '../../opencode/launcher/stand-in-prompts.js';
import type { Agent } from './agent.js';

/**
 * The value of `stopAt` that stops a running turn. Any other value is the label of a held request.
 */
export const RUNNING = 'running';

const AUDIT_ROW = /^R(0[1-9]|1\d)(-|$)/;

const hints = z.object({
  generation: z.literal([1, 2]).optional(),
  acpVersion: z.literal([1, 2]).optional(),
  followUp: z.boolean().optional(),
  opencode: z.literal('restarted').optional(),
  project: z.literal('slow-scan').optional(),
  pollFor: z.string().optional(),
  thread: z.enum(['new', 'history', 'running']).optional(),
  stopAt: z.string().optional(),
  attach: z.literal('notes.txt').optional(),
});
export type Hints = z.infer<typeof hints>;

export function hintsOf({ setup = {} }: RecordedScenario): Hints {
  return hints.parse(setup);
}

/** Why a scenario cannot be served with this agent, if that is so. */
export function whyNotServed(scenario: RecordedScenario, agent: Agent): string | undefined {
  const { id, suite, setup = {}, message = '' } = scenario;
  const read = validate(hints, setup);
  if (read.problems) return `setup: ${read.problems.map(formatProblem).join('; ')}`;
  const { value } = read;
  const actual = `this T3 runs on ${agent.generation}.x`;
  if (agent.generation === 1 && (suite === 'subagents' || AUDIT_ROW.test(id)))
    return `R01-R19 and the subagents suite need OpenCode 2.x, and ${actual}`;
  if (value.generation && value.generation !== agent.generation)
    return `written for OpenCode ${value.generation}.x, and ${actual}`;
  if (value.acpVersion && value.acpVersion !== agent.acpVersion)
    return `written for ACP version ${value.acpVersion}, and this T3 speaks ${agent.acpVersion ? `version ${agent.acpVersion}` : 'HTTP'} to OpenCode`;
  const needsServer =
    value.opencode || value.pollFor || value.thread === 'running' || value.stopAt === RUNNING;
  if (agent.acpVersion && needsServer) return 'its setup is served only over HTTP, not on stdio';
  if (agent.own) return undefined;
  if (value.opencode) return 'the driver does not restart an --upstream';
  const isScripted = Object.values(ASK).some((wording) => message.includes(wording));
  if (isScripted || value.thread === 'running' || value.stopAt === RUNNING)
    return 'written for the stand-in model, which an --upstream does not have';
  return undefined;
}
