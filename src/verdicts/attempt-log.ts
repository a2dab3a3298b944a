import type { FoundGap, RecordedGap } from '../model/gaps.js';
import { digText, isList } from '../model/json.js';
import {
  answersTo,
  fitsStep,
  fitsUpstream,
  knownEvents,
  mustBeNamed,
  traitsOfLine,
  vocabularyOf,
  withUpstream,
  type Labelled,
  type NamedMessage,
} from '../model/labels.js';
import { limits } from '../model/limits.js';
import { REPLAYED, type CaptureRecord, type RecordOf } from '../model/records.js';
import {
  DEFAULT_MIN_WAIT_MS,
  expectationOf,
  expectedNotes,
  oneOrMany,
  sidesOf,
  type Expectation,
  type ExpectedEvent,
} from '../model/scenario.js';
import type { Facts, SummaryEvent, Verdict } from '../model/summary.js';
import type { RunVocabulary } from '../model/upstreams.js';
import { ComparedUpstreams, withDefaultUpstream } from './compared-upstreams.js';
import {
  endStep,
  openStep,
  type PriorState,
  type LoggedStep,
  type ObservedFacts,
} from './logged-step.js';
import { MisnamedEvents } from './misnamed-events.js';
import { RuleLog, type GlobalRules } from './rule-log.js';
import { Tally } from './tally.js';

/**
 * Bounds the memory of one attempt, since prompts can be long and an attempt can stay open for
 * days.
 */
const MOST_FACT_CHARACTERS = 32_000_000;

/** An abort and the client's next request travel on two sockets, and can arrive in either order. */
export const ABORT_GRACE_MS = 250;

/** The parts of an `attempt.end` line that a verdict reads. */
export interface AttemptEnd {
  seq: number;
  t: number;
  /** The evidence gaps that only the running proxy could know of. */
  doubts?: RecordedGap[];
  /** Holds the verdict of the release that wrote the line. */
  summary?: { verdict?: Verdict | null };
}

export type LoggedEvent = SummaryEvent & ObservedFacts;

/** When an attempt's client was listening. `StreamGaps` fills this in. */
export interface Listening {
  /** The line at which the first long-lived event stream opened, if that was during the attempt. */
  began?: number;
  /** The first line at which the client closed a stream and had no duplicate of it open. */
  left?: number;
  /** For a profile with no prompts: each labelled write, and whether its events could be seen. */
  writes: Map<LoggedStep, boolean>;
}

export function isEventNamed(expected: ExpectedEvent, message: NamedMessage): boolean {
  const isNamed = oneOrMany(expected.event).some((name) => answersTo(message, name));
  return isNamed && fitsUpstream(expected, message);
}

function roughSize(facts: Facts | undefined): number {
  let size = 0;
  for (const name in facts) {
    const value = facts[name];
    if (typeof value === 'string') size += value.length;
    else if (isList(value) && typeof value[0] === 'string') size += 16 * value.length;
    else if (typeof value === 'object') size += JSON.stringify(value).length;
  }
  return size;
}

/**
 * All that a verdict needs from one attempt's lines. It keeps no bodies, and its size is bounded.
 */
export class AttemptLog {
  readonly steps: LoggedStep[] = [];
  /** Exchanges with no label on which a rule fired, each named by its method and path. */
  readonly unlabelled: LoggedStep[] = [];
  readonly events: LoggedEvent[] = [];
  /** A note keeps its data only if the scenario asks about it. */
  readonly notes: { name: string; line: number; data?: unknown }[] = [];
  readonly rules: RuleLog;
  /** The first evidence gap of each category. */
  readonly gaps: FoundGap[] = [];
  /** Lines that belong to no attempt, and that this one counts as its own. See `shares`. */
  readonly sharedLines: number[] = [];
  /** A stream that could carry its messages was open at some time. */
  hadStream = false;
  readonly listening: Listening = { writes: new Map() };
  /** One counter for each request limit (`atMost`) of its side. */
  readonly tallies: Tally[];
  /** The events that its side expects with `count: 0`. */
  readonly ruledOut: string[];
  readonly misnamedEvents: MisnamedEvents;
  readonly side: string;
  readonly upstreams: ComparedUpstreams;
  /** Undefined if the attempt has no scenario, or if the scenario says that this side cannot run it. */
  readonly expected: Expectation | undefined;
  /** The first line at which a gate was released only because the attempt ended. */
  releasedByEnd: number | undefined;
  omitted = 0;
  /** True if a size limit made the log omit something that the verdict would compare. */
  incomplete = false;
  /** `t` of the last step or note. */
  lastActivity: number;
  lastLine: number;

  #pending = new Map<number, LoggedStep>();
  /** Steps that are over because their reply is a stream, while that stream is still open. */
  #streaming = new Map<number, LoggedStep>();
  #expectedEvents: string[];
  /** The upstreams that its rules and expectations name. */
  #namedUpstreams: Set<string | undefined>;
  #factCharacters = 0;

