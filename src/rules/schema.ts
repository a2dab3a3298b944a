import { z } from 'zod';
import type { Fault } from '../faults/action.js';
import { actions } from '../faults/index.js';
import { attemptFields } from '../model/control.js';
import type { Problem } from '../model/issues.js';
import { scenarioFields } from '../model/scenario.js';

const [firstAction, ...otherActions] = actions;
const anyRule = z.discriminatedUnion('action', [
  firstAction.schema,
  ...otherActions.map((action) => action.schema),
]);
export type Rule = z.output<typeof anyRule>;
export type RuleInput = z.input<typeof anyRule>;

function actionOf(rule: Rule): (typeof actions)[number] {
  return actions.find(({ name }) => name === rule.action) ?? firstAction;
}

/** A setting that would be ignored is a mistake, and would pass for evidence. */
function* misfits(rule: Rule): Generator<Problem> {
  const { name, stages, actsOnMessages, canBeOvertaken } = actionOf(rule);
  const needsMessage = 'needs match.message; {} matches any message';
  if (rule.match.message === undefined) {
    if (stages.length === 0) yield { path: ['action'], message: `${name} ${needsMessage}` };
    if (rule.match.direction) yield { path: ['match', 'direction'], message: needsMessage };
    if (rule.overtake) yield { path: ['overtake'], message: needsMessage };
    if (rule.stage && stages.length > 0 && !stages.includes(rule.stage)) {
      yield {
        path: ['stage'],
        message: `${name} acts on the real reply, so its stage is response`,
      };
    }
    return;
  }
  const forRequests = 'is for whole requests, so it cannot go with match.message';
  if (!actsOnMessages) yield { path: ['action'], message: `${name} ${forRequests}` };
  if (rule.stage) yield { path: ['stage'], message: forRequests };
  if (rule.match.body !== undefined) yield { path: ['match', 'body'], message: forRequests };
  if (rule.overtake && !canBeOvertaken) {
    yield { path: ['overtake'], message: `nothing can overtake ${name}` };
  }
}

export const ruleSchema = anyRule.superRefine((rule, context) => {
  for (const problem of misfits(rule)) context.addIssue({ code: 'custom', ...problem });
});

const ruleList = z.array(z.union([z.string(), ruleSchema], 'expected a rule ID or a rule'));

export const scenarioSchema = z.strictObject({ ...scenarioFields, rules: ruleList.optional() });
export type Scenario = z.output<typeof scenarioSchema>;

export const ruleFileSchema = z.strictObject({
  $schema: z.string().optional(),
  rules: z.array(ruleSchema).nullish(),
  scenarios: z.array(scenarioSchema).nullish(),
});

export const attemptRequest = z.strictObject({
  ...attemptFields,
  rules: ruleList.optional(),
  scenario: z
    .union([z.string(), scenarioSchema], 'expected a scenario ID or a scenario')
    .optional(),
});
export type AttemptRequest = z.output<typeof attemptRequest>;
export type AttemptInput = z.input<typeof attemptRequest>;

export function faultOf(rule: Rule): Fault {
  return actionOf(rule).bind(rule);
}

export function warningsFor(rule: Rule): string[] {
  if (rule.action !== 'fail' || rule.status !== 421) return [];
  return [`rule ${rule.id}: Node's fetch sends a request again after a 421, even a POST`];
}
