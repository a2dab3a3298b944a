import type { BoundAction } from '../../faults/action.js';
import { traitsOf } from '../../model/labels.js';
import { isForMessages } from '../../model/match.js';
import type { NearestMiss } from '../../model/summary.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Secrets } from '../../redaction/secrets.js';
import { redactText } from '../../redaction/index.js';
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

/** The traffic that came nearest to firing a rule. It is reported if the rule never fires. */
interface Miss extends Difference {
  /** Lower is nearer. Zero means that the rule matched, and something else kept it from firing. */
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
  readonly fault: BoundAction;
  readonly tag: FaultTag;
  readonly isForMessages: boolean;
  fired = 0;
  disarmed = false;

  #conditions: Condition[];
  #matched = 0;
  /** How many times it has fired, plus the exchanges that it was picked for and has yet to fire on. */
  #claimed = 0;
  #miss: Miss | undefined;

  constructor(
    readonly rule: Rule,
    readonly attempt: string | undefined,
    private readonly chance: Chance,
    private readonly defaultUpstream: string | undefined,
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

  /** Where there is a default upstream, a rule that names none does not even see the others. */
  #isForAnotherUpstream({ upstream }: Subject): boolean {
    const own = this.rule.match.upstream ?? this.defaultUpstream;
    return this.defaultUpstream !== undefined && upstream !== undefined && upstream !== own;
  }

  /** Whether the match holds, ignoring the fields that are not known yet. */
  mayMatch(subject: Subject, unknown: readonly string[]): boolean {
    if (this.#isForAnotherUpstream(subject)) return false;
    return this.#conditions.every((each) => unknown.includes(each.name) || each.holds(subject));
  }

  /**
   * Counts a match, and says whether the rule wants to fire. `line` is the line that the subject will
   * get.
   */
  wants(subject: Subject, line: number, vocabulary: Vocabulary): boolean {
    if (this.isForMessages !== (subject.message !== undefined)) return false;
    if (this.#isForAnotherUpstream(subject)) return false;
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
        this.#noteDifference(first, failures, subject, line, vocabulary);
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

  /** Uses up one of the rule's `times`, and returns the random number for this firing's jitter. */
  claim(): number {
    this.#claimed++;
    return 'jitter' in this.rule ? this.chance.next(`jitter ${this.rule.id}`) : 0;
  }

  unclaim(reason: string, subject: Subject, line: number): void {
    this.#claimed = Math.max(0, this.#claimed - 1);
    this.passedOver('action', reason, subject, line);
  }

  /** Notes why the rule did not fire on traffic that it matched. */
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

  #noteDifference(
    condition: Condition,
    failures: number,
    subject: Subject,
    line: number,
    vocabulary: Vocabulary,
  ): void {
    const difference = condition.explain(subject);
    // To break a tie, prefer the more similar value, and then a step over background traffic.
    const isStep = !traitsOf(vocabulary, subject.label).background;
    const likeness = sharedPrefix(difference.expected, difference.actual) + (isStep ? 0.5 : 0);
    const distance = failures + 1 / (2 + likeness);
    if (distance >= (this.#miss?.distance ?? Infinity)) return;
    this.#miss = { ...difference, distance, line, label: subject.label };
  }
}