  constructor(
    readonly start: RecordOf<'attempt.start'>,
    vocabulary: RunVocabulary,
    public replay: boolean,
    globals: GlobalRules | undefined,
  ) {
    const { scenario, side } = start;
    this.lastActivity = start.t;
    this.lastLine = start.seq;
    this.rules = new RuleLog(globals);
    this.side = side ?? (scenario && sidesOf(scenario)[0]) ?? '';
    const written = scenario && expectationOf(scenario, this.side);
    this.expected = written && withDefaultUpstream(vocabulary, written);
    this.upstreams = new ComparedUpstreams(vocabulary, this.expected);
    this.tallies = (this.expected?.atMost ?? []).map((limit) => new Tally(limit));
    const events = this.expected?.events ?? [];
    const matches = [...(start.rules ?? []), ...(this.expected?.atMost ?? [])].map(
      (it) => it.match,
    );
    const entries = [...matches, ...(this.expected?.steps ?? []), ...events];
    this.#namedUpstreams = new Set(entries.map((entry) => digText(entry, 'upstream')));
    this.#expectedEvents = events.flatMap(({ event }) => oneOrMany(event));
    this.misnamedEvents = new MisnamedEvents(vocabulary, events);
    this.ruledOut = events.flatMap(({ event, count }) => (count === 0 ? oneOrMany(event) : []));
  }

  get vocabulary(): RunVocabulary {
    return this.upstreams.vocabulary;
  }

  get auditsServer(): boolean {
    return this.start.scenario?.audits === 'server';
  }

  /** True if its profile marks some steps as prompts, which start a turn on the server. */
  get hasPrompts(): boolean {
    return this.vocabulary.labels.some(({ submits }) => submits);
  }

  get hasPendingSteps(): boolean {
    return this.#pending.size > 0;
  }

  /** The last `t` at which a held step's abort would still count as before the step that followed it. */
  get abortDeadline(): number {
    const held = this.steps.findLastIndex((step) => step.injected && !step.responseLine);
    const next = held < 0 ? undefined : this.steps[held + 1];
    return next ? next.startedAt + ABORT_GRACE_MS : 0;
  }

  get minWaitMs(): number {
    return this.start.scenario?.minWait ?? DEFAULT_MIN_WAIT_MS;
  }

  /** Whether such a step counts toward the verdict. */
  compares(label: string, upstream?: string): boolean {
    if (!this.upstreams.forSteps(upstream)) return false;
    const step = { label, upstream };
    return !traitsOfLine(this.vocabulary, step).background || this.#expectsStep(step);
  }

  expects(message: NamedMessage): boolean {
    return this.expected?.events?.some((event) => isEventNamed(event, message)) ?? false;
  }

  /**
   * If a profile has a standing event stream, the events that it knows come only on that stream.
   */
  couldCarryEventsOn(stream: Labelled): boolean {
    if (!this.upstreams.forEvents(stream.upstream)) return false;
    const vocabulary = vocabularyOf(this.vocabulary, stream.upstream);
    if (traitsOfLine(vocabulary, stream).stream || !vocabulary.labels.some(({ stream }) => stream))
      return true;
    return !knownEvents(vocabulary).some((name) => this.#expectedEvents.includes(name));
  }

  /**
   * True for a line that belongs to no attempt but counts for this one. A stream with no directory
   * or session is shared by all attempts, and so are its messages that have neither.
   */
  shares(record: CaptureRecord): boolean {
    if (!('exchange' in record) || record.attempt !== undefined || record.cleanUp) return false;
    if (record.type !== 'request' && record.type !== 'message')
      return this.#pending.has(record.exchange);
    const { directory, session } = record;
    if (directory !== undefined || session !== undefined) return false;
    const isNamed = record.type === 'request' ? this.#expectsStep(record) : this.expects(record);
    return isNamed && traitsOfLine(this.vocabulary, record).stream === true;
  }

  addGap(gap: FoundGap): void {
    if (!this.gaps.some(({ about }) => about === gap.about)) this.gaps.push(gap);
  }

  add(record: CaptureRecord, prior?: PriorState): void {
    // The live proxy makes the summary before it writes this line, so a reader must ignore it too.
    if (record.type === 'attempt.end') return;
    this.lastLine = record.seq;
    if (record.attempt === undefined && this.sharedLines.length < 3 * limits.attemptEntries)
      this.sharedLines.push(record.seq);
    if ('injected' in record) this.replay ||= record.origin === REPLAYED;
    this.rules.add(record);
    if (record.type === 'message') this.misnamedEvents.add(record);
    if ('exchange' in record && this.#ignores(record.upstream)) return;
    if (record.type === 'request' || record.type === 'response')
      for (const tally of this.tallies) tally.add(record);
    switch (record.type) {
      case 'request':
        // On stdio, calls and messages share a connection, so a call shows that messages could
        // arrive.
        this.hadStream ||=
          record.connection !== undefined && this.upstreams.forEvents(record.upstream);
        return this.#addStep(record, prior);
      case 'response.start':
      case 'response':
        return this.#endStep(record);
      case 'message':
        return this.#addMessage(record);
      case 'fault':
        return this.#addFault(record);
      case 'release': {
        const step = this.#pending.get(record.exchange);
        if (step) step.release = { line: record.seq, by: record.by };
        if (record.by === 'end') this.releasedByEnd ??= record.seq;
        return;
      }
      case 'note':
        return this.#addNote(record);
      default:
    }
  }

  #ignores(upstream: string | undefined): boolean {
    return mustBeNamed(this.vocabulary, upstream) && !this.#namedUpstreams.has(upstream);
  }

  #expectsStep(step: Labelled): boolean {
    return this.expected?.steps?.some((expected) => fitsStep(expected, step)) ?? false;
  }

