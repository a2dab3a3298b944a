import { FaultlineError, type ErrorCode } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from './document.js';
import type { RuleSet } from './files.js';
import type { Rule, Scenario } from './schema.js';
import { keepShippedRules, shadow, type RulesById, type Sourced } from './shipped.js';

const FROM_API = 'control API';

/**
 * The rules and scenarios that one run can look up by ID. A rule in the library is not yet armed.
 */
export class Library {
  #rules: RulesById;
  #shippedRules: RulesById;
  #scenarios: RuleSet['scenarios'];

  constructor({ rules, shippedRules, scenarios }: RuleSet) {
    this.#rules = new Map(rules);
    this.#shippedRules = shippedRules;
    this.#scenarios = scenarios;
  }

  get rules(): Sourced<Rule>[] {
    return [...this.#rules.values()];
  }

  get scenarios(): Scenario[] {
    return [...this.#scenarios.keys()].map((id) => this.scenario(id));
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
    if (!found) refuse([unknownWord('scenario', id, this.#scenarios.keys())]);
    return keepShippedRules(found, this.#shippedRules, this.#rules).value;
  }

  define(rule: Rule): void {
    const earlier = this.#rules.get(rule.id);
    if (earlier && !earlier.isShipped) {
      throw new FaultlineError(
        'conflict',
        `duplicate rule ID "${rule.id}", from ${earlier.source}`,
      );
    }
    if (!earlier && this.#rules.size >= limits.definedRules) {
      refuse([`the limit of ${limits.definedRules} rules is reached; delete some first`]);
    }
    this.#rules.set(rule.id, { value: rule, source: FROM_API });
  }

  /** Removing a user's rule uncovers the shipped one that it shadowed. */
  remove(id: string): void {
    const shadowed = this.#rules.get(id)?.isShipped ? undefined : this.#shippedRules.get(id);
    if (shadowed) this.#rules.set(id, shadowed);
    else this.#rules.delete(id);
  }

  /** Swaps in reread files, and keeps what the control API defined. */
  replaceFiles({ rules, shippedRules, scenarios }: RuleSet): void {
    const defined = [...this.#rules].filter(([, { source }]) => source === FROM_API);
    for (const [id] of defined) {
      const clash = rules.get(id);
      if (clash && !clash.isShipped)
        refuse([`${clash.source}: duplicate rule ID "${id}", from the ${FROM_API}`]);
    }
    const all = shadow(rules, new Map(defined));
    if (all.size > limits.definedRules) {
      const counted = `counting ${defined.length} from the ${FROM_API}`;
      refuse([`more than the limit of ${limits.definedRules} rules, ${counted}`]);
    }
    this.#rules = all;
    this.#shippedRules = shippedRules;
    this.#scenarios = scenarios;
  }
}
