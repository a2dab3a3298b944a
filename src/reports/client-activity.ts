// Reads from a capture what the client did in an attempt, which is what its maintainer asks first:
// where the fault hit, how the client ended, what it printed, and which requests it made afterwards.
import { stripVTControlCharacters } from 'node:util';
import { readKeptFile } from '../capture/files.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import { dig, digText } from '../model/json.js';
import { mustBeNamed, NO_VOCABULARY, traitsOfLine } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import { clip } from '../model/text.js';
import type { RunVocabulary } from '../model/upstreams.js';
import { eventText } from '../verdicts/notation.js';
import { splitTarget } from '../wire/http.js';

const MAX_FAULTS = 10;
const MAX_LABELS = 10;
const MAX_REQUESTS = 20;
const MAX_EVENTS = 40;
const MAX_STATUSES = 10;
const MAX_PRINTED_LINES = 24;
const MAX_LINE_LENGTH = 300;
const MAX_TEXT_LENGTH = 1000;
export const MAX_NOTE_LENGTH = 2000;
export const MAX_LENGTH_OF_ALL_NOTES = 10_000;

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
  /** Set if the attempt ended first. An `outcome`, and the `status` of an unanswered one, came later. */
  atEnd?: 'unanswered' | 'open';
}

/** A request as someone who does not know the profile's labels would name it. */
export interface NamedRequest {
  line: number;
  upstream?: string;
  label?: string;
  method: string;
  path: string;
}

export interface ReportedFault {
  line: number;
  rule: string;
  action: string;
  /** Set if the fault hit one message of a stream: its type, or an empty string if it has none. */
  event?: string;
  /** What the profile takes that message for. */
  kind?: string;
  /** The request that had the fault, or that opened the stream. */
  request?: NamedRequest;
}

interface ReportedEvent {
  line: number;
  text: string;
  /** The action of the rule that hit its message. */
  action?: string;
  delivered?: boolean;
}

export interface ClientActivity {
  /** The `outcome` note. */
  outcome?: ReportedStatus;
  /** The latest of each other note that has a `status` or an `error`. */
  statuses: ReportedStatus[];
  /** The first events that came in batches. A repeat of the one before is left out. */
  events?: ReportedEvent[];
  /** The notes in order, apart from those that `outcome`, `stdout` and `stderr` hold. */
  notes: { line: number; text: string }[];
  /** Set if notes were left out of the middle: how many, and at which index. */
  notesLeftOut?: { count: number; index: number };
  stdout?: string;
  stderr?: string;
  /** The line of the first fault, if one fired. */
  faultLine?: number;
  faults: ReportedFault[];
  /** How many more faults followed those. */
  moreFaults: number;
  /** The first request of each step whose label does not say what was sent. */
  labels: NamedRequest[];
  requestsAfterFault: ReportedRequest[];
  /** How many more requests followed those. */
  moreRequests: number;
}

/** Keeps both ends of a long output, since an error's message can be at either. */
function shortened(output: string): string {
  const lines = stripVTControlCharacters(output).trim().split(/\r?\n/);
  const extra = lines.length - MAX_PRINTED_LINES;
  if (extra > 1) lines.splice(MAX_PRINTED_LINES / 2, extra, `(${extra} lines left out)`);
  return lines.map((line) => clip(line, MAX_LINE_LENGTH)).join('\n');
}

/** A note's name and its data, or the file that holds the data. */
export function noteText({ name, data, file }: RecordOf<'note'>): string {
  const content = file ? `in ${file.path}` : (JSON.stringify(data) ?? '');
  const text = `${name} ${content}`.trim();
  if (text.length <= MAX_NOTE_LENGTH) return text;
  return `${clip(text, MAX_NOTE_LENGTH)} (cut at ${MAX_NOTE_LENGTH} characters)`;
}

function namedRequest({ seq, upstream, label, method, url }: RecordOf<'request'>): NamedRequest {
  return { line: seq, upstream, label, method, path: clip(splitTarget(url).path, MAX_LINE_LENGTH) };
}

/** The end of an attempt resets or releases what is still held, just before its `attempt.end` line. */
function showsEndOfAttempt(record: CaptureRecord): boolean {
  if (record.type === 'response') return record.cutBy === 'end' || record.outcome === 'shutdown';
  return record.type === 'attempt.end' || (record.type === 'release' && record.by === 'end');
}

/** What the readers of one capture's attempts share. */
interface Run {
  directory: string;
  vocabulary: RunVocabulary;
  /** By their exchange. A stream that has a fault may have been opened before the attempt. */
  openRequests: Map<number, NamedRequest>;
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
  readonly activity: ClientActivity = {
    statuses: [],
    notes: [],
    faults: [],
    moreFaults: 0,
    labels: [],
    requestsAfterFault: [],
    moreRequests: 0,
  };
  #faultedUpstreams = new Set<string | undefined>();
  #lengthOfNotes = 0;
  /** How many notes fit in the first half of the space for them. */
  #earlyNotes = 0;
  #faultTime: number | undefined;
  #byExchange = new Map<number, ReportedRequest>();

