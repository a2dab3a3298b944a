import { readLines } from '../capture/lines.js';
import { parseLine } from '../capture/reader.js';
import { showValue } from '../verdicts/compare-facts.js';
import { formatDuration } from '../model/duration.js';
import { isList } from '../model/json.js';
import { INJECTED, type CaptureLine } from '../model/records.js';
import type { Facts } from '../model/summary.js';
import { clip } from '../model/text.js';
import { eventText } from '../verdicts/notation.js';
import { splitTarget } from '../wire/http.js';
import { noteText } from './client-activity.js';
import type { JudgedCapture } from './judged-capture.js';

const MAX_QUOTE_LENGTH = 160;

function factWords(facts: Facts = {}): string[] {
  const given = Object.entries(facts).filter(([, value]) => value !== null);
  // An empty list may be the very bug, so it is kept. It goes last, where a long quote is cut.
  const isEmpty = (value: unknown): number => Number(isList(value) && value.length === 0);
  return given
    .sort(([, left], [, right]) => isEmpty(left) - isEmpty(right))
    .map(([name, value]) => `${name}=${showValue(value)}`);
}

function wordsOf(record: CaptureLine): (string | number | false | undefined)[] {
  const tag = 'injected' in record && record.injected && INJECTED;
  switch (record.type) {
    case 'request': {
      const { label, method, url, facts } = record;
      return [
        label,
        label ? undefined : method,
        label ? undefined : splitTarget(url).path,
        ...factWords(facts),
      ];
    }
    case 'response': {
      const { label, status, outcome, durationMs, facts } = record;
      return [
        label,
        tag,
        status,
        outcome !== 'complete' && outcome,
        record.rpcError && `error ${record.rpcError.code}`,
        formatDuration(durationMs),
        ...factWords(facts),
      ];
    }
    case 'response.start':
      return [record.label, record.status];
    case 'message': {
      const { event, kind, action, delivered, facts, contains } = record;
      const changes = [tag, action, delivered === false && 'undelivered'];
      if (contains) return [...changes, contains.map(eventText).join(', ')];
      return [event, kind, ...changes, ...factWords(facts)];
    }
    case 'fault':
      return [
        record.event ?? record.label ?? record.method,
        record.label ? undefined : record.path,
        record.action,
        record.rule,
      ];
    case 'release':
      return [record.label, 'by', record.by];
    default:
      return ['attempt' in record && record.attempt];
  }
}

/** Shortens a record to the fields that a reviewer checks. */
function quote(record: CaptureLine): string {
  if (record.type === 'note') return `L${record.seq} note ${noteText(record)}`;
  const words = wordsOf(record).filter((word) => word !== undefined && word !== false);
  if ('exchange' in record && record.upstream) words.unshift(`${record.upstream}:`);
  const text = `L${record.seq} ${record.type} ${words.join(' ')}`;
  return clip(text, MAX_QUOTE_LENGTH);
}

/** Reads the capture again and returns a short quote of each wanted line. */
export async function quotesOf(
  { source }: JudgedCapture,
  wanted: Set<number>,
): Promise<Map<number, string>> {
  const quotes = new Map<number, string>();
  for await (const lines of readLines(source.file)) {
    for (const line of lines) {
      const parsed = wanted.has(line.number) ? parseLine(line) : undefined;
      if (parsed?.kind === 'known') quotes.set(line.number, quote(parsed.record));
    }
    if (quotes.size === wanted.size) break;
  }
  return quotes;
}
