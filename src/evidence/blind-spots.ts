/**
 * What could the proxy have missed here? This fold answers for each open attempt, from the lines that
 * are not that attempt's own as much as from those that are. No verdict rests on what it finds.
 */
import { traitsOf } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { AttemptLog } from './attempt-log.js';

interface Stream {
  line: number;
  /** Its label, or else its path. */
  name: string | undefined;
  directory: string | undefined;
  uninspected: string | undefined;
}

/** An attempt that names its session has said that other sessions' traffic is not its own. */
function couldOwn({ start }: AttemptLog, session: string | undefined): boolean {
  return start.session === undefined || session === undefined || session === start.session;
}

function couldCarry({ directory }: Stream, { start }: AttemptLog): boolean {
  return directory === undefined || start.directory === undefined || directory === start.directory;
}

export class BlindSpots {
  #streams = new Map<number, Stream>();
  /** The directory of each open request that may turn out to be a stream. */
  #directories = new Map<number, string>();
  /** Attempts in which a stream broke, and whether it was a rule of their own that cut it. */
  #broken = new WeakMap<AttemptLog, boolean>();
  /** The sessions of the steps that each attempt got by elimination. */
  #guessed = new WeakMap<AttemptLog, Set<string | undefined>>();
  /** The last line at which no stream was open any more. */
  #lastSilence = 0;

  constructor(private readonly open: ReadonlyMap<string, AttemptLog>) {}

  /** Call after the record's own attempt has had it. */
  add(record: CaptureRecord): void {
    switch (record.type) {
      case 'attempt.start':
        for (const stream of this.#streams.values())
          this.#show(stream, this.open.get(record.attempt));
        return;
      case 'request':
        if (record.directory !== undefined)
          this.#directories.set(record.exchange, record.directory);
        this.#uncounted(record);
        return record.label === undefined ? undefined : this.#request(record, record.label);
      case 'response.start':
        return this.#streamOpened(record);
      case 'message':
        return this.#message(record);
      case 'response':
        this.#directories.delete(record.exchange);
        return this.#streamEnded(record);
      default:
    }
  }

  #request(request: RecordOf<'request'>, label: string): void {
    const { attempt, attribution, directory, session, seq: line } = request;
    const isGuess = attribution === 'only-open-turn';
    const own = attempt === undefined ? undefined : this.open.get(attempt);
    this.#turnUnseen(own, line);
    if (
      own &&
      this.#streams.size === 0 &&
      this.#broken.get(own) === false &&
      traitsOf(own.vocabulary, label).submits
    )
      own.doubt({ about: 'gap', line, reason: `${label} was sent while the stream was down` });
    if (own && attribution?.startsWith('only-open') && own.compares(label) && !own.incomplete)
      this.#guessed.set(
        own,
        (this.#guessed.get(own) ?? new Set<string | undefined>()).add(session),
      );
    if (!isGuess && (attempt !== undefined || directory !== undefined)) return;
    const others = [...this.open.values()].filter((log) => log !== own && couldOwn(log, session));
    const how = isGuess ? 'was placed only by elimination' : 'could not be placed';
    for (const log of own && others.length > 0 ? [own, ...others] : others) {
      // A stream that names no place is everyone's.
      if (!log.compares(label) || traitsOf(log.vocabulary, label).stream) continue;
      const whose = log === own ? "another attempt's" : "this attempt's";
      log.doubt({ about: 'steps', line, reason: `${label} ${how}, and could be ${whose}` });
    }
  }

