// When could an event have passed with no stream open to show it, or been kept from its client?
import { startsTurn, traitsOf } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { AttemptLog } from './attempt-log.js';
import { eventsByKin } from './kin.js';

interface Stream {
  line: number;
  label: string | undefined;
  /** Its label, or else its path. */
  name: string | undefined;
  directory: string | undefined;
  session: string | undefined;
  uninspected: string | undefined;
}

function couldCarry(stream: Pick<Stream, 'directory' | 'session'>, { start }: AttemptLog): boolean {
  return (['directory', 'session'] as const).every(
    (key) => stream[key] === undefined || start[key] === undefined || stream[key] === start[key],
  );
}

/** A prompt has been sent, and the end of its turn, or of a subagent's, has not been seen. */
function isInMidTurn(log: AttemptLog): boolean {
  const prompt = log.steps.findLast(({ traits }) => traits.submits);
  if (!prompt) return false;
  const isRunning = new Map([[prompt.session, true]]);
  for (const event of eventsByKin(log).own) {
    const starts = startsTurn(log.vocabulary, event);
    if (starts !== undefined && event.line > prompt.requestLine)
      isRunning.set(event.session, starts);
  }
  return [...isRunning.values()].includes(true);
}

/** A profile with no prompts has `unheard` in its place. */
function markUnwatched(log: AttemptLog, { label }: Stream, line: number, reason: string): void {
  const { vocabulary } = log;
  if (traitsOf(vocabulary, label).stream && vocabulary.labels.some(({ submits }) => submits))
    log.unwatched ??= { about: 'absence', line, reason: `${reason}, and no prompt was sent` };
}

export class StreamGaps {
  #streams = new Map<number, Stream>();
  /** The directory of each open request that may turn out to be a stream. */
  #directories = new Map<number, string>();
  /** For each open exchange, the attempts that its latest fault belongs to. */
  #faultedBy = new Map<number, AttemptLog[]>();
  /** Attempts in which a stream broke, and whether it was a rule of their own that cut it. */
  #broken = new WeakMap<AttemptLog, boolean>();
  /** The last line at which no stream was open any more. */
  #lastSilence = 0;

  constructor(private readonly open: ReadonlyMap<string, AttemptLog>) {}

