import type { CaptureRecord } from '../model/records.js';
import type { Journal } from './journal.js';
import type { Mark } from './line-index.js';
import { readLines, type Line } from './lines.js';

/** For each field, the value that a record must have, or a test of the record. */
export type RecordFilter = Record<
  string,
  string | number | ((record: CaptureRecord) => boolean) | undefined
>;

type Wanted = [string, RecordFilter[string]][];

function wantedFields(filter: RecordFilter): Wanted {
  return Object.entries(filter).filter(([, value]) => value !== undefined);
}

function holds(record: CaptureRecord, wanted: Wanted): boolean {
  return wanted.every(([key, value]) =>
    typeof value === 'function' ? value(record) : Reflect.get(record, key) === value,
  );
}

function lineMatcher({ outlines }: Journal, filter: RecordFilter): (line: Line) => boolean {
  const wanted = wantedFields(filter);
  if (wanted.length === 0) return () => true;
  // Most lines can be ruled out without parsing them.
  const clues = wanted
    .map(([, value]) => (typeof value === 'function' ? '' : JSON.stringify(value)))
    .filter((clue) => /^[ -~]*$/.test(clue));
  return (line) => {
    const outline = outlines.get(line.number);
    if (outline) return holds(outline, wanted);
    const { text } = line;
    return (
      clues.every((clue) => text.includes(clue)) && holds(JSON.parse(text) as CaptureRecord, wanted)
    );
  };
}

/** The next record that `accepts`; undefined once the run ends or the signal aborts. */
export function nextRecord(
  journal: Journal,
  accepts: (record: CaptureRecord) => boolean,
  signal: AbortSignal,
): Promise<CaptureRecord | undefined> {
  if (journal.closed || signal.aborted) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    const settle = (record?: CaptureRecord): void => {
      journal.listeners.delete(listen);
      signal.removeEventListener('abort', giveUp);
      resolve(record);
    };
    const giveUp = (): void => settle();
    const listen = (record: CaptureRecord): void => {
      if (accepts(record)) settle(record);
      else if (record.type === 'run.end') settle();
    };
    journal.listeners.add(listen);
    signal.addEventListener('abort', giveUp);
  });
}

/**
 * Matching lines past line `after`, read from the file, so a slow reader costs no memory.
 * With `follow`, it goes on until the run ends or that signal aborts.
 */
export async function* tail(
  journal: Journal,
  after: number,
  filter: RecordFilter,
  follow?: AbortSignal,
): AsyncGenerator<Line[]> {
  const matches = lineMatcher(journal, filter);
  let from: Mark = journal.index.before(after);
  while (journal.write()) {
    const end = { lines: journal.seq, offset: journal.size };
    for await (const lines of readLines(journal.file, { from, to: end.offset })) {
      yield lines.filter((line) => line.number > after && matches(line));
    }
    from = end;
    if (!follow || follow.aborted) return;
    if (journal.seq === end.lines && !(await nextRecord(journal, () => true, follow))) return;
  }
}

/** One line that has been appended. */
export async function* lineAt(journal: Journal, seq: number): AsyncGenerator<Line[]> {
  for await (const [line] of tail(journal, seq - 1, {})) {
    if (!line) continue;
    yield [line];
    return;
  }
}

/** The first matching record past line `after` that is already written; of a large line, its outline. */
export async function findRecord(
  journal: Journal,
  after: number,
  filter: RecordFilter,
  signal?: AbortSignal,
): Promise<CaptureRecord | undefined> {
  for await (const [first] of tail(journal, after, filter)) {
    if (first)
      return journal.outlines.get(first.number) ?? (JSON.parse(first.text) as CaptureRecord);
    if (signal?.aborted) break;
  }
  return undefined;
}

/** The first matching record past line `after`, already written or coming within the timeout. */
export async function waitForRecord(
  journal: Journal,
  after: number,
  filter: RecordFilter,
  timeoutMs: number,
  gone: AbortSignal,
): Promise<CaptureRecord | undefined> {
  const wanted = wantedFields(filter);
  const stop = new AbortController();
  const giveUp = (): void => stop.abort();
  const timer = setTimeout(giveUp, timeoutMs);
  gone.addEventListener('abort', giveUp);
  // Listening starts before the file is read, so no record falls between the two.
  const coming = nextRecord(
    journal,
    (next) => next.seq > after && holds(next, wanted),
    stop.signal,
  );
  try {
    return (await findRecord(journal, after, filter, gone)) ?? (await coming);
  } finally {
    clearTimeout(timer);
    giveUp();
  }
}
