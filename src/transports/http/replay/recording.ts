import { ExchangeGatherer } from '../../../capture/exchanges.js';
import { readRecords, type CaptureFile } from '../../../capture/reader.js';
import { normaliseDirectory } from '../../../model/directory.js';
import { FaultlineError } from '../../../model/errors.js';
import { mapTexts } from '../../../model/json.js';
import { formatBytes, limits } from '../../../model/limits.js';
import type { CaptureLine, RecordOf } from '../../../model/records.js';
import { unknownWord } from '../../../model/suggest.js';
import { escapeRegExp } from '../../../model/text.js';
import type { Vocabulary } from '../../../model/vocabulary.js';
import { narrowToAttempt, type AttemptSpan, type Recorded } from './one-attempt.js';
import type { Keyed } from './request-key.js';

export interface ReplayOptions {
  capture: CaptureFile;
  attempt?: string | undefined;
  map: Record<string, string>;
}

export interface Recording {
  name: string;
  vocabulary: Vocabulary;
  /** In the order of their requests. */
  exchanges: Recorded[];
}

function refuse(file: string, problem: string): never {
  throw new FaultlineError('invalid', `${file}: ${problem}`);
}

function requireBodies(file: string, start: RecordOf<'run.start'>): void {
  if (start.published)
    refuse(file, 'a published copy has no bodies; replay the --bodies full original');
  if (start.bodies !== 'full')
    refuse(file, 'it has no bodies to replay; record with --bodies full');
}

/** Moves directories wherever they are named: in fields, in bodies, and in the paths below them. */
class DirectoryMap {
  readonly unused: Set<string>;
  #moves: Map<string, string>;
  #pattern: RegExp;

  constructor(map: Record<string, string>) {
    this.#moves = new Map(
      Object.entries(map).map(([from, to]) => [normaliseDirectory(from), normaliseDirectory(to)]),
    );
    this.unused = new Set(this.#moves.keys());
    const longestFirst = [...this.unused].sort((left, right) => right.length - left.length);
    this.#pattern = new RegExp(
      `(?<![\\w.-])(?:${longestFirst.map(escapeRegExp).join('|')})(?![\\w.-])`,
      'g',
    );
  }

  apply(record: CaptureLine): CaptureLine {
    if (this.#moves.size === 0) return record;
    const move = (from: string): string => {
      this.unused.delete(from);
      return this.#moves.get(from) ?? from;
    };
    const moved = mapTexts(record, (text) => text.replace(this.#pattern, move));
    if (moved.type !== 'request' || record.type !== 'request') return moved;
    // In a URL a directory is percent-encoded, and the path is a route, not a folder.
    const [path = '', query] = record.url.split(/\?(.*)/s);
    const pairs = [...new URLSearchParams(query)];
    const movedPairs = pairs.map(([key, value]): [string, string] => [
      key,
      value.replace(this.#pattern, move),
    ]);
    const changed = movedPairs.some(([, value], at) => value !== pairs[at]?.[1]);
    return {
      ...moved,
      url: changed ? `${path}?${new URLSearchParams(movedPairs).toString()}` : record.url,
    };
  }
}

export async function loadRecording(
  { capture, attempt, map }: ReplayOptions,
  describe: (request: Keyed) => string,
): Promise<Recording> {
  let vocabulary = capture.assumed;
  const directories = new DirectoryMap(map);
  const gatherer = new ExchangeGatherer();
  const ended: Recorded[] = [];
  const spans = new Map<string, AttemptSpan>();
  let size = 0;
  for await (const records of readRecords(capture)) {
    for (const original of records) {
      if (original.type === 'run.start') {
        requireBodies(capture.file, original);
        vocabulary = original.vocabulary ?? vocabulary;
      }
      const record = directories.apply(original);
      if (record.type === 'attempt.start')
        spans.set(record.attempt, { start: record, endLine: Infinity });
      const span = record.type === 'attempt.end' ? spans.get(record.attempt) : undefined;
      if (span) span.endLine = record.seq;
      const exchange = gatherer.add(record);
      if (exchange) ended.push(exchange);
      size += JSON.stringify(record).length;
      if (size > limits.replayBytes)
        refuse(capture.file, `replay is limited to ${formatBytes(limits.replayBytes)}`);
    }
  }
  const [stranger] = directories.unused;
  if (stranger !== undefined) refuse(capture.file, `--map: the capture never names ${stranger}`);
  const all = [...ended, ...gatherer.open.values()].sort(
    (left, right) => left.request.seq - right.request.seq,
  );
  if (attempt === undefined) return { name: capture.name, vocabulary, exchanges: all };
  const span =
    spans.get(attempt) ??
    refuse(capture.file, `--attempt: ${unknownWord('attempt', attempt, spans.keys())}`);
  return {
    name: capture.name,
    vocabulary,
    exchanges: narrowToAttempt(all, span, vocabulary, describe),
  };
}
