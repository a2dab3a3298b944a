/**
 * What could the proxy have missed here? This fold answers for each open attempt, from the lines that
 * are not that attempt's own as much as from those that are. No verdict rests on what it finds.
 */
import { traitsOf, UNREAD_LABEL } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { AttemptLog } from './attempt-log.js';
import { doubtOfKin, hasUnknownRoot } from './agent-sessions/child-sessions.js';
import { StreamGaps } from './stream-gaps.js';

/** An attempt that names its session has said that other sessions' traffic is not its own. */
function couldOwn({ start }: AttemptLog, session: string | undefined): boolean {
  return start.session === undefined || session === undefined || session === start.session;
}

/** It is of the session that an attempt names, and was placed elsewhere by its directory. */
function hasStrayed({ start }: AttemptLog, record: RecordOf<'request' | 'message'>): boolean {
  const isOfSession = start.session !== undefined && start.session === record.session;
  return isOfSession && start.attempt !== record.attempt && record.directory !== undefined;
}

export class BlindSpots {
  readonly #gaps: StreamGaps;
  /** The sessions of the steps that each attempt got by elimination. */
  #guessed = new WeakMap<AttemptLog, Set<string | undefined>>();

  constructor(private readonly open: ReadonlyMap<string, AttemptLog>) {
    this.#gaps = new StreamGaps(open);
  }

  /** Call after the record's own attempt has had it. */
  add(record: CaptureRecord): void {
    this.#gaps.add(record);
    if (record.type === 'message') this.#message(record);
    if (record.type !== 'request') return;
    this.#unlabelled(record);
    this.#elsewhere(record);
    if (record.label !== undefined) this.#step(record, record.label);
  }

  #step(request: RecordOf<'request'>, label: string): void {
    const { attempt, attribution, directory, session, seq: line } = request;
    const isGuess = attribution === 'only-open-turn';
    const own = attempt === undefined ? undefined : this.open.get(attempt);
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

  /** Whatever label it should have had may also have placed it. */
  #unlabelled({ factProblems, attempt, seq: line }: RecordOf<'request'>): void {
    const why = factProblems?.[UNREAD_LABEL];
    if (why === undefined) return;
    for (const log of this.open.values()) {
      if (attempt === undefined || attempt === log.start.attempt)
        log.doubt({ about: 'steps', line, reason: `a request's label is not known: ${why}` });
    }
  }

  /** A ceiling counts requests with no label too. */
  #elsewhere(request: RecordOf<'request'>): void {
    const { attempt, directory, session, label, seq: line } = request;
    const isUnplaced = attempt === undefined && directory === undefined;
    for (const log of this.open.values()) {
      const isStray = hasStrayed(log, request);
      if (isStray && label !== undefined && log.compares(label)) {
        const reason = `${label} is for this attempt's session, but in another directory`;
        log.doubt({ about: 'steps', line, reason });
      }
      const couldBeIts = isStray || (isUnplaced && couldOwn(log, session));
      if (couldBeIts && log.tallies.some((tally) => tally.counts(request))) {
        const reason = 'a request could not be placed, and so was not counted';
        log.doubt({ about: 'ceiling', line, reason });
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
        traitsOf(log.vocabulary, message.label).stream;
      const uninspected = message.uninspected ?? (hasNoType ? 'it has no type' : undefined);
      if (uninspected && (isUnplaced || isOwn)) {
        // Where calls travel as lines too, it could have been one.
        const about = message.transport ? 'traffic' : 'messages';
        log.doubt({ about, line, reason: `a message was not read (${uninspected})` });
      }
      if (isOwn) continue;
      // A session's events can show that its step was placed wrongly.
      if (directory !== undefined && session && this.#guessed.get(log)?.has(session)) {
        const reason = 'a step was placed here by elimination, and its session is elsewhere';
        log.doubt({ about: 'steps', line, reason });
      }
      const couldBeIts = hasStrayed(log, message) || (isUnplaced && couldOwn(log, session));
      if (couldBeIts && log.expects(message) && !log.shares(message)) {
        const reason = `${message.event ?? message.kind} could not be placed, and could be this attempt's`;
        log.doubt({ about: 'messages', line, reason });
      }
      const kin = isUnplaced && hasUnknownRoot(log, message) && doubtOfKin(log, message, line);
      if (kin) log.doubt(kin);
    }
  }
}
