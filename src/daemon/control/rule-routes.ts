import { z } from 'zod';
import { ruleDefinition } from '../../model/match.js';
import { recordedScenario } from '../../model/scenario.js';
import { redactRule, redactScenario } from '../../redaction/entries.js';
import type { Run } from '../../engine/run.js';
import { schemasOf, warningsFor, type Rule } from '../../rules/schema.js';
import { route, type ControlRoute } from './route.js';

export const armState = z.object({
  id: z.string(),
  armed: z.boolean(),
  fired: z.int(),
  seq: z.int(),
});
const listedRule = ruleDefinition.extend({ armed: z.boolean(), source: z.string().optional() });
const warnings = z.array(z.string());

function listed(run: Run, rule: Rule): z.infer<typeof listedRule> {
  return { ...redactRule(rule, run.secrets), armed: run.arming.find(rule.id) !== undefined };
}

export function setArmed(
  run: Run,
  rule: Rule,
  armed: boolean,
  attempt?: string,
): z.infer<typeof armState> {
  const before = run.arming.find(rule.id, attempt);
  if (armed) run.arming.arm(rule, attempt);
  else if (before) run.arming.disarm([before], 'disarm');
  return { id: rule.id, armed, fired: before?.fired ?? 0, seq: run.journal.seq };
}

export const ruleRoutes: ControlRoute[] = [
  route({
    method: 'GET',
    path: '/rules',
    summary: 'List the rules that can be armed',
    reply: z.object({ rules: z.array(listedRule) }),
    handle: ({ run }) => ({
      rules: run.library.rules.map(({ value, source }) => ({ ...listed(run, value), source })),
    }),
  }),
  route({
    method: 'POST',
    path: '/rules',
    summary: 'Define a rule',
    status: 201,
    body: (dialect) => schemasOf(dialect).rule,
    reply: listedRule.extend({ warnings }),
    handle({ proxy, run, body }) {
      run.library.define(body);
      // The new rule may shadow a built-in rule that is armed.
      setArmed(run, body, false);
      if (body.armed) run.arming.arm(body);
      for (const warning of warningsFor(body)) proxy.warn(warning);
      return { ...listed(run, body), warnings: warningsFor(body) };
    },
  }),
  route({
    method: 'DELETE',
    path: '/rules/{id}',
    summary: 'Disarm a rule and forget it; open attempts keep their copy',
    reply: armState,
    handle({ run, param }) {
      const state = setArmed(run, run.library.rule(param('id'), 'not-found'), false);
      run.library.remove(state.id);
      return state;
    },
  }),
  route({
    method: 'POST',
    path: '/rules/reload',
    summary: 'Reread the rule files; a broken edit changes nothing',
    reply: z.object({ files: z.array(z.string()), rules: z.array(listedRule), warnings }),
    handle({ proxy, run }) {
      const { files, warnings } = proxy.reloadRules();
      return { files, rules: run.library.rules.map(({ value }) => listed(run, value)), warnings };
    },
  }),
  ...(['arm', 'disarm'] as const).map((verb) =>
    route({
      method: 'POST',
      path: `/rules/{id}/${verb}`,
      summary: `${verb === 'arm' ? 'Arm' : 'Disarm'} a rule for all traffic`,
      reply: armState,
      handle: ({ run, param }) =>
        setArmed(run, run.library.rule(param('id'), 'not-found'), verb === 'arm'),
    }),
  ),
  route({
    method: 'GET',
    path: '/scenarios',
    summary: 'List the scenarios',
    reply: z.object({ scenarios: z.array(recordedScenario) }),
    handle: ({ run }) => ({
      scenarios: run.library.scenarios.map((scenario) => redactScenario(scenario, run.secrets)),
    }),
  }),
];
