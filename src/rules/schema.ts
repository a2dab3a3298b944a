// The schemas of rules, scenarios, rule files and attempts, built once for each profile.
import { z } from 'zod';
import type { BoundAction } from '../faults/action.js';
import { actions } from '../faults/index.js';
import { attemptFields } from '../model/control.js';
import { profileKey } from '../model/declaration.js';
import type { Problem } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { isForMessages } from '../model/match.js';
import { scenarioFields } from '../model/scenario.js';
import { checkMatch, checkScenario, type Dialect, type RuleProblem } from './dialect.js';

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

/**
 * Refuses settings that would have no effect, since a user would believe that they had been tested.
 */
function* ignoredSettings(rule: Rule): Generator<Problem> {
  const { name, stages, actsOnMessages, canBeOvertaken } = actionOf(rule);
  const needsMessage = 'needs match.message or match.event; message: {} matches any';
  if (!isForMessages(rule.match)) {
    if (stages.length === 0) yield { path: ['action'], message: `${name} ${needsMessage}` };
    if (rule.match.direction) yield { path: ['match', 'direction'], message: needsMessage };
    if (rule.overtake) yield { path: ['overtake'], message: needsMessage };
    if (rule.stage && stages.length > 0 && !stages.includes(rule.stage)) {
      yield {
        path: ['stage'],
        message:
          stages.length === 1
            ? `${name} acts on the real reply, so its stage is response`
            : `the stage of ${name} is ${stages.join(' or ')}`,
      };
    }
    return;
  }
  const forRequests = 'is for whole requests, so it cannot go with match.message or match.event';
  if (!actsOnMessages) yield { path: ['action'], message: `${name} ${forRequests}` };
  if (rule.stage) yield { path: ['stage'], message: forRequests };
  if (rule.match.body !== undefined) yield { path: ['match', 'body'], message: forRequests };
  if (rule.overtake && !canBeOvertaken) {
    yield { path: ['overtake'], message: `nothing can overtake ${name}` };
  }
}

function refuseAll(problems: Iterable<RuleProblem>, context: z.RefinementCtx): void {
  for (const { path, message, isWarning } of problems)
    if (!isWarning) context.addIssue({ code: 'custom', path, message });
}

function buildSchemas(dialect: Dialect) {
  const rule = anyRule.superRefine((value, context) =>
    refuseAll(
      [
        ...ignoredSettings(value),
        ...actionOf(value).check(value),
        ...checkMatch(dialect, value.match),
      ],
      context,
    ),
  );
  const rules = z
    .array(z.union([z.string(), rule], 'expected a rule ID or a rule'))
    .max(limits.definedRules, `more than the limit of ${limits.definedRules} rules`)
    .optional();
  const scenario = z
    .strictObject({ ...scenarioFields(dialect.shorthand ?? {}), rules })
    .superRefine((value, context) => refuseAll(checkScenario(dialect, value), context));
  const file = z.strictObject({
    $schema: z.string().optional(),
    profile: profileKey.optional(),
    rules: z.array(rule).nullish(),
    scenarios: z.array(scenario).nullish(),
  });
  const attempt = z.strictObject({
    ...attemptFields,
    rules,
    scenario: z.union([z.string(), scenario], 'expected a scenario ID or a scenario').optional(),
  });
  return { rule, scenario, file, attempt };
}

type Schemas = ReturnType<typeof buildSchemas>;
export type Scenario = z.output<Schemas['scenario']>;
export type AttemptRequest = z.output<Schemas['attempt']>;
export type AttemptInput = z.input<Schemas['attempt']>;

const built = new WeakMap<Dialect, Schemas>();

/** The schemas that also refuse a label, kind or fact that the profile does not have. */
export function schemasOf(dialect: Dialect): Schemas {
  const schemas = built.get(dialect) ?? buildSchemas(dialect);
  built.set(dialect, schemas);
  return schemas;
}

export function faultOf(rule: Rule): BoundAction {
  return actionOf(rule).bind(rule);
}

function holdsLongInteger(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsLongInteger);
}

export function warningsFor(rule: Rule): string[] {
  const warnings = Object.entries(rule)
    // Numbers in traffic are rounded in the same way when parsed, so a `match` still works.
    .filter(([field, value]) => field !== 'match' && holdsLongInteger(value))
    .map(([field]) => `${field} has a number past 2^53, which may be rounded; give it as text`);
  if (rule.action === 'fail' && rule.status === 421)
    warnings.push("Node's fetch sends a request again after a 421, even a POST");
  return warnings.map((warning) => `rule ${rule.id}: ${warning}`);
}
