import type { AttemptLog } from '../verdicts/attempt-log.js';
import type { KeptFile, RecordOf } from '../model/records.js';

export interface EvidenceItem {
  name: string;
  line: number;
  file?: KeptFile;
}

function hasContent(data: unknown): boolean {
  if (typeof data === 'string') return data.trim() !== '';
  if (typeof data === 'object' && data !== null) return Object.keys(data).length > 0;
  return data !== undefined && data !== null;
}

/**
 * Collects a capture's attached files, and the notes that may supply evidence which a scenario
 * lists as `owed`. A note with a name and no data supplies nothing.
 */
export class EvidenceIndex {
  /** Items that belong to the whole run are under the key `undefined`. */
  #byAttempt = new Map<string | undefined, EvidenceItem[]>();

  get runFiles(): EvidenceItem[] {
    return (this.#byAttempt.get(undefined) ?? []).filter(({ file }) => file);
  }

  /** `log` is the note's attempt, if that is still open. */
  add(
    { attempt, name, data, file, seq: line }: RecordOf<'note'>,
    log: AttemptLog | undefined,
  ): void {
    const known = this.#byAttempt.get(attempt) ?? [];
    const mayBeOwed = !log || log.start.scenario?.owed?.includes(name);
    const isNew = mayBeOwed && hasContent(data) && !known.some((each) => each.name === name);
    if (!file && !isNew) return;
    known.push({ name, line, file });
    this.#byAttempt.set(attempt, known);
  }

  /** The attempt's own files, and every item of the attempt or the run whose name is in `owed`. */
  forAttempt(attempt: string, owed: string[]): EvidenceItem[] {
    const own = this.#byAttempt.get(attempt) ?? [];
    const shared = this.#byAttempt.get(undefined) ?? [];
    const isOwed = ({ name }: EvidenceItem): boolean => owed.includes(name);
    return [...own.filter((each) => each.file || isOwed(each)), ...shared.filter(isOwed)];
  }
}
