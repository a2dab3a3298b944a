/** Loads a capture into memory for replay, and applies `--map` and `--attempt` to it. */
import { bodiesAsSent } from '../capture/body-source.js';
import { ExchangeGatherer, rawHeadersOf, type GatheredExchange } from '../capture/exchanges.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import { normaliseDirectory } from '../model/directory.js';
import { FaultlineError } from '../model/errors.js';
import { mapTexts } from '../model/json.js';
import { vocabularyOf } from '../model/labels.js';
import { formatBytes, limits } from '../model/limits.js';
import type { CaptureLine, RecordOf } from '../model/records.js';
import { unknownWord } from '../model/suggest.js';
import { escapeRegExp } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { PrivacyPolicy } from '../redaction/policy.js';
import { fieldsOfRequest, textOf, type Fields } from './fields.js';
import { recordedIds, type RecordedIds } from './recorded-ids.js';
import { mapStrings } from '../wire/json-text.js';
import { narrowToAttempt, type AttemptSpan, type RecordedExchange } from './one-attempt.js';
import type { KeyedRequest } from './request-key.js';

export interface ReplayOptions {
  capture: CaptureFile;
  /** The name of the upstream to replay, in a capture of named ones. */
  upstream?: string | undefined;
  scopeOf: PrivacyPolicy['scopeOf'];
  attempt?: string | undefined;
  map: Record<string, string>;
  ignore: string[];
}

export interface Recording extends RecordedIds {
  name: string;
  vocabulary: Vocabulary;
  upstream: string | undefined;
  /** Where this upstream's profile says that credentials sit. */
  scopeOf: PrivacyPolicy['scopeOf'];
  /** In request order. JSON bodies are kept as the text that was sent. */
  exchanges: RecordedExchange[];
  /** The field, parameter and header names given to `--ignore`. */
  ignored: ReadonlySet<string>;
  fieldsOf: (exchange: GatheredExchange) => Fields;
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

/** A named upstream's paths were recorded whole, so only its origin is the server's address. */
function serverOf(start: RecordOf<'run.start'>, wanted: string | undefined): string | undefined {
  const url = start.upstreams?.find(({ name }) => name === wanted)?.url;
  return url && URL.canParse(url) ? new URL(url).origin : start.upstream;
}

/**
 * Applies `--map OLD=NEW` wherever a directory appears: in fields, in bodies, and at the start of
 * longer paths.
 */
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

  #move = (text: string): string =>
    text.replace(this.#pattern, (from) => {
      this.unused.delete(from);
      return this.#moves.get(from) ?? from;
    });

  inJson(json: string): string {
    return this.#moves.size === 0 ? json : mapStrings(json, this.#move);
  }

  apply(record: CaptureLine): CaptureLine {
    if (this.#moves.size === 0) return record;
    const moved = mapTexts(record, this.#move);
    if (moved.type !== 'request' || record.type !== 'request') return moved;
    // In a URL, map only the query, where a directory is percent-encoded. The path is a route, not
    // a folder.
    const [path = '', query] = record.url.split(/\?(.*)/s);
    const pairs = [...new URLSearchParams(query)];
    const movedPairs = pairs.map(([key, value]): [string, string] => [key, this.#move(value)]);
    const changed = movedPairs.some(([, value], at) => value !== pairs[at]?.[1]);
    return {
      ...moved,
      url: changed ? `${path}?${new URLSearchParams(movedPairs).toString()}` : record.url,
    };
  }
}

function recordedFields({ request, response }: GatheredExchange, ignored: Set<string>): Fields {
  // A streamed request body is stored on the response line, since the request line was written
  // before it ended.
  const late = { body: response?.requestBody, bodyEncoding: response?.requestBodyEncoding };
  const body = textOf(request.bodyEncoding ? request : late);
  return fieldsOfRequest(
    { url: request.url, headers: rawHeadersOf(request.headers), body },
    ignored,
  );
}

export async function loadRecording(
  { capture, upstream: wanted, scopeOf, attempt, map, ignore }: ReplayOptions,
  describe: (request: KeyedRequest) => string,
): Promise<Recording> {
  let vocabulary = capture.assumed;
  const directories = new DirectoryMap(map);
  const gatherer = new ExchangeGatherer();
  const ended: RecordedExchange[] = [];
  const spans = new Map<string, AttemptSpan>();
  let size = 0;
  let upstream: string | undefined;
  const revise = (original: CaptureLine, line: string): CaptureLine => {
    size += line.length;
    const bodies = bodiesAsSent(original, line, (json) => directories.inJson(json));
    return Object.assign(directories.apply(original), bodies);
  };
  for await (const records of readRecords(capture, undefined, revise)) {
    for (const record of records) {
      if (record.type === 'run.start') {
        requireBodies(capture.file, record);
        vocabulary = vocabularyOf(record.vocabulary ?? vocabulary, wanted);
        upstream = serverOf(record, wanted);
      }
      if ('exchange' in record && record.upstream !== wanted) continue;
      if (record.type === 'attempt.start')
        spans.set(record.attempt, { start: record, endLine: Infinity });
      const span = record.type === 'attempt.end' ? spans.get(record.attempt) : undefined;
      if (span) span.endLine = record.seq;
      const exchange = gatherer.add(record);
      if (exchange) ended.push(exchange);
      if (size > limits.replayBytes)
        refuse(capture.file, `replay is limited to ${formatBytes(limits.replayBytes)}`);
    }
  }
  const [unusedDirectory] = directories.unused;
  if (unusedDirectory !== undefined)
    refuse(capture.file, `--map: the capture never names ${unusedDirectory}`);
  const all = [...ended, ...gatherer.open.values()].sort(
    (left, right) => left.request.seq - right.request.seq,
  );
  const ignored = new Set(ignore);
  const fieldsOf = (exchange: GatheredExchange): Fields => recordedFields(exchange, ignored);
  const ids = recordedIds(all, fieldsOf);
  const whole = { name: capture.name, vocabulary, upstream, scopeOf, ...ids, ignored, fieldsOf };
  if (attempt === undefined) return { ...whole, exchanges: all };
  const span =
    spans.get(attempt) ??
    refuse(capture.file, `--attempt: ${unknownWord('attempt', attempt, spans.keys())}`);
  return {
    ...whole,
    exchanges: narrowToAttempt(all, span, vocabulary, describe),
  };
}
