import { FaultlineError, type ErrorCode } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from './document.js';
import type { RuleSet, Sourced } from './files.js';
import type { Rule, Scenario } from './schema.js';

const FROM_API = 'control API';

/**
 * The rules and scenarios that one run can look up by ID. A rule in the library is not yet armed.
 */
export class Library {
  #rules: Map<string, Sourced<Rule>>;
  #scenarios: RuleSet['scenarios'];

  constructor({ rules, scenarios }: RuleSet) {
    this.#rules = new Map(rules);
    this.#scenarios = scenarios;
  }

  get rules(): Sourced<Rule>[] {
    return [...this.#rules.values()];
  }

  get scenarios(): Scenario[] {
    return [...this.#scenarios.values()].map(({ value }) => value);
  }

  find(id: string): Rule | undefined {
    return this.#rules.get(id)?.value;
  }

  rule(id: string, ifUnknown: ErrorCode): Rule {
    const found = this.find(id);
    if (found) return found;
    throw new FaultlineError(ifUnknown, unknownWord('rule', id, this.#rules.keys()));
  }

  scenario(id: string): Scenario {
    const found = this.#scenarios.get(id);
    return found?.value ?? refuse([unknownWord('scenario', id, this.#scenarios.keys())]);
  }

  define(rule: Rule): void {
    const earlier = this.#rules.get(rule.id);
    if (earlier) {
      throw new FaultlineError(
        'conflict',
        `duplicate rule ID "${rule.id}", from ${earlier.source}`,
      );
    }
    if (this.#rules.size >= limits.definedRules) {
      refuse([`the limit of ${limits.definedRules} rules is reached; delete some first`]);
    }
    this.#rules.set(rule.id, { value: rule, source: FROM_API });
  }

  remove(id: string): void {
    this.#rules.delete(id);
  }

  /** Swaps in reread files, and keeps what the control API defined. */
  replaceFiles({ rules, scenarios }: RuleSet): void {
    const defined = [...this.#rules].filter(([, { source }]) => source === FROM_API);
    for (const [id] of defined) {
      const clash = rules.get(id);
      if (clash) refuse([`${clash.source}: duplicate rule ID "${id}", from the ${FROM_API}`]);
    }
    this.#rules = new Map([...rules, ...defined]);
    this.#scenarios = scenarios;
  }
}
