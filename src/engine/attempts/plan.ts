import { isDeepStrictEqual } from 'node:util';
import { normaliseDirectory } from '../../model/directory.js';
import { FaultlineError } from '../../model/errors.js';
import { ANY_SIDE, sidesOf } from '../../model/scenario.js';
import { unknownWord } from '../../model/suggest.js';
import { refuse } from '../../rules/document.js';
import type { Library } from '../../rules/library.js';
import type { AttemptRequest, Rule, Scenario } from '../../rules/schema.js';

/** A request to open an attempt, with its scenario and rules looked up by name. */
export interface AttemptPlan {
  directory: string | undefined;
  session: string | undefined;
  side: string | undefined;
  scenario: Scenario | undefined;
  rules: Map<string, Rule>;
}

function chooseSide(scenario: Scenario, side: string | undefined): string | undefined {
  const sides = sidesOf(scenario);
  if (sides.length === 0) return side;
  if (sides.includes(ANY_SIDE) && (side !== undefined || sides.length === 1))
    return side ?? ANY_SIDE;
  if (side === undefined && sides.length > 1) {
    refuse([`side: is required, because ${scenario.id} has several: ${sides.join(', ')}`]);
  }
  if (side !== undefined && !sides.includes(side)) refuse([unknownWord('side', side, sides)]);
  return side ?? sides[0];
}

export function planAttempt(request: AttemptRequest, library: Library): AttemptPlan {
  const scenario =
    typeof request.scenario === 'string' ? library.scenario(request.scenario) : request.scenario;
  const rules = new Map<string, Rule>();
  for (const entry of [...(scenario?.rules ?? []), ...(request.rules ?? [])]) {
    const rule = typeof entry === 'string' ? library.rule(entry, 'invalid') : entry;
    if (!isDeepStrictEqual(rules.get(rule.id) ?? rule, rule)) {
      throw new FaultlineError('conflict', `duplicate rule ID "${rule.id}" in one attempt`);
    }
    rules.set(rule.id, rule);
  }
  return {
    directory: request.directory && normaliseDirectory(request.directory),
    session: request.session,
    side: scenario ? chooseSide(scenario, request.side) : request.side,
    scenario,
    rules,
  };
}
