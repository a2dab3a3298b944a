import type { FoundGap } from '../model/gaps.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { NearestMiss } from '../model/summary.js';

/** The rules that are armed for all traffic, each with its definition as JSON. */
export type GlobalRules = ReadonlyMap<string, string>;

/** A line names a rule only by its ID, and a global rule may have the same ID as the attempt's. */
interface Armed {
  definition: string;
  /** How often the rule really fired, from its `rule.disarmed` line. */
  firings: number;
  faultLines: number;
  /** The first fault line with this ID while a different global rule had the same ID. */
  conflictLine?: number;
  /** An identical rule fired in its place: a global one, or one in the capture being replayed. */
  firedAsCopy?: boolean;
}

/** Which rules were armed for one attempt, and which changed something in it. */
export class RuleLog {
  /** Each rule that changed something here, and the first line that shows it. */
  readonly fired = new Map<string, number>();
  readonly nearestMisses = new Map<string, NearestMiss>();
  #armed = new Map<string, Armed>();

  /** A published copy has no `globals`. The gaps that they showed are on its `attempt.end` line. */
  constructor(private readonly globals: GlobalRules | undefined) {}

  get unused(): string[] {
    return [...this.#armed.keys()].filter((rule) => !this.fired.has(rule));
  }

  /**
   * Gaps for faults that have the ID of one of the attempt's rules, but came from another rule.
   * Read this only after all the rules are disarmed, when their counts are known.
   */
  get sameIdGaps(): FoundGap[] {
    if (!this.globals) return [];
    return [...this.#armed].flatMap(
      ([rule, { firings, faultLines, conflictLine, firedAsCopy }]): FoundGap | [] => {
        if (conflictLine && faultLines > firings) {
          const reason = `another rule with the ID ${rule}, armed for all traffic, fired in this attempt`;
          return { about: 'all', line: conflictLine, reason };
        }
        const line = this.fired.get(rule);
        if (!line || firings > 0 || firedAsCopy) return [];
        const reason = `it is tagged with ${rule}, but this attempt's own rule of that ID never fired`;
        return { about: 'all', line, reason };
      },
    );
  }

  add(record: CaptureRecord): void {
    // A shared stream's `response` may be tagged by another attempt's rule, so it does not count.
    if (record.type === 'fault' || (record.type === 'message' && record.injected))
      this.#sawFault(record);
    if (record.type === 'rule.armed' && !this.#armed.has(record.rule)) {
      const definition = JSON.stringify(record.definition);
      this.#armed.set(record.rule, { definition, firings: 0, faultLines: 0 });
    }
    if (record.type !== 'rule.disarmed') return;
    const armed = this.#armed.get(record.rule);
    if (armed) armed.firings += record.fired;
    if (record.nearestMiss) this.nearestMisses.set(record.rule, record.nearestMiss);
  }

  #sawFault(record: RecordOf<'fault' | 'message'>): void {
    const { rule = '', seq } = record;
    if (!this.fired.has(rule)) this.fired.set(rule, seq);
    const armed = this.#armed.get(rule);
    if (!armed) return;
    const global = this.globals?.get(rule);
    const isReplayed = record.type === 'fault' && record.replayed;
    if (isReplayed || global === armed.definition) armed.firedAsCopy = true;
    else if (record.type === 'fault') {
      armed.faultLines++;
      if (global !== undefined) armed.conflictLine ??= seq;
    }
  }
}
