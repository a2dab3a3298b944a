import { readRecords, type CaptureFile } from '../capture/reader.js';
import type { AttemptLog, Moment } from '../verdicts/attempt-log.js';
import { evidenceGapsOf } from '../verdicts/evidence-gaps.js';
import { Ledger } from '../verdicts/ledger.js';
import { verdictOf } from '../verdicts/verdict.js';
import { FaultlineError } from '../model/errors.js';
import type { CaptureRecord, EvidenceGap } from '../model/records.js';
import { unknownWord } from '../model/suggest.js';
import type { Verdict } from '../model/summary.js';
import { LatePrompts } from '../verdicts/agent-sessions/late-prompts.js';
import { Masks } from './masks.js';

/** The first of publishing's two passes: which lines stay, and what must be masked in them. */
export class Selection {
  readonly masks = new Masks();
  readonly late = new LatePrompts();
  /** Of every attempt that ended, as the original gives them. */
  readonly verdicts = new Map<string, Verdict | null>();
  /** For each chosen attempt, what its verdict doubts on the strength of lines that may not stay. */
  readonly doubts = new Map<string, EvidenceGap[]>();
  #chosen: Set<string>;
  /** Lines outside the chosen attempts that their verdicts rest on. */
  #groundLines = new Set<number | undefined>();
  #groundExchanges = new Map<number, { attempt?: string }>();
  #owed = new Set<string>();

  constructor(attempts: string[]) {
    this.#chosen = new Set(attempts);
  }

  chooses(attempt: string | undefined): boolean {
    return attempt !== undefined && (this.#chosen.size === 0 || this.#chosen.has(attempt));
  }

  /** Call for each record in order. */
  keeps(record: CaptureRecord): boolean {
    if (record.type === 'run.start' || record.type === 'run.end' || this.chooses(record.attempt))
      return true;
    if (record.type === 'note')
      return (
        record.attempt === undefined && (record.file !== undefined || this.#owed.has(record.name))
      );
    const isGround = this.#groundLines.has(record.seq);
    if (isGround && record.type === 'request')
      this.#groundExchanges.set(record.exchange, { attempt: record.attempt });
    // A stream's messages are other attempts' too, and stay only one by one.
    const isOfExchange =
      'exchange' in record &&
      !('direction' in record) &&
      record.attempt === this.#groundExchanges.get(record.exchange)?.attempt;
    return isGround || (isOfExchange && this.#groundExchanges.has(record.exchange));
  }

  async survey(capture: CaptureFile): Promise<this> {
    const ledger = new Ledger();
    const seen = new Set<string>();
    for await (const records of readRecords(capture)) {
      for (const record of records) {
        if (record.type === 'withheld') continue;
        const ended = ledger.add(record);
        this.masks.learnLists(record);
        if (this.chooses(record.attempt)) this.masks.learnNames(record);
        if (record.type === 'request') this.late.request(record, ledger.vocabulary);
        if (record.type === 'attempt.start' && this.#chosen.size > 0) seen.add(record.attempt);
        if (record.type !== 'attempt.end' || !ended) continue;
        this.late.ended(ended, record.t);
        if (this.chooses(record.attempt)) this.#keepGrounds(ended, record);
        this.verdicts.set(record.attempt, record.withheld?.verdict ?? verdictOf(ended, record));
      }
    }
    const unknown = [...this.#chosen].find((id) => !seen.has(id));
    if (unknown !== undefined)
      throw new FaultlineError('invalid', `--attempt: ${unknownWord('attempt', unknown, seen)}`);
    return this;
  }

  #keepGrounds(log: AttemptLog, end: Moment): void {
    const {
      start: { attempt, scenario },
      steps,
      sharedLines,
    } = log;
    const doubts = scenario ? evidenceGapsOf(log, end) : [];
    if (doubts.length > 0) this.doubts.set(attempt, doubts);
    for (const line of sharedLines) this.#groundLines.add(line);
    for (const name of scenario?.owed ?? []) this.#owed.add(name);
    for (const { traits, firstRead, turn } of steps) {
      if (scenario?.given?.includes('fresh-directory')) this.#groundLines.add(firstRead);
      if (scenario?.given?.includes('running-turn') && traits.submits)
        this.#groundLines.add(turn?.line);
    }
  }
}
