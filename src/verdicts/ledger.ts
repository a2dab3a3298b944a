import { LRUCache } from 'lru-cache';
import { NO_VOCABULARY, startsTurn, traitsOfLine, vocabularyOf } from '../model/labels.js';
import { limits } from '../model/limits.js';
import type { CaptureLine, RecordOf } from '../model/records.js';
import { AttemptLog } from './attempt-log.js';
import { AttributionGaps } from './attribution-gaps.js';
import type { PriorState } from './logged-step.js';

/**
 * Folds a capture's records into one log per open attempt. The live proxy, `report` and `publish`
 * all feed it the same records, which is why they give the same verdicts.
 */
export class Ledger {
  readonly open = new Map<string, AttemptLog>();
  vocabulary = NO_VOCABULARY;
  #replay = false;
  #globalRules = new Map<string, string>();
  /**
   * Absent for a published copy. That omits other attempts' lines, and has its gaps on
   * `attempt.end`.
   */
  #attributionGaps: AttributionGaps | undefined;
  /** The line of the most recent entry that was evicted from `#firstReads`. */
  #forgottenRead: number | undefined;
  #firstReads = new LRUCache<string, number>({
    max: limits.directories,
    dispose: (line) => (this.#forgottenRead = line),
  });
  #turns = new LRUCache<string, NonNullable<PriorState['turn']>>({ max: limits.sessions });

  /** Returns an attempt's log if this record ends the attempt. */
  add(record: CaptureLine): AttemptLog | undefined {
    if (record.type === 'withheld') return undefined;
    if (record.type === 'run.start') {
      this.vocabulary = record.vocabulary ?? NO_VOCABULARY;
      this.#replay = record.replay === true;
      this.#attributionGaps = record.published ? undefined : new AttributionGaps(this.open);
    }
    if (record.type === 'message') this.#followTurn(record);
    if (record.type === 'rule.armed' && record.attempt === undefined)
      this.#globalRules.set(record.rule, JSON.stringify(record.definition));
    if (record.type === 'rule.disarmed' && record.attempt === undefined)
      this.#globalRules.delete(record.rule);
    if (record.type === 'attempt.start') {
      const globals = this.#attributionGaps && this.#globalRules;
      const log = new AttemptLog(record, this.vocabulary, this.#replay, globals);
      log.hadStream = !this.#attributionGaps;
      this.open.set(record.attempt, log);
    }
    const prior = record.type === 'request' && record.label ? this.#stateBefore(record) : undefined;
    const log = record.attempt === undefined ? undefined : this.open.get(record.attempt);
    log?.add(record, prior);
    if (!log) for (const each of this.open.values()) if (each.shares(record)) each.add(record);
    this.#attributionGaps?.add(record);
    if (record.type !== 'attempt.end') return undefined;
    this.open.delete(record.attempt);
    return log;
  }

  #stateBefore(request: RecordOf<'request'>): PriorState {
    const { attempt = '', directory, session, seq } = request;
    const { warms } = traitsOfLine(this.vocabulary, request);
    const firstRead = directory === undefined ? undefined : this.#firstReads.get(directory);
    if (warms && directory !== undefined && !firstRead) {
      this.#flagForgottenRead(this.open.get(attempt));
      this.#firstReads.set(directory, seq);
    }
    return { firstRead, turn: session === undefined ? undefined : this.#turns.get(session) };
  }

  #flagForgottenRead(log: AttemptLog | undefined): void {
    const line = this.#forgottenRead;
    if (!line || !log?.start.scenario?.given?.includes('fresh-directory')) return;
    const reason = `this read is past the limit of ${limits.directories} directories and was forgotten, so none is known to be fresh`;
    log.addGap({ about: 'all', line, reason });
  }

  /** Tracks turns by what the server sent, even if a rule then changed or dropped the event. */
  #followTurn(message: RecordOf<'message'>): void {
    if (message.action === 'inject' || message.direction !== 'to-client') return;
    const native = message.native ?? message;
    const running = startsTurn(vocabularyOf(this.vocabulary, message.upstream), native);
    if (native.session && running !== undefined)
      this.#turns.set(native.session, { line: message.seq, running });
  }
}
