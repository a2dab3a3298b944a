import type { Fault } from '../../faults/action.js';
import { traitsOf } from '../../model/labels.js';
import { isForMessages } from '../../model/match.js';
import type { NearestMiss } from '../../model/summary.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Secrets } from '../../redaction/secrets.js';
import { redactText } from '../../redaction/text.js';
import {
  compileMatch,
  type Condition,
  type Difference,
  type Subject,
} from '../../rules/matcher.js';
import { faultOf, type Rule } from '../../rules/schema.js';
import { isPreflight } from '../../wire/cors.js';
import type { FaultTag } from '../../wire/http.js';
import type { Chance } from './chance.js';

interface Miss extends Difference {
  /** Lower is nearer. Under 1, the rule matched and something else kept it from firing. */
  distance: number;
  line: number;
  label: string | undefined;
  reason?: string;
}

function sharedPrefix(left = '', right = ''): number {
  let length = 0;
  while (length < left.length && left[length] === right[length]) length++;
  return length;
}

/** A rule from its arming to its disarming, with its counts. */
export class ArmedRule {
  readonly fault: Fault;
  readonly tag: FaultTag;
  readonly isForMessages: boolean;
  fired = 0;
  disarmed = false;

  #conditions: Condition[];
  #matched = 0;
  /** Firings, and exchanges that will fire unless their reply turns out not to fit. */
  #claimed = 0;
  #miss: Miss | undefined;

  constructor(
    readonly rule: Rule,
    readonly attempt: string | undefined,
    private readonly chance: Chance,
  ) {
    this.fault = faultOf(rule);
    this.tag = { rule: rule.id, action: rule.action };
    this.isForMessages = isForMessages(rule.match);
    this.#conditions = compileMatch(rule.match);
  }

  get isSpent(): boolean {
    return this.#claimed >= (this.rule.times ?? Infinity);
  }

  restartCounts(): void {
    this.#matched = 0;
    this.#claimed = 0;
  }

  /** Whether all of the match holds, leaving out the fields that are not known yet. */
  mayMatch(subject: Subject, unknown: readonly string[]): boolean {
    return this.#conditions.every((each) => unknown.includes(each.name) || each.holds(subject));
  }

  /** Counts a match, and says whether the rule wants to fire. `line` is where it will be recorded. */
  wants(subject: Subject, line: number, vocabulary: Vocabulary): boolean {
    if (this.isForMessages !== (subject.message !== undefined)) return false;
    let first: Condition | undefined;
    let failures = 0;
    for (const condition of this.#conditions) {
      if (condition.holds(subject)) continue;
      if (this.fired > 0) return false;
      first ??= condition;
      failures++;
    }
    if (first) {
      if (failures < (this.#miss?.distance ?? Infinity))
        this.#differed(first, failures, subject, line, vocabulary);
      return false;
    }
    const { id, match, skip = 0, probability } = this.rule;
    if (match.method === undefined && isPreflight(subject.method, subject.headers))
      return this.passedOver('method', 'a CORS preflight needs match.method', subject, line);
    if (++this.#matched <= skip) return this.passedOver('skip', 'skip let it pass', subject, line);
    if (this.isSpent) return false;
    if (probability === undefined || this.chance.next(`probability ${id}`) < probability)
      return true;
    return this.passedOver('probability', 'probability let it pass', subject, line);
  }

  /** Reserves one of `times`, and gives this firing's seeded number. */
  claim(): number {
    this.#claimed++;
    return 'jitter' in this.rule ? this.chance.next(`jitter ${this.rule.id}`) : 0;
  }

  unclaim(reason: string, subject: Subject, line: number): void {
    this.#claimed = Math.max(0, this.#claimed - 1);
    this.passedOver('action', reason, subject, line);
  }

  passedOver(field: string, reason: string, { label }: Subject, line: number): false {
    this.#miss = { distance: 0, field, reason, line, label };
    return false;
  }

  /** Why it never fired; undefined if it did. */
  nearestMiss(secrets: Secrets): NearestMiss | undefined {
    const rule = this.rule.id;
    if (this.fired > 0) return undefined;
    if (!this.#miss) {
      const traffic = this.isForMessages ? 'message' : 'request';
      return { rule, message: `no ${traffic} arrived while it was armed` };
    }
    const { line, label, field, reason } = this.#miss;
    const show = (value: string | undefined): string | undefined =>
      value && (field === 'path' ? redactText(value, secrets) : value).slice(0, 300);
    const [expected, actual] = [show(this.#miss.expected), show(this.#miss.actual)];
    const difference = expected
      ? `${field} is ${actual ?? 'absent'}, not ${expected}`
      : `${field} differs`;
    const message = reason
      ? `L${line} matched, but ${reason}`
      : `nearest was L${line}, whose ${difference}`;
    return { rule, line, label, field, expected, actual, message };
  }

  #differed(
    condition: Condition,
    failures: number,
    subject: Subject,
    line: number,
    vocabulary: Vocabulary,
  ): void {
    const difference = condition.explain(subject);
    // Among equals, a like name is nearest, and then a step is nearer than background traffic.
    const isStep = !traitsOf(vocabulary, subject.label).background;
    const likeness = sharedPrefix(difference.expected, difference.actual) + (isStep ? 0.5 : 0);
    const distance = failures + 1 / (2 + likeness);
    if (distance >= (this.#miss?.distance ?? Infinity)) return;
    this.#miss = { ...difference, distance, line, label: subject.label };
  }
}