  /** A ceiling counts requests with no label too. */
  #uncounted({ attempt, directory, session, seq: line }: RecordOf<'request'>): void {
    if (attempt !== undefined || directory !== undefined) return;
    for (const log of this.open.values()) {
      if (log.tallies.length > 0 && couldOwn(log, session))
        log.doubt({
          about: 'ceiling',
          line,
          reason: 'a request could not be placed, and so was not counted',
        });
    }
  }

  /** A turn may have ended while no stream was open to show it. */
  #turnUnseen(log: AttemptLog | undefined, line: number): void {
    const step = log?.steps.at(-1);
    if (!log?.start.scenario?.given?.includes('running-turn') || step?.requestLine !== line) return;
    if (!step.traits.submits || !step.turn?.running || step.turn.line > this.#lastSilence) return;
    const reason = 'the stream ended after the turn began, so its end could have been missed';
    log.doubt({ about: 'all', line: this.#lastSilence, reason });
  }

  #streamOpened({
    exchange,
    seq: line,
    label,
    path,
    uninspected,
  }: RecordOf<'response.start'>): void {
    const stream = {
      line,
      name: label ?? path,
      uninspected,
      directory: this.#directories.get(exchange),
    };
    const twin = [...this.#streams.values()].some((other) => this.#areTwins(stream, other));
    this.#streams.set(exchange, stream);
    for (const log of this.open.values()) {
      if (!couldCarry(stream, log)) continue;
      const isLate = log.steps.some((step) => step.traits.submits && step.exchange < exchange);
      if (!twin && (this.#broken.has(log) || (isLate && !log.heardStream))) {
        const reason =
          'this stream opened after a time with none, in which events could have passed';
        log.doubt({ about: this.#broken.get(log) ? 'server' : 'gap', line, reason });
      }
      this.#show(stream, log);
    }
  }

  #areTwins(one: Stream, other: Stream): boolean {
    return (
      one !== other &&
      one.name === other.name &&
      (!one.directory || !other.directory || one.directory === other.directory)
    );
  }

  #show(stream: Stream, log: AttemptLog | undefined): void {
    if (!log || !couldCarry(stream, log)) return;
    const { line, uninspected } = stream;
    log.heardStream = true;
    if (uninspected)
      log.doubt({ about: 'messages', line, reason: `a stream was not read (${uninspected})` });
    if (
      log.auditsServer &&
      [...this.#streams.values()].some((other) => this.#areTwins(stream, other))
    )
      log.doubt({
        about: 'server',
        line,
        reason: 'two streams were open, so an event could come twice',
      });
  }

  #message(message: RecordOf<'message'>): void {
    const { attempt, directory, session, seq: line } = message;
    const isUnplaced = attempt === undefined && directory === undefined;
    this.#checkGuess(message);
    if (!message.uninspected && !isUnplaced && message.event !== undefined) return;
    for (const log of this.open.values()) {
      const hasNoType =
        message.event === undefined &&
        !message.injected &&
        traitsOf(log.vocabulary, message.label).stream;
      const uninspected = message.uninspected ?? (hasNoType ? 'it has no type' : undefined);
      if (uninspected && (isUnplaced || attempt === log.start.attempt)) {
        // Where calls travel as lines too, it could have been one.
        log.doubt({
          about: message.transport ? 'traffic' : 'messages',
          line,
          reason: `a message was not read (${uninspected})`,
        });
      } else if (
        isUnplaced &&
        log.expects(message) &&
        couldOwn(log, session) &&
        !log.shares(message)
      ) {
        const reason = `${message.event ?? message.kind} could not be placed, and could be this attempt's`;
        log.doubt({ about: 'messages', line, reason });
      }
    }
  }

  /** A session's events can show that its step was placed wrongly. */
  #checkGuess({ attempt, session, directory, seq: line }: RecordOf<'message'>): void {
    if (directory === undefined || session === undefined) return;
    for (const log of this.open.values()) {
      if (log.start.attempt === attempt || !this.#guessed.get(log)?.has(session)) continue;
      const reason = 'a step was placed here by elimination, and its session is elsewhere';
      log.doubt({ about: 'steps', line, reason });
    }
  }

  #streamEnded({ exchange, seq: line, outcome, label }: RecordOf<'response'>): void {
    const stream = this.#streams.get(exchange);
    if (!stream) return;
    this.#streams.delete(exchange);
    if (this.#streams.size === 0) this.#lastSilence = line;
    const hasTwin = [...this.#streams.values()].some((other) => this.#areTwins(stream, other));
    for (const log of this.open.values()) {
      // A stream that answers one request is meant to end. A standing one is not.
      const isStanding = traitsOf(log.vocabulary, label).stream;
      if (!couldCarry(stream, log) || (outcome === 'complete' && !isStanding)) continue;
      const isOwnCut =
        outcome === 'reset' && [...log.fired.values()].some((fault) => fault > stream.line);
      this.#broken.set(log, isOwnCut);
      if (isOwnCut) log.doubt({ about: 'server', line, reason: 'a rule cut the stream' });
      else if (outcome === 'reset')
        log.doubt({ about: 'messages', line, reason: "another attempt's rule cut the stream" });
      else if (outcome !== 'client-abort' && isStanding && !hasTwin)
        log.doubt({ about: 'gap', line, reason: 'the stream ended' });
    }
  }
}