  #hasRoom(entries: unknown[], limit: number = limits.attemptEntries): boolean {
    if (entries.length < limit && this.#factCharacters < MOST_FACT_CHARACTERS) return true;
    this.omitted++;
    this.incomplete = true;
    return false;
  }

  #open(label: string, record: RecordOf<'request' | 'fault'>): LoggedStep {
    const step = openStep(label, traitsOfLine(this.vocabulary, record), record);
    step.name = withUpstream(this.vocabulary, record.upstream, label);
    this.#pending.set(record.exchange, step);
    return step;
  }

  #addStep(request: RecordOf<'request'>, prior: PriorState | undefined): void {
    const { label, facts = {}, factProblems, uninspected, directory, session } = request;
    if (label === undefined) return;
    if (traitsOfLine(this.vocabulary, request).stream && !this.#expectsStep(request)) return;
    this.lastActivity = request.t;
    if (!this.#hasRoom(this.steps)) return;
    this.#factCharacters += roughSize(facts);
    const known = {
      facts,
      factProblems,
      uninspected,
      directory,
      session,
      lateStartMs: request.lateMs ?? 0,
    };
    const byElimination = request.attribution?.startsWith('only-open');
    this.steps.push(Object.assign(this.#open(label, request), known, { byElimination }, prior));
  }

  #addFault(fault: RecordOf<'fault'>): void {
    const { rule, seq, label, method, path = '' } = fault;
    const isNew = label === undefined && method !== undefined && !this.#pending.has(fault.exchange);
    if (isNew && this.unlabelled.length < limits.attemptEntries)
      this.unlabelled.push(this.#open(`${method} ${path}`.trim(), fault));
    const step = this.#pending.get(fault.exchange);
    if (step) Object.assign(step, { injected: true, rule, faultLine: seq });
    const streaming = this.#streaming.get(fault.exchange);
    if (streaming) streaming.hasMessageFault = true;
  }

  #endStep(reply: RecordOf<'response' | 'response.start'>): void {
    if (reply.type === 'response') this.#endStream(reply);
    const step = this.#pending.get(reply.exchange);
    if (!step) return;
    this.#pending.delete(reply.exchange);
    this.lastActivity = reply.t;
    if (reply.type === 'response') this.#factCharacters += roughSize(reply.facts);
    else this.#streaming.set(reply.exchange, step);
    endStep(step, reply, this.minWaitMs);
  }

  #endStream({ exchange, t, lateMs = 0 }: RecordOf<'response'>): void {
    const step = this.#streaming.get(exchange);
    if (step) step.streamEnd = { t, lateMs };
    this.#streaming.delete(exchange);
  }

  /** The expected events in a batch are logged one by one, so that they can be counted and ordered. */
  #addMessage(batch: RecordOf<'message'>): void {
    if (!batch.contains) return this.#addEvent(batch);
    const { contains, ...message } = batch;
    this.#addEvent(message);
    for (const { event, facts } of contains) {
      const inner = { ...message, event, facts, eventName: undefined, kind: undefined };
      if (this.expects(inner)) this.#addEvent(inner);
    }
  }

  #addEvent(message: RecordOf<'message'>): void {
    const isExpected = this.expects(message);
    this.hadStream ||= isExpected || this.couldCarryEventsOn(message);
    // A flood of text deltas must not crowd out the events that the scenario is about.
    if (!isExpected && this.events.length >= limits.attemptEntries) {
      this.omitted++;
      return;
    }
    if (!this.#hasRoom(this.events, 2 * limits.attemptEntries)) return;
    const { event, eventName, kind, facts, factProblems, direction, session } = message;
    const { seq: line, injected, rule, action } = message;
    this.#factCharacters += roughSize(facts);
    this.events.push({
      upstream: message.upstream,
      event,
      eventName,
      kind,
      facts,
      factProblems,
      line,
      direction,
      session,
      injected,
      delivered: message.delivered !== false,
      rule,
      action,
    });
  }

  #addNote({ name, data, seq: line, t }: RecordOf<'note'>): void {
    this.lastActivity = t;
    if (!this.#hasRoom(this.notes)) return;
    const isExpected = expectedNotes(this.expected ?? {}).some((note) => note.name === name);
    if (isExpected) this.#factCharacters += roughSize({ data });
    this.notes.push({ name, line, data: isExpected ? data : undefined });
  }
}
