import { readRecords, type CaptureFile } from '../capture/reader.js';
import type { AttemptLog, AttemptEnd } from '../verdicts/attempt-log.js';
import { evidenceGapsOf } from '../verdicts/evidence-gaps.js';
import { Ledger } from '../verdicts/ledger.js';
import { verdictOf } from '../verdicts/verdict.js';
import { FaultlineError } from '../model/errors.js';
import type { CaptureRecord, EvidenceGap } from '../model/records.js';
import { unknownWord } from '../model/suggest.js';
import type { Verdict } from '../model/summary.js';
import { LatePrompts } from '../verdicts/agent-sessions/late-prompts.js';
import { Masks } from './masks.js';

/**
 * The first pass of `publish`. It decides which lines the copy keeps, and learns what to mask in
 * them.
 */
export class Selection {
  readonly masks = new Masks();
  readonly latePrompts = new LatePrompts();
  /** The verdict of every ended attempt in the original capture. */
  readonly verdicts = new Map<string, Verdict | null>();
  /**
   * The evidence gaps of each chosen attempt. The copy has to state them, because the lines that
   * revealed them may be withheld.
   */
  readonly evidenceGaps = new Map<string, EvidenceGap[]>();
  #chosen: Set<string>;
  /** Lines outside the chosen attempts that their verdicts rest on. */
  #supportingLines = new Set<number | undefined>();
  #supportingExchanges = new Map<number, { attempt?: string }>();
  #owed = new Set<string>();

  constructor(attempts: string[]) {
    this.#chosen = new Set(attempts);
  }

  /** With no `--attempt`, every attempt is chosen. */
  isChosen(attempt: string | undefined): boolean {
    return attempt !== undefined && (this.#chosen.size === 0 || this.#chosen.has(attempt));
  }

  /** Whether the copy keeps this record. Call it once for each record, in order. */
  keeps(record: CaptureRecord): boolean {
    if (record.type === 'run.start' || record.type === 'run.end' || this.isChosen(record.attempt))
      return true;
    if (record.type === 'note')
      return (
        record.attempt === undefined && (record.file !== undefined || this.#owed.has(record.name))
      );
    const isSupporting = this.#supportingLines.has(record.seq);
    if (isSupporting && record.type === 'request')
      this.#supportingExchanges.set(record.exchange, { attempt: record.attempt });
    // A supporting request brings its response along, but not its stream's messages, which may
    // belong to other attempts.
    const isExchangeLine =
      'exchange' in record &&
      !('direction' in record) &&
      record.attempt === this.#supportingExchanges.get(record.exchange)?.attempt;
    return isSupporting || (isExchangeLine && this.#supportingExchanges.has(record.exchange));
  }

  async scan(capture: CaptureFile): Promise<this> {
    const ledger = new Ledger();
    const seen = new Set<string>();
    for await (const records of readRecords(capture)) {
      for (const record of records) {
        if (record.type === 'withheld') continue;
        const ended = ledger.add(record);
        this.masks.learnPrivateNames(record);
        if (this.isChosen(record.attempt)) this.masks.learnPublicNames(record);
        if (record.type === 'request') this.latePrompts.request(record, ledger.vocabulary);
        if (record.type === 'attempt.start' && this.#chosen.size > 0) seen.add(record.attempt);
        if (record.type !== 'attempt.end' || !ended) continue;
        this.latePrompts.ended(ended, record.t);
        if (this.isChosen(record.attempt)) this.#keepSupportingLines(ended, record);
        this.verdicts.set(record.attempt, record.withheld?.verdict ?? verdictOf(ended, record));
      }
    }
    const unknown = [...this.#chosen].find((id) => !seen.has(id));
    if (unknown !== undefined)
      throw new FaultlineError('invalid', `--attempt: ${unknownWord('attempt', unknown, seen)}`);
    return this;
  }

  #keepSupportingLines(log: AttemptLog, end: AttemptEnd): void {
    const {
      start: { attempt, scenario },
      steps,
      sharedLines,
    } = log;
    const gaps = scenario ? evidenceGapsOf(log, end) : [];
    if (gaps.length > 0) this.evidenceGaps.set(attempt, gaps);
    for (const line of sharedLines) this.#supportingLines.add(line);
    for (const name of scenario?.owed ?? []) this.#owed.add(name);
    for (const { traits, firstRead, turn } of steps) {
      if (scenario?.given?.includes('fresh-directory')) this.#supportingLines.add(firstRead);
      if (scenario?.given?.includes('running-turn') && traits.submits)
        this.#supportingLines.add(turn?.line);
    }
  }
}
