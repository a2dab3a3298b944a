/**
 * Reads and follows the running capture. Lines come from the file, so no history is kept in memory.
 */
import type { CaptureRecord } from '../model/records.js';
import type { Journal } from './journal.js';
import type { FilePosition } from './line-index.js';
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

function hasFields(record: CaptureRecord, wanted: Wanted): boolean {
  return wanted.every(([key, value]) =>
    typeof value === 'function' ? value(record) : Reflect.get(record, key) === value,
  );
}

function lineMatcher({ outlines }: Journal, filter: RecordFilter): (line: Line) => boolean {
  const wanted = wantedFields(filter);
  if (wanted.length === 0) return () => true;
  // Most lines can be ruled out without parsing them.
  const substrings = wanted
    .map(([, value]) => (typeof value === 'function' ? '' : JSON.stringify(value)))
    .filter((substring) => /^[ -~]*$/.test(substring));
  return (line) => {
    const outline = outlines.get(line.number);
    if (outline) return hasFields(outline, wanted);
    const { text } = line;
    return (
      substrings.every((substring) => text.includes(substring)) &&
      hasFields(JSON.parse(text) as CaptureRecord, wanted)
    );
  };
}

/**
 * Waits for the next record that `accepts` passes. Returns undefined if the run ends or the signal
 * aborts.
 */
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
 * Streams the matching lines after line `after`. They are read from the file, so a slow reader
 * costs no memory. With `follow`, it continues until the run ends or that signal aborts.
 */
export async function* tail(
  journal: Journal,
  after: number,
  filter: RecordFilter,
  follow?: AbortSignal,
): AsyncGenerator<Line[]> {
  const matches = lineMatcher(journal, filter);
  let from: FilePosition = journal.index.before(after);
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

/** Streams the one line with this number, which must already have been appended. */
export async function* lineAt(journal: Journal, seq: number): AsyncGenerator<Line[]> {
  for await (const [line] of tail(journal, seq - 1, {})) {
    if (!line) continue;
    yield [line];
    return;
  }
}

/** The first matching record already written after line `after`. It may lack its large fields. */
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

/** The first matching record after line `after`, waiting up to the timeout if there is none yet. */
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
    (next) => next.seq > after && hasFields(next, wanted),
    stop.signal,
  );
  try {
    return (await findRecord(journal, after, filter, gone)) ?? (await coming);
  } finally {
    clearTimeout(timer);
    giveUp();
  }
}
