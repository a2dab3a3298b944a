import { NO_VOCABULARY } from '../../model/labels.js';
import type { CaptureLine, CaptureRecord, RecordOf } from '../../model/records.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Judged } from '../embedded.js';

/** The lines of one exchange, message or note: one row of the waterfall. */
export interface Lane {
  first: RecordOf<'request' | 'message' | 'note'>;
  records: CaptureRecord[];
  response?: RecordOf<'response'>;
  rule?: string;
}

/** An attempt, or all that happened outside any. */
export interface Group {
  file: string;
  vocabulary: Vocabulary;
  judged: Judged;
  start?: RecordOf<'attempt.start'>;
  end?: RecordOf<'attempt.end'>;
  lanes: Lane[];
  /** Untouched messages, drawn as ticks on one row until it is opened. */
  events: Lane[];
  showsEvents: boolean;
  from: number;
  to: number;
}

export const OUTSIDE = 'Outside any attempt';

/** One capture's records, sorted into groups and lanes as they come. */
export class Store {
  readonly groups = new Map<string, Group>();
  count = 0;
  private readonly exchanges = new Map<number, Lane>();

  constructor(
    readonly file: string,
    private vocabulary: Vocabulary = NO_VOCABULARY,
  ) {}

  group(id: string): Group {
    let group = this.groups.get(id);
    if (!group) {
      group = {
        file: this.file,
        vocabulary: this.vocabulary,
        judged: { id },
        lanes: [],
        events: [],
        showsEvents: false,
        from: Infinity,
        to: 0,
      };
      this.groups.set(id, group);
    }
    return group;
  }

  add(record: CaptureLine): void {
    this.count++;
    if (record.type === 'run.start') this.vocabulary = record.vocabulary ?? this.vocabulary;
    if (
      record.type === 'withheld' ||
      record.type.startsWith('run.') ||
      record.type.startsWith('rule.')
    )
      return;
    const group = this.group(record.attempt ?? OUTSIDE);
    if (!group.end) [group.from, group.to] = [Math.min(group.from, record.t), record.t];
    if (record.type === 'attempt.start') {
      group.start = record;
      group.judged = { id: record.attempt, scenario: record.scenario?.id, side: record.side };
    } else if (record.type === 'attempt.end') {
      group.end = record;
      group.judged = { ...group.judged, ...record.summary };
    } else if (record.type === 'message') {
      const lane = { first: record, records: [record], rule: record.rule };
      (record.injected ? group.lanes : group.events).push(lane);
    } else if (record.type === 'request' || record.type === 'note') {
      const lane = { first: record, records: [record] };
      group.lanes.push(lane);
      if (record.type === 'request') this.exchanges.set(record.exchange, lane);
    } else if ('exchange' in record) {
      this.extend(record);
    }
  }

  private extend(record: Extract<CaptureRecord, { exchange: number }>): void {
    const lane = this.exchanges.get(record.exchange);
    if (!lane) return;
    lane.records.push(record);
    // A fault on one message is drawn on that message, in its own attempt.
    if (record.type === 'fault' && !record.direction) lane.rule ??= record.rule;
    if (record.type !== 'response') return;
    lane.response = record;
    this.exchanges.delete(record.exchange);
  }
}
