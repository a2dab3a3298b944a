/**
 * Follows the streams that are open, to find when an event could have passed unseen or a rule kept
 * it from its client. A "standing" stream is one that stays open to carry a server's events, unlike
 * a stream that answers a single request.
 */
import { traitsOfLine } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { AttemptLog } from './attempt-log.js';
import type { LoggedStep } from './logged-step.js';

interface Stream {
  line: number;
  upstream: string | undefined;
  label: string | undefined;
  /** Its label, or else its path. */
  name: string | undefined;
  directory: string | undefined;
  session: string | undefined;
  uninspected: string | undefined;
}

type Scope = Partial<Pick<Stream, 'upstream' | 'directory' | 'session'>>;

function overlap(one: Scope, other: Scope): boolean {
  return (['upstream', 'directory', 'session'] as const).every(
    (key) => one[key] === undefined || other[key] === undefined || one[key] === other[key],
  );
}

function couldCarry(stream: Scope, { start, upstreams }: AttemptLog): boolean {
  return upstreams.forEvents(stream.upstream) && overlap(stream, start);
}

export class StreamGaps {
  #streams = new Map<number, Stream>();
  /** The directory of each open request that may turn out to be a stream. */
  #directories = new Map<number, string>();
  /** For each open exchange, the attempts that its latest fault belongs to. */
  #faultedBy = new Map<number, AttemptLog[]>();
  /** Attempts in which a stream broke, and whether it was a rule of their own that cut it. */
  #broken = new WeakMap<AttemptLog, boolean>();
  /** For each upstream, the most recent line at which its last open stream closed. */
  #allClosedLines = new Map<string | undefined, number>();

  constructor(private readonly open: ReadonlyMap<string, AttemptLog>) {}

  add(record: CaptureRecord): void {
    switch (record.type) {
      case 'attempt.start':
        for (const stream of this.#streams.values())
          this.#applyTo(stream, this.open.get(record.attempt));
        return;
      case 'request':
        if (record.directory !== undefined)
          this.#directories.set(record.exchange, record.directory);
        return this.#request(record, this.open.get(record.attempt ?? ''));
      case 'fault':
        return this.#fault(record);
      case 'response.start':
        this.#markWriteObserved(record);
        return record.status < 300 ? this.#opened(record) : undefined;
      case 'response':
        this.#directories.delete(record.exchange);
        if (record.forwarded === false) this.#markWriteObserved(record);
        return this.#ended(record);
      default:
    }
  }

  #request(request: RecordOf<'request'>, log: AttemptLog | undefined): void {
    const { upstream, label, method, transport, directory, seq: line } = request;
    const step = log?.steps.at(-1);
    if (!log || step?.requestLine !== line) return;
    this.#checkRunningTurn(log, step);
    if (transport || !log.upstreams.forEvents(upstream)) return;
    const streams = [...this.#streams.values()].filter((stream) => couldCarry(stream, log));
    if (!log.hasPrompts && method !== 'GET' && !step.traits.background)
      log.listening.writes.set(step, streams.length > 0);
    if (!step.traits.submits || streams.some((stream) => overlap(stream, { upstream, directory })))
      return;
    if (streams.length > 0)
      log.addGap({ about: 'absence', line, reason: `no stream was open for ${label}'s directory` });
    else if (this.#broken.get(log) === false)
      log.addGap({ about: 'gap', line, reason: `${label} was sent while the stream was down` });
  }

  /**
   * A write's events cannot be missed if its own reply is a stream, or the upstream never got it.
   */
  #markWriteObserved({ exchange, attempt = '' }: RecordOf<'response' | 'response.start'>): void {
    const log = this.open.get(attempt);
    const step = log?.steps.findLast((it) => it.exchange === exchange);
    if (step && log?.listening.writes.has(step)) log.listening.writes.set(step, true);
  }

  /** A turn may have ended while no stream was open to show it. */
  #checkRunningTurn(log: AttemptLog, step: LoggedStep): void {
    if (!log.start.scenario?.given?.includes('running-turn')) return;
    const line = this.#allClosedLines.get(step.upstream) ?? 0;
    if (!step.traits.submits || !step.turn?.running || step.turn.line > line) return;
    const reason = 'the stream ended after the turn began, so its end could have been missed';
    log.addGap({ about: 'all', line, reason });
  }

