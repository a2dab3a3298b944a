import type { FoundGap } from '../model/gaps.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { NearestMiss } from '../model/summary.js';

/** The rules that are armed for all traffic, each with its definition as JSON. */
export type GlobalRules = ReadonlyMap<string, string>;

/** A line names a rule only by its ID, which a rule of another scope may have too. */
interface Armed {
  definition: string;
  /** By the rule's own count, which comes as it is disarmed. */
  firings: number;
  faultLines: number;
  /** The first line with its ID at which another rule of that ID was armed for all traffic. */
  contested?: number;
  /** The very same rule acted for all traffic, or in the capture being replayed. */
  hasStandIn?: boolean;
}

/** Which rules were armed for one attempt, and which changed something in it. */
export class RuleLog {
  /** Each rule that changed something here, and the first line that shows it. */
  readonly fired = new Map<string, number>();
  readonly nearestMisses = new Map<string, NearestMiss>();
  #armed = new Map<string, Armed>();

  /** A published copy has no `globals`; its `attempt.end` holds what they showed. */
  constructor(private readonly globals: GlobalRules | undefined) {}

  get unused(): string[] {
    return [...this.#armed.keys()].filter((rule) => !this.fired.has(rule));
  }

  /** Lines that bear the ID of one of its rules, and are not that rule's firings. Ask once all are disarmed. */
  get namesakes(): FoundGap[] {
    if (!this.globals) return [];
    return [...this.#armed].flatMap(([rule, { firings, faultLines, contested, hasStandIn }]): FoundGap | [] => {
      if (contested && faultLines > firings) {
        const reason = `another rule with the ID ${rule}, armed for all traffic, fired in this attempt`;
        return { about: 'all', line: contested, reason };
      }
      const line = this.fired.get(rule);
      if (!line || firings > 0 || hasStandIn) return [];
      const reason = `it is tagged with ${rule}, but this attempt's own rule of that ID never fired`;
      return { about: 'all', line, reason };
    });
  }

  add(record: CaptureRecord): void {
    // A stream's `response` can be tagged for another attempt's sake; its own faults have lines.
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
    if (isReplayed || global === armed.definition) armed.hasStandIn = true;
    else if (record.type === 'fault') {
      armed.faultLines++;
      if (global !== undefined) armed.contested ??= seq;
    }
  }
}