  constructor(private readonly run: Run) {}

  add(record: CaptureRecord): void {
    if (record.type === 'note') return this.#addNote(record);
    if (record.type === 'request') this.#addLabel(record);
    if (record.type === 'request') return this.#addRequest(record);
    if (record.type === 'message') return this.#addEvents(record);
    if (record.type === 'fault') this.#addFault(record);
    if (showsEndOfAttempt(record)) this.#markOpenRequests();
    const request = 'exchange' in record && this.#byExchange.get(record.exchange);
    if (!request) return;
    if (record.type === 'fault') request.injected = true;
    if (record.type === 'response.start') request.status = record.status;
    if (record.type === 'response') {
      request.status ??= record.status;
      request.outcome = record.outcome;
    }
  }

  #addFault(fault: RecordOf<'fault'>): void {
    const { seq: line, t, exchange, upstream, rule, action, direction, kind } = fault;
    const { activity } = this;
    this.#faultTime ??= t;
    this.#faultedUpstreams.add(upstream);
    activity.faultLine ??= line;
    const event = direction && clip(fault.event ?? fault.eventName ?? '', MAX_LINE_LENGTH);
    const request = this.run.openRequests.get(exchange);
    if (activity.faults.length >= MAX_FAULTS) activity.moreFaults++;
    else activity.faults.push({ line, rule, action, event, kind, request });
  }

  #addLabel(request: RecordOf<'request'>): void {
    const { label, upstream, method } = request;
    const { labels } = this.activity;
    if (!label || label.includes(method) || labels.length >= MAX_LABELS) return;
    const isKnown = labels.some((each) => each.label === label && each.upstream === upstream);
    if (!isKnown && !traitsOfLine(this.run.vocabulary, request).background)
      labels.push(namedRequest(request));
  }

  #markOpenRequests(): void {
    for (const request of this.#byExchange.values())
      if (!request.outcome) request.atEnd ??= request.status ? 'open' : 'unanswered';
  }

  #addRequest({ seq, t, exchange, upstream, method, url }: RecordOf<'request'>): void {
    if (this.#faultTime === undefined) return;
    // Beside a default upstream, the requests to another matter only once it has had a fault.
    if (mustBeNamed(this.run.vocabulary, upstream) && !this.#faultedUpstreams.has(upstream)) return;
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

  #addEvents({ seq: line, contains = [], action, delivered }: RecordOf<'message'>): void {
    for (const text of contains.map(eventText)) {
      const events = (this.activity.events ??= []);
      const last = events.at(-1);
      const isRepeat =
        last?.text === text && last.action === action && last.delivered === delivered;
      if (events.length < MAX_EVENTS && !isRepeat) events.push({ line, text, action, delivered });
    }
  }

  #addNote(note: RecordOf<'note'>): void {
    const { activity } = this;
    const status = statusOf(note);
    if (note.name === 'client-output' && !activity.stdout) activity.stdout = this.#printed(note);
    else if (note.name === 'client-log' && !activity.stderr) activity.stderr = this.#printed(note);
    else if (note.name !== 'outcome') this.#listNote(note);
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

  /** Keeps both ends of a long list, since one says what was set up and the other what came of it. */
  #listNote(note: RecordOf<'note'>): void {
    const { activity } = this;
    const text = noteText(note);
    activity.notes.push({ line: note.seq, text });
    this.#lengthOfNotes += text.length;
    if (this.#lengthOfNotes <= MAX_LENGTH_OF_ALL_NOTES / 2) this.#earlyNotes++;
    while (this.#lengthOfNotes > MAX_LENGTH_OF_ALL_NOTES) {
      const [dropped] = activity.notes.splice(this.#earlyNotes, 1);
      this.#lengthOfNotes -= dropped?.text.length ?? 0;
      (activity.notesLeftOut ??= { count: 0, index: this.#earlyNotes }).count++;
    }
  }

  #printed({ data, file }: RecordOf<'note'>): string | undefined {
    const text = file ? readKeptFile(this.run.directory, file)?.toString() : data;
    return typeof text === 'string' ? shortened(text) : undefined;
  }
}

/** Returns the activity of each of the given attempts, by its ID. */
export async function readActivities(
  source: CaptureFile,
  attempts: string[],
): Promise<Map<string, ClientActivity>> {
  if (attempts.length === 0) return new Map();
  const run: Run = {
    directory: source.directory,
    vocabulary: NO_VOCABULARY,
    openRequests: new Map(),
  };
  const readers = new Map(attempts.map((id) => [id, new ActivityReader(run)]));
  for await (const records of readRecords(source)) {
    for (const record of records) {
      if (record.type === 'run.start') run.vocabulary = record.vocabulary ?? run.vocabulary;
      if (record.type === 'request') run.openRequests.set(record.exchange, namedRequest(record));
      if (record.type === 'response') run.openRequests.delete(record.exchange);
      if (record.type !== 'withheld' && record.attempt) readers.get(record.attempt)?.add(record);
    }
  }
  return new Map([...readers].map(([id, { activity }]) => [id, activity]));
}