  add(record: CaptureRecord): void {
    switch (record.type) {
      case 'attempt.start':
        for (const stream of this.#streams.values())
          this.#show(stream, this.open.get(record.attempt));
        return;
      case 'request':
        if (record.directory !== undefined)
          this.#directories.set(record.exchange, record.directory);
        return this.#request(record, this.open.get(record.attempt ?? ''));
      case 'fault':
        return this.#fault(record);
      case 'response.start':
        this.#missedNothing(record);
        return record.status < 300 ? this.#opened(record) : undefined;
      case 'response':
        this.#directories.delete(record.exchange);
        if (record.forwarded === false) this.#missedNothing(record);
        return this.#ended(record);
      default:
    }
  }

  #request(request: RecordOf<'request'>, log: AttemptLog | undefined): void {
    const { label, method, transport, exchange, seq: line } = request;
    if (!log || label === undefined) return;
    this.#turnUnseen(log, line);
    if (transport) return;
    const { submits, background } = traitsOf(log.vocabulary, label);
    const isSilent = ![...this.#streams.values()].some((stream) => couldCarry(stream, log));
    if (submits && isSilent && this.#broken.get(log) === false)
      log.doubt({ about: 'gap', line, reason: `${label} was sent while the stream was down` });
    // A profile that does not say which steps set events off leaves it to the last sort of write.
    if (method === 'GET' || background || log.vocabulary.labels.some((it) => it.submits)) return;
    if (log.unheard?.label !== label)
      log.unheard = isSilent ? { label, exchange, line } : undefined;
  }

  /** Its own reply is a stream, or the upstream never got it. */
  #missedNothing({ exchange, attempt = '' }: RecordOf<'response' | 'response.start'>): void {
    const log = this.open.get(attempt);
    if (log?.unheard?.exchange === exchange) log.unheard = undefined;
  }

  /** A turn may have ended while no stream was open to show it. */
  #turnUnseen(log: AttemptLog, line: number): void {
    const step = log.steps.at(-1);
    if (!log.start.scenario?.given?.includes('running-turn') || step?.requestLine !== line) return;
    if (!step.traits.submits || !step.turn?.running || step.turn.line > this.#lastSilence) return;
    const reason = 'the stream ended after the turn began, so its end could have been missed';
    log.doubt({ about: 'all', line: this.#lastSilence, reason });
  }

  /** A fault on the request for a standing stream reaches everyone who listens to it. */
  #fault({
    attempt,
    label,
    exchange,
    direction,
    session,
    rule,
    seq: line,
  }: RecordOf<'fault'>): void {
    this.#faultedBy.set(
      exchange,
      [...this.open.values()].filter((log) => log.lastLine === line),
    );
    if (direction) return;
    for (const log of this.open.values()) {
      const isOwn = attempt === log.start.attempt;
      if (isOwn || !traitsOf(log.vocabulary, label).stream) continue;
      if (couldCarry({ directory: this.#directories.get(exchange), session }, log))
        log.doubt({ about: 'disturbance', line, reason: `the rule ${rule} fired on its stream` });
    }
  }

  #opened({
    exchange,
    seq: line,
    label,
    path,
    session,
    uninspected,
  }: RecordOf<'response.start'>): void {
    const directory = this.#directories.get(exchange);
    const stream = { line, label, name: label ?? path, uninspected, directory, session };
    this.#streams.set(exchange, stream);
    for (const log of this.open.values()) {
      if (!couldCarry(stream, log)) continue;
      // A prompt that is already answered came first, whichever was asked for first.
      const isLate = log.steps.some(
        (step) => step.traits.submits && (step.exchange < exchange || step.responseLine),
      );
      if (!log.heardStream)
        markUnwatched(log, stream, line, 'this stream opened after the attempt began');
      if (!this.#hasTwin(stream, log) && (this.#broken.has(log) || (isLate && !log.heardStream))) {
        const reason =
          'this stream opened after a time with none, in which events could have passed';
        log.doubt({ about: this.#broken.get(log) ? 'server' : 'gap', line, reason });
      }
      this.#show(stream, log);
    }
  }

  #hasTwin(one: Stream, log: AttemptLog): boolean {
    return [...this.#streams.values()].some(
      (other) =>
        one !== other &&
        one.name === other.name &&
        couldCarry(other, log) &&
        (!one.directory || !other.directory || one.directory === other.directory),
    );
  }

  #show(stream: Stream, log: AttemptLog | undefined): void {
    if (!log || !couldCarry(stream, log)) return;
    const { line, label, uninspected } = stream;
    log.heardStream ||= log.couldHearOn(label);
    if (uninspected)
      log.doubt({ about: 'messages', line, reason: `a stream was not read (${uninspected})` });
    const reason = 'two streams were open, so an event could come twice';
    if (log.auditsServer && this.#hasTwin(stream, log))
      log.doubt({ about: 'server', line, reason });
  }

  #ended({ exchange, seq: line, outcome, label }: RecordOf<'response'>): void {
    const faultedBy = this.#faultedBy.get(exchange) ?? [];
    this.#faultedBy.delete(exchange);
    const stream = this.#streams.get(exchange);
    if (!stream) return;
    this.#streams.delete(exchange);
    if (this.#streams.size === 0) this.#lastSilence = line;
    for (const log of this.open.values()) {
      // A stream that answers one request is meant to end. A standing one is not.
      const isStanding = traitsOf(log.vocabulary, label).stream;
      if (!couldCarry(stream, log) || (outcome === 'complete' && !isStanding)) continue;
      const isOwnCut = outcome === 'reset' && faultedBy.includes(log);
      this.#broken.set(log, isOwnCut);
      if (isOwnCut) log.doubt({ about: 'server', line, reason: 'a rule cut the stream' });
      else if (outcome === 'reset')
        log.doubt({ about: 'disturbance', line, reason: "another attempt's rule cut the stream" });
      else if (this.#hasTwin(stream, log)) continue;
      else if (outcome !== 'client-abort')
        log.doubt({ about: 'gap', line, reason: 'the stream ended' });
      else if (isStanding && isInMidTurn(log))
        log.doubt({ about: 'absence', line, reason: 'the client closed the stream in mid-turn' });
      else markUnwatched(log, stream, line, 'the client closed the stream');
    }
  }
}
