import type { AttemptLog } from '../verdicts/attempt-log.js';
import type { KeptFile, RecordOf } from '../model/records.js';

export interface Supplied {
  name: string;
  line: number;
  file?: KeptFile;
}

function saysSomething(data: unknown): boolean {
  if (typeof data === 'string') return data.trim() !== '';
  if (typeof data === 'object' && data !== null) return Object.keys(data).length > 0;
  return data !== undefined && data !== null;
}

/** The files of a capture, and the notes that could supply owed evidence. A bare name supplies nothing. */
export class Supplies {
  /** By attempt; those of the whole run are under `undefined`. */
  #supplied = new Map<string | undefined, Supplied[]>();

  get ofRun(): Supplied[] {
    return (this.#supplied.get(undefined) ?? []).filter(({ file }) => file);
  }

  /** `log` is the note's attempt, if that is still open. */
  add(
    { attempt, name, data, file, seq: line }: RecordOf<'note'>,
    log: AttemptLog | undefined,
  ): void {
    const known = this.#supplied.get(attempt) ?? [];
    const mayBeOwed = !log || log.start.scenario?.owed?.includes(name);
    const isNew = mayBeOwed && saysSomething(data) && !known.some((each) => each.name === name);
    if (!file && !isNew) return;
    known.push({ name, line, file });
    this.#supplied.set(attempt, known);
  }

  of(attempt: string, owed: string[]): Supplied[] {
    const own = this.#supplied.get(attempt) ?? [];
    const shared = this.#supplied.get(undefined) ?? [];
    const isOwed = ({ name }: Supplied): boolean => owed.includes(name);
    return [...own.filter((each) => each.file || isOwed(each)), ...shared.filter(isOwed)];
  }
}
