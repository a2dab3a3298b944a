// Reads from a capture what the client did in an attempt, which is what its maintainer asks first:
// how it ended, what it printed, and which requests it made after the fault.
import { stripVTControlCharacters } from 'node:util';
import { readKeptFile } from '../capture/files.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import { dig, digText } from '../model/json.js';
import { mustBeNamed, NO_VOCABULARY } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import { eventText } from '../verdicts/notation.js';

const MAX_REQUESTS = 20;
const MAX_EVENTS = 40;
const MAX_STATUSES = 10;
const MAX_PRINTED_LINES = 24;
const MAX_LINE_LENGTH = 300;
const MAX_TEXT_LENGTH = 1000;

/** What a note says about how the client, or its server, was doing. */
export interface ReportedStatus {
  note: string;
  line: number;
  status?: string;
  /** The client's own word for its status. */
  clientStatus?: string;
  error?: string;
  text?: string;
  exitCode?: number;
  signal?: string;
}

export interface ReportedRequest {
  line: number;
  upstream?: string;
  method: string;
  url: string;
  /** How long after the first fault it was sent. */
  afterMs: number;
  status?: number;
  outcome?: string;
  injected: boolean;
}

export interface ClientActivity {
  /** The `outcome` note. */
  outcome?: ReportedStatus;
  /** The latest of each other note that has a `status` or an `error`. */
  statuses: ReportedStatus[];
  /** The first events that came in batches. A repeat of the one before is left out. */
  events?: { line: number; text: string }[];
  stdout?: string;
  stderr?: string;
  /** The line of the first fault, if one fired. */
  faultLine?: number;
  requestsAfterFault: ReportedRequest[];
  /** How many more requests followed those. */
  moreRequests: number;
}

const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length)}…` : text;

/** Keeps both ends of a long output, since an error's message can be at either. */
function shortened(output: string): string {
  const lines = stripVTControlCharacters(output).trim().split(/\r?\n/);
  const extra = lines.length - MAX_PRINTED_LINES;
  if (extra > 1) lines.splice(MAX_PRINTED_LINES / 2, extra, `(${extra} lines left out)`);
  return lines.map((line) => clip(line, MAX_LINE_LENGTH)).join('\n');
}

function statusOf({ name, seq, data }: RecordOf<'note'>): ReportedStatus {
  const field = (key: string): string | undefined =>
    clip(digText(data, key) ?? '', MAX_TEXT_LENGTH) || undefined;
  const exitCode = dig(data, 'exitCode');
  return {
    note: name,
    line: seq,
    status: field('status'),
    clientStatus: field('clientStatus'),
    error: field('error'),
    text: field('text'),
    exitCode: typeof exitCode === 'number' ? exitCode : undefined,
    signal: field('signal'),
  };
}

class ActivityReader {
  readonly activity: ClientActivity = { statuses: [], requestsAfterFault: [], moreRequests: 0 };
  #faultTime: number | undefined;
  #byExchange = new Map<number, ReportedRequest>();

  constructor(private readonly directory: string) {}

  add(record: CaptureRecord): void {
    if (record.type === 'note') return this.#addNote(record);
    if (record.type === 'request') return this.#addRequest(record);
    if (record.type === 'message') return this.#addEvents(record);
    if (record.type === 'fault') {
      this.#faultTime ??= record.t;
      this.activity.faultLine ??= record.seq;
    }
    const request = 'exchange' in record && this.#byExchange.get(record.exchange);
    if (!request) return;
    if (record.type === 'fault') request.injected = true;
    if (record.type === 'response.start') request.status = record.status;
    if (record.type === 'response') {
      request.status ??= record.status;
      request.outcome = record.outcome;
    }
  }

  #addRequest({ seq, t, exchange, upstream, method, url }: RecordOf<'request'>): void {
    if (this.#faultTime === undefined) return;
    if (this.#byExchange.size >= MAX_REQUESTS) {
      this.activity.moreRequests++;
      return;
    }
    const request = {
      line: seq,
      upstream,
      method,
      url: clip(url, MAX_LINE_LENGTH),
      afterMs: Math.round(t - this.#faultTime),
      injected: false,
    };
    this.#byExchange.set(exchange, request);
    this.activity.requestsAfterFault.push(request);
  }

  #addEvents({ seq: line, contains = [] }: RecordOf<'message'>): void {
    for (const text of contains.map(eventText)) {
      const events = (this.activity.events ??= []);
      if (events.length < MAX_EVENTS && events.at(-1)?.text !== text) events.push({ line, text });
    }
  }

  #addNote(note: RecordOf<'note'>): void {
    const { activity } = this;
    if (note.name === 'client-output') activity.stdout ??= this.#printed(note);
    if (note.name === 'client-log') activity.stderr ??= this.#printed(note);
    const status = statusOf(note);
    if (!status.status && !status.error) return;
    if (note.name === 'outcome') {
      activity.outcome = status;
      return;
    }
    // A later status replaces an earlier one, but must not hide its error.
    const kept = activity.statuses.filter(
      (earlier) => earlier.note !== note.name || (earlier.error && earlier.error !== status.error),
    );
    activity.statuses = [...kept, status].slice(-MAX_STATUSES);
  }

  #printed({ data, file }: RecordOf<'note'>): string | undefined {
    const text = file ? readKeptFile(this.directory, file)?.toString() : data;
    return typeof text === 'string' ? shortened(text) : undefined;
  }
}

/** Returns the activity of each of the given attempts, by its ID. */
export async function readActivities(
  source: CaptureFile,
  attempts: string[],
): Promise<Map<string, ClientActivity>> {
  if (attempts.length === 0) return new Map();
  const readers = new Map(attempts.map((id) => [id, new ActivityReader(source.directory)]));
  let vocabulary = NO_VOCABULARY;
  for await (const records of readRecords(source)) {
    for (const record of records) {
      if (record.type === 'run.start') vocabulary = record.vocabulary ?? vocabulary;
      // Beside a default upstream, the requests to the others are not the client's.
      if (record.type === 'request' && mustBeNamed(vocabulary, record.upstream)) continue;
      if (record.type !== 'withheld' && record.attempt) readers.get(record.attempt)?.add(record);
    }
  }
  return new Map([...readers].map(([id, { activity }]) => [id, activity]));
}
