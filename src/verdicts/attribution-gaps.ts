/**
 * Finds evidence gaps in attribution: requests and messages that the proxy could not read, or could
 * not assign to an attempt with certainty. It reads every line of the capture, since a line outside
 * an attempt may really belong to it. A gap makes the checks that depend on it INSUFFICIENT.
 *
 * A line is "unplaced" if it has neither an attempt nor a directory. It was placed "by elimination"
 * if it went to an attempt only because no other attempt or turn was open.
 */
import { traitsOfLine, UNREAD_LABEL } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { AttemptLog } from './attempt-log.js';
import { untracedSessionGap, hasUnknownRoot } from './agent-sessions/index.js';
import { StreamGaps } from './stream-gaps.js';

/** An attempt that names a session cannot own the traffic of another session. */
function couldOwn({ start }: AttemptLog, session: string | undefined): boolean {
  return start.session === undefined || session === undefined || session === start.session;
}

/** True if the line has the attempt's session, but its directory put it outside the attempt. */
function isInOtherDirectory(
  { start }: AttemptLog,
  record: RecordOf<'request' | 'message'>,
): boolean {
  const isOfSession = start.session !== undefined && start.session === record.session;
  return isOfSession && start.attempt !== record.attempt && record.directory !== undefined;
}

export class AttributionGaps {
  readonly #streamGaps: StreamGaps;
  /** For each attempt, the sessions of the steps that it was given by elimination. */
  #guessed = new WeakMap<AttemptLog, Set<string | undefined>>();

  constructor(private readonly open: ReadonlyMap<string, AttemptLog>) {
    this.#streamGaps = new StreamGaps(open);
  }

  /** Call this after the record has been added to its own attempt's log. */
  add(record: CaptureRecord): void {
    this.#streamGaps.add(record);
    if ('cleanUp' in record && record.cleanUp) return;
    if (record.type === 'message') this.#message(record);
    if (record.type !== 'request') return;
    this.#unlabelled(record);
    this.#outsideAttempt(record);
    if (record.label !== undefined) this.#step(record, record.label);
  }

  #step(request: RecordOf<'request'>, label: string): void {
    const { attempt, attribution, directory, session, seq: line } = request;
    const isGuess = attribution === 'only-open-turn';
    const own = attempt === undefined ? undefined : this.open.get(attempt);
    if (
      own &&
      attribution?.startsWith('only-open') &&
      own.compares(label, request.upstream) &&
      !own.incomplete
    )
      this.#guessed.set(
        own,
        (this.#guessed.get(own) ?? new Set<string | undefined>()).add(session),
      );
    if (!isGuess && (attempt !== undefined || directory !== undefined)) return;
    const others = [...this.open.values()].filter((log) => log !== own && couldOwn(log, session));
    const how = isGuess ? 'was placed only by elimination' : 'could not be placed';
    for (const log of own && others.length > 0 ? [own, ...others] : others) {
      // A stream with no directory or session is shared by all attempts, so it cannot be misplaced.
      if (!log.compares(label, request.upstream) || traitsOfLine(log.vocabulary, request).stream)
        continue;
      const whose = log === own ? "another attempt's" : "this attempt's";
      log.addGap({ about: 'steps', line, reason: `${label} ${how}, and could be ${whose}` });
    }
  }

  /**
   * The body that would have given the label was not read. It might also have named the attempt.
   */
  #unlabelled({ factProblems, attempt, upstream, seq: line }: RecordOf<'request'>): void {
    const why = factProblems?.[UNREAD_LABEL];
    if (why === undefined) return;
    for (const log of this.open.values()) {
      if (!log.upstreams.forSteps(upstream) && log.tallies.length === 0) continue;
      if (attempt === undefined || attempt === log.start.attempt)
        log.addGap({ about: 'steps', line, reason: `a request's label is not known: ${why}` });
    }
  }

  /**
   * Checks a request that may belong to another attempt. Request limits count unlabelled ones too.
   */
  #outsideAttempt(request: RecordOf<'request'>): void {
    const { attempt, directory, session, label, seq: line } = request;
    const isUnplaced = attempt === undefined && directory === undefined;
    for (const log of this.open.values()) {
      const isStray = isInOtherDirectory(log, request);
      if (isStray && label !== undefined && log.compares(label, request.upstream)) {
        const reason = `${label} is for this attempt's session, but in another directory`;
        log.addGap({ about: 'steps', line, reason });
      }
      const couldBelongHere = isStray || (isUnplaced && couldOwn(log, session));
      if (couldBelongHere && log.tallies.some((tally) => tally.counts(request))) {
        const reason = 'a request could not be placed, and so was not counted';
        log.addGap({ about: 'ceiling', line, reason });
      }
    }
  }

  #message(message: RecordOf<'message'>): void {
    const { attempt, directory, session, seq: line } = message;
    const isUnplaced = attempt === undefined && directory === undefined;
    for (const log of this.open.values()) {
      const isOwn = attempt === log.start.attempt;
      const hasNoType =
        message.event === undefined &&
        !message.injected &&
        traitsOfLine(log.vocabulary, message).stream;
      const uninspected = message.uninspected ?? (hasNoType ? 'it has no type' : undefined);
      const matters = message.transport || log.upstreams.forEvents(message.upstream);
      if (uninspected && matters && (isUnplaced || isOwn)) {
        // On stdio, requests are lines too, so an unread line could have been a request.
        const about = message.transport ? 'traffic' : 'messages';
        log.addGap({ about, line, reason: `a message was not read (${uninspected})` });
      }
      if (isOwn) continue;
      // The session's events name another directory, so the step was given to the wrong attempt.
      if (directory !== undefined && session && this.#guessed.get(log)?.has(session)) {
        const reason = 'a step was placed here by elimination, and its session is elsewhere';
        log.addGap({ about: 'steps', line, reason });
      }
      const couldBelongHere =
        isInOtherDirectory(log, message) || (isUnplaced && couldOwn(log, session));
      if (couldBelongHere && log.expects(message) && !log.shares(message)) {
        const reason = `${message.event ?? message.kind} could not be placed, and could be this attempt's`;
        log.addGap({ about: 'messages', line, reason });
      }
      const untraced =
        isUnplaced && hasUnknownRoot(log, message) && untracedSessionGap(log, message, line);
      if (untraced) log.addGap(untraced);
    }
  }
}
