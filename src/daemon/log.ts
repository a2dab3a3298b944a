import pino, { type Logger } from 'pino';
import type { Journal } from '../capture/journal.js';
import { escapeUnsafe } from '../capture/line-text.js';
import type { CaptureRecord } from '../model/records.js';
import type { LogLevel } from './defaults.js';
import { surviveClosing, writeStderr } from './stderr.js';

/** What a log line takes from a record. Headers, bodies and facts stay in the capture. */
const LOGGED = [
  'seq',
  'attempt',
  'exchange',
  'transport',
  'upstream',
  'label',
  'method',
  'url',
  'direction',
  'event',
  'kind',
  'status',
  'outcome',
  'error',
  'durationMs',
  'bytes',
  'origin',
  'injected',
  'rule',
  'action',
] as const;
type Fields = Partial<Record<(typeof LOGGED)[number], unknown>>;

/**
 * Logs pino's JSON lines on stderr. While nobody reads stderr, lines are dropped, and a later warning
 * counts them.
 */
export function createLog(level: LogLevel): Logger {
  surviveClosing(process.stderr);
  let dropped = 0;
  const write = (line: string): void => {
    if (writeStderr(escapeUnsafe(line)) || dropped++ > 0) return;
    process.stderr.once('drain', () => {
      log.warn({ dropped }, 'lines were dropped while stderr was not read');
      dropped = 0;
    });
  };
  const log = pino({ level }, { write });
  return log;
}

function fieldsOf(record: CaptureRecord): Fields {
  const [all, fields]: [Fields, Fields] = [record, {}];
  for (const key of LOGGED) if (all[key] !== undefined) fields[key] = all[key];
  return fields;
}

/** Logs the records, which are already redacted, each after it is in the file. */
export function logRecords(parent: Logger, journal: Journal, name: string): void {
  if (!parent.isLevelEnabled('info')) return;
  const log = parent.child({ run: name });
  const isDebug = log.isLevelEnabled('debug');
  const requests = new Map<number, Fields>();
  journal.listeners.add((record) => {
    if (record.type === 'request') requests.set(record.exchange, fieldsOf(record));
    if (record.type === 'response') {
      const fields = { ...requests.get(record.exchange), ...fieldsOf(record) };
      requests.delete(record.exchange);
      journal.whenWritten(() => log.info(fields, 'exchange'));
    } else if (isDebug) {
      const fields = fieldsOf(record);
      journal.whenWritten(() => log.debug(fields, record.type));
    }
  });
}
