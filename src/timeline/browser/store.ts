import { NO_VOCABULARY } from '../../model/labels.js';
import type { CaptureLine, CaptureRecord, INJECTED, RecordOf } from '../../model/records.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Judged } from '../embedded.js';

/** The lines of one exchange, message or note: one row of the waterfall. */
export interface Lane {
  /** A fault on a notification stands for it until its own line comes. */
  first: RecordOf<'request' | 'message' | 'note' | 'fault' | 'fault.skipped'>;
  records: CaptureRecord[];
  response?: RecordOf<'response'>;
  rule?: string;
  failed?: boolean;
  /** All that a filter's bare word can find, kept from one keystroke to the next. */
  words?: string;
}

/** An attempt, or all that happened outside any. */
export interface Group {
  file: string;
  run?: string;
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
  /** How many of its lanes have no response yet, failed, or were injected. */
  open: number;
  failed: number;
  injected: number;
}

export const OUTSIDE = 'Outside any attempt';

/** Not imported from the model, whose schemas would come into the page with it. */
export const TAG: typeof INJECTED = 'HARNESS / injected';

/** A client that leaves a stream which had begun well has met no failure. */
function isFailure({ outcome, status, facts, rpcError }: RecordOf<'response'>): boolean {
  if (rpcError || facts?.unreadable || (status ?? 0) >= 400) return true;
  if (outcome === 'client-abort') return status === undefined;
  return outcome !== 'complete' && outcome !== 'shutdown';
}

/** One capture's records, sorted into groups and lanes as they come. */
export class Store {
  readonly groups = new Map<string, Group>();
  count = 0;
  private readonly exchanges = new Map<number, { lane: Lane; group: Group }>();
  /** Faults on notifications, which have no request's lane to join, until their message comes. */
  private readonly faults: Lane[] = [];

  constructor(
    readonly file: string,
    private vocabulary: Vocabulary = NO_VOCABULARY,
    /** Live, one file name stands for run after run. */
    readonly run?: string,
  ) {}

  group(id: string): Group {
    let group = this.groups.get(id);
    if (!group) {
      group = {
        file: this.file,
        run: this.run,
        vocabulary: this.vocabulary,
        judged: { id },
        lanes: [],
        events: [],
        showsEvents: false,
        from: Infinity,
        to: 0,
        open: 0,
        failed: 0,
        injected: 0,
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
      this.addMessage(record, group);
    } else if (record.type === 'request' || record.type === 'note') {
      const lane = { first: record, records: [record] };
      group.lanes.push(lane);
      if (record.type === 'note') return;
      this.exchanges.set(record.exchange, { lane, group });
      group.open++;
    } else if (
      (record.type === 'fault' || record.type === 'fault.skipped') &&
      record.transport &&
      record.direction
    ) {
      const rule = record.type === 'fault' ? record.rule : undefined;
      const lane = { first: record, records: [record], rule };
      group.lanes.push(lane);
      if (!rule) return;
      this.faults.push(lane);
      group.injected++;
    } else if ('exchange' in record) {
      this.extend(record);
    }
  }

  /** Moves the live clock on, so that what is still open grows. */
  advanceTo(now: number): void {
    for (const { group } of this.exchanges.values()) if (!group.end) group.to = now;
  }

  private addMessage(record: RecordOf<'message'>, group: Group): void {
    const faulted = record.rule && record.action !== 'queued' && this.faultsOf(record)[0];
    if (faulted) {
      this.faults.splice(this.faults.indexOf(faulted), 1);
      Object.assign(faulted, { first: record, words: undefined }).records.push(record);
      return;
    }
    const lane = { first: record, records: [record], rule: record.rule };
    (record.injected ? group.lanes : group.events).push(lane);
    if (record.rule) group.injected++;
  }

  /** Oldest first. */
  private faultsOf({ exchange, attempt, rule }: RecordOf<'message' | 'release'>): Lane[] {
    return this.faults.filter(
      ({ first }) =>
        first.type === 'fault' &&
        first.exchange === exchange &&
        first.attempt === attempt &&
        first.rule === rule,
    );
  }

  private extend(record: Extract<CaptureRecord, { exchange: number }>): void {
    const found = this.exchanges.get(record.exchange);
    if (!found && record.type === 'release')
      this.faultsOf(record)
        .find(({ records }) => records.length === 1)
        ?.records.push(record);
    if (!found) return;
    const { lane, group } = found;
    lane.records.push(record);
    lane.words = undefined;
    // A fault on one message is drawn on that message, in its own attempt.
    if (record.type === 'fault' && !record.direction && !lane.rule) {
      lane.rule = record.rule;
      group.injected++;
    }
    if (record.type !== 'response') return;
    lane.response = record;
    lane.failed = isFailure(record);
    if (lane.failed) group.failed++;
    group.open--;
    this.exchanges.delete(record.exchange);
  }
}

/** What an attempt's badge says; nothing, if it has ended with no verdict. */
export function resultOf({ judged, start, end }: Group): string {
  if (judged.withheld) return 'WITHHELD';
  return judged.verdict?.result ?? (start && !end ? 'OPEN' : '');
}

export function isNotPass(group: Group): boolean {
  return group.judged.scenario !== undefined && resultOf(group) !== 'PASS';
}
