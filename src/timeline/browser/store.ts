import { NO_VOCABULARY } from '../../model/labels.js';
import type { CaptureLine, CaptureRecord, INJECTED, RecordOf } from '../../model/records.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { AttemptSummary } from '../embedded.js';

/** The lines of one exchange, message or note: one row of the waterfall. */
export interface Entry {
  /**
   * The record that names the row. For a held notification, this is its fault until the message is
   * recorded.
   */
  first: RecordOf<'request' | 'message' | 'note' | 'fault' | 'fault.skipped'>;
  records: CaptureRecord[];
  response?: RecordOf<'response'>;
  rule?: string;
  failed?: boolean;
  /** A cache of the text that the filter searches, so that it is not rebuilt on each keystroke. */
  words?: string;
}

/** An attempt, or all that happened outside any. */
export interface Group {
  file: string;
  run?: string;
  vocabulary: Vocabulary;
  judged: AttemptSummary;
  start?: RecordOf<'attempt.start'>;
  end?: RecordOf<'attempt.end'>;
  entries: Entry[];
  /**
   * Messages that no fault changed. They are drawn as ticks on one row until the user expands it.
   */
  events: Entry[];
  showsEvents: boolean;
  /** The start and end of its time axis, in milliseconds since the run began. */
  from: number;
  to: number;
  /** How many of its entries have no response yet, failed, or were injected. */
  open: number;
  failed: number;
  injected: number;
}

export const OUTSIDE = 'Outside any attempt';
export const NO_VERDICT = 'NO VERDICT';

/** A copy of `INJECTED`. Importing the value would bundle all the record schemas into the page. */
export const INJECTED_TAG: typeof INJECTED = 'HARNESS / injected';

/**
 * A client that disconnects after the reply has begun, as from an event stream, is not a failure.
 */
function isFailure({ outcome, status, facts, rpcError }: RecordOf<'response'>): boolean {
  if (rpcError || facts?.unreadable || (status ?? 0) >= 400) return true;
  if (outcome === 'client-abort') return status === undefined;
  return outcome !== 'complete' && outcome !== 'shutdown';
}

/** One capture's records, sorted into groups and entries as they arrive. */
export class Store {
  readonly groups = new Map<string, Group>();
  private readonly exchanges = new Map<number, { entry: Entry; group: Group }>();
  /**
   * Faults on stdio notifications whose message is not yet recorded. They have no request to join.
   */
  private readonly pendingFaults: Entry[] = [];

  constructor(
    readonly file: string,
    private vocabulary: Vocabulary = NO_VOCABULARY,
    /** Set on the live page, where successive runs may use the same file name. */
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
        entries: [],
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
      const entry = { first: record, records: [record] };
      group.entries.push(entry);
      if (record.type === 'note') return;
      this.exchanges.set(record.exchange, { entry, group });
      group.open++;
    } else if (
      (record.type === 'fault' || record.type === 'fault.skipped') &&
      record.transport &&
      record.direction
    ) {
      const rule = record.type === 'fault' ? record.rule : undefined;
      const entry = { first: record, records: [record], rule };
      group.entries.push(entry);
      if (!rule) return;
      this.pendingFaults.push(entry);
      group.injected++;
    } else if ('exchange' in record) {
      this.addToExchange(record);
    }
  }

  /** Advances the live clock, so that the bars of open requests grow. */
  advanceTo(now: number): void {
    for (const { group } of this.exchanges.values()) if (!group.end) group.to = now;
  }

  private addMessage(record: RecordOf<'message'>, group: Group): void {
    const faulted = record.rule && record.action !== 'queued' && this.pendingFaultsOf(record)[0];
    if (faulted) {
      this.pendingFaults.splice(this.pendingFaults.indexOf(faulted), 1);
      Object.assign(faulted, { first: record, words: undefined }).records.push(record);
      return;
    }
    const entry = { first: record, records: [record], rule: record.rule };
    (record.injected ? group.entries : group.events).push(entry);
    if (record.rule) group.injected++;
  }

  /** Oldest first. */
  private pendingFaultsOf({ exchange, attempt, rule }: RecordOf<'message' | 'release'>): Entry[] {
    return this.pendingFaults.filter(
      ({ first }) =>
        first.type === 'fault' &&
        first.exchange === exchange &&
        first.attempt === attempt &&
        first.rule === rule,
    );
  }

  private addToExchange(record: Extract<CaptureRecord, { exchange: number }>): void {
    const found = this.exchanges.get(record.exchange);
    if (!found && record.type === 'release')
      this.pendingFaultsOf(record)
        .find(({ records }) => records.length === 1)
        ?.records.push(record);
    if (!found) return;
    const { entry, group } = found;
    entry.records.push(record);
    entry.words = undefined;
    // A fault on one message is drawn on that message, in its own attempt.
    if (record.type === 'fault' && !record.direction && !entry.rule) {
      entry.rule = record.rule;
      group.injected++;
    }
    if (record.type !== 'response') return;
    entry.response = record;
    entry.failed = isFailure(record);
    if (entry.failed) group.failed++;
    group.open--;
    this.exchanges.delete(record.exchange);
  }
}

/** The text of an attempt's badge. A described attempt has none, nor have the lines outside any. */
export function resultOf({ judged, start, end }: Group): string {
  if (judged.withheld) return 'WITHHELD';
  if (judged.verdict) return judged.verdict.result;
  if (judged.description) return '';
  if (end) return NO_VERDICT;
  return start ? 'OPEN' : '';
}

export function isNotPass(group: Group): boolean {
  return group.judged.scenario !== undefined && resultOf(group) !== 'PASS';
}