  /** A fault on the request for a standing stream reaches everyone who listens to it. */
  #fault({
    attempt,
    upstream,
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
      if (isOwn || !traitsOfLine(log.vocabulary, { upstream, label }).stream) continue;
      if (couldCarry({ upstream, directory: this.#directories.get(exchange), session }, log))
        log.addGap({ about: 'disturbance', line, reason: `the rule ${rule} fired on its stream` });
    }
  }

  #opened({
    upstream,
    exchange,
    seq: line,
    label,
    path,
    session,
    uninspected,
  }: RecordOf<'response.start'>): void {
    const directory = this.#directories.get(exchange);
    const stream = { line, upstream, label, name: label ?? path, uninspected, directory, session };
    this.#streams.set(exchange, stream);
    for (const log of this.open.values()) {
      if (!couldCarry(stream, log)) continue;
      // The stream is late if a prompt was sent before it was requested, or answered before it
      // opened.
      const isLate = log.steps.some(
        (step) => step.traits.submits && (step.exchange < exchange || step.responseLine),
      );
      if (!log.hadStream && traitsOfLine(log.vocabulary, stream).stream)
        log.listening.began ??= line;
      if (
        !this.#hasDuplicate(stream, log) &&
        (this.#broken.has(log) || (isLate && !log.hadStream))
      ) {
        const reason =
          'this stream opened after a time with none, in which events could have passed';
        log.addGap({ about: this.#broken.get(log) ? 'server' : 'gap', line, reason });
      }
      this.#applyTo(stream, log);
    }
  }

  #hasDuplicate(one: Stream, log: AttemptLog): boolean {
    return [...this.#streams.values()].some(
      (other) =>
        one !== other &&
        one.name === other.name &&
        one.upstream === other.upstream &&
        couldCarry(other, log) &&
        (!one.directory || !other.directory || one.directory === other.directory),
    );
  }

  /** Records what an open stream means for one attempt. */
  #applyTo(stream: Stream, log: AttemptLog | undefined): void {
    if (!log || !couldCarry(stream, log)) return;
    const { line, uninspected } = stream;
    log.hadStream ||= log.couldCarryEventsOn(stream);
    if (uninspected)
      log.addGap({ about: 'messages', line, reason: `a stream was not read (${uninspected})` });
    const reason = 'two streams were open, so an event could come twice';
    if (log.auditsServer && this.#hasDuplicate(stream, log))
      log.addGap({ about: 'server', line, reason });
  }

  #ended({ exchange, seq: line, outcome, ending, close }: RecordOf<'response'>): void {
    const faultedBy = this.#faultedBy.get(exchange) ?? [];
    this.#faultedBy.delete(exchange);
    const stream = this.#streams.get(exchange);
    if (!stream) return;
    this.#streams.delete(exchange);
    if (![...this.#streams.values()].some(({ upstream }) => upstream === stream.upstream))
      this.#allClosedLines.set(stream.upstream, line);
    const byClient = outcome === 'client-abort' || close?.first === 'client';
    for (const log of this.open.values()) {
      if (!couldCarry(stream, log)) continue;
      // A stream that answers one request is meant to end. A standing one is not.
      const isStanding = traitsOfLine(log.vocabulary, stream).stream;
      // A profile with no prompts does not say which of its streams are standing.
      if (byClient && (isStanding || !log.hasPrompts) && !this.#hasDuplicate(stream, log))
        log.listening.left ??= line;
      const isCut = outcome === 'reset' || ending === 'clean';
      if (outcome === 'complete' && !isCut && !isStanding) continue;
      const isOwnCut = isCut && faultedBy.includes(log);
      this.#broken.set(log, isOwnCut);
      if (isOwnCut) log.addGap({ about: 'server', line, reason: 'a rule cut the stream' });
      else if (isCut)
        log.addGap({ about: 'disturbance', line, reason: "another attempt's rule cut the stream" });
      else if (outcome !== 'client-abort' && !this.#hasDuplicate(stream, log))
        log.addGap({ about: 'gap', line, reason: 'the stream ended' });
    }
  }
}
