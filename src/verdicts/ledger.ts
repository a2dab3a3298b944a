import { LRUCache } from 'lru-cache';
import { NO_VOCABULARY, startsTurn, traitsOf } from '../model/labels.js';
import { limits } from '../model/limits.js';
import type { CaptureLine, RecordOf } from '../model/records.js';
import { AttemptLog } from './attempt-log.js';
import { BlindSpots } from './blind-spots.js';
import type { Background } from './logged-step.js';

/**
 * Folds a capture's records into one log per open attempt. The live proxy, `report` and `publish`
 * all feed it the same records, which is why they give the same verdicts.
 */
export class Ledger {
  readonly open = new Map<string, AttemptLog>();
  vocabulary = NO_VOCABULARY;
  #replay = false;
  #globalRules = new Map<string, string>();
  /** Absent for a published copy, which lacks the lines, and has the answers on `attempt.end`. */
  #blindSpots: BlindSpots | undefined;
  /** The line of the latest first read that has been forgotten. */
  #forgottenRead: number | undefined;
  #firstReads = new LRUCache<string, number>({
    max: limits.directories,
    dispose: (line) => (this.#forgottenRead = line),
  });
  #turns = new LRUCache<string, NonNullable<Background['turn']>>({ max: limits.sessions });

  /** Gives an attempt's log when this record ends it. */
  add(record: CaptureLine): AttemptLog | undefined {
    if (record.type === 'withheld') return undefined;
    if (record.type === 'run.start') {
      this.vocabulary = record.vocabulary ?? NO_VOCABULARY;
      this.#replay = record.replay === true;
      this.#blindSpots = record.published ? undefined : new BlindSpots(this.open);
    }
    if (record.type === 'message') this.#followTurn(record);
    if (record.type === 'rule.armed' && record.attempt === undefined)
      this.#globalRules.set(record.rule, JSON.stringify(record.definition));
    if (record.type === 'rule.disarmed' && record.attempt === undefined)
      this.#globalRules.delete(record.rule);
    if (record.type === 'attempt.start') {
      const globals = this.#blindSpots && this.#globalRules;
      const log = new AttemptLog(record, this.vocabulary, this.#replay, globals);
      log.heardStream = !this.#blindSpots;
      this.open.set(record.attempt, log);
    }
    const background = record.type === 'request' && record.label ? this.#before(record) : undefined;
    const log = record.attempt === undefined ? undefined : this.open.get(record.attempt);
    log?.add(record, background);
    if (!log) for (const each of this.open.values()) if (each.shares(record)) each.add(record);
    this.#blindSpots?.add(record);
    if (record.type !== 'attempt.end') return undefined;
    this.open.delete(record.attempt);
    return log;
  }

  #before({ label, attempt = '', directory, session, seq }: RecordOf<'request'>): Background {
    const { warms } = traitsOf(this.vocabulary, label);
    const firstRead = directory === undefined ? undefined : this.#firstReads.get(directory);
    if (warms && directory !== undefined && !firstRead) {
      this.#doubtFreshness(this.open.get(attempt));
      this.#firstReads.set(directory, seq);
    }
    return { firstRead, turn: session === undefined ? undefined : this.#turns.get(session) };
  }

  #doubtFreshness(log: AttemptLog | undefined): void {
    const line = this.#forgottenRead;
    if (!line || !log?.start.scenario?.given?.includes('fresh-directory')) return;
    const reason = `this read is past the limit of ${limits.directories} directories and was forgotten, so none is known to be fresh`;
    log.doubt({ about: 'all', line, reason });
  }

  /** Follows what the server did, whatever a rule then made of the event. */
  #followTurn(message: RecordOf<'message'>): void {
    if (message.action === 'inject' || message.direction !== 'to-client') return;
    const native = message.native ?? message;
    const running = startsTurn(this.vocabulary, native);
    if (native.session && running !== undefined)
      this.#turns.set(native.session, { line: message.seq, running });
  }
}
