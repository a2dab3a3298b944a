import { limits } from '../model/limits.js';
import { REPLAYED, type CaptureRecord, type RecordOf, type Releaser } from '../model/records.js';
import {
  DEFAULT_MIN_WAIT_MS,
  expectationOf,
  oneOrMany,
  type StepResult,
} from '../model/scenario.js';
import type { NearestMiss, Step, SummaryEvent } from '../model/summary.js';
import { isSuccess } from '../wire/http.js';

/** Prompts can be long, and an attempt can stay open for days. */
const MOST_FACT_CHARACTERS = 32_000_000;

/** An abort and the client's next request travel on two sockets, and can arrive in either order. */
export const ABORT_GRACE_MS = 250;

export interface Moment {
  seq: number;
  t: number;
}

/** What the capture showed, before a step, about its directory and session. */
export interface Background {
  /** The line of the directory's first list read. */
  firstRead?: number;
  turn?: { line: number; running: boolean };
}

export interface LoggedStep extends Step, Background {
  directory?: string;
  session?: string;
  startedAt: number;
  endedAt?: number;
  gaveUp: boolean;
  faultLine?: number;
  release?: { line: number; by: Releaser };
}

export function isStep({ label }: { label?: string }): boolean {
  return label !== undefined && label !== 'events';
}

function resultOf(response: RecordOf<'response'>, minWaitMs: number): StepResult {
  const { outcome, status, facts, durationMs, cutBy } = response;
  if (outcome === 'shutdown' || cutBy === 'end') return 'pending';
  if (outcome === 'client-abort') return durationMs >= minWaitMs ? 'timeout' : 'aborted';
  return outcome === 'complete' && isSuccess(status) && !facts?.unreadable ? 'ok' : 'error';
}

/** What one attempt's records amount to. It keeps no body, and is bounded. */
export class AttemptLog {
  readonly steps: LoggedStep[] = [];
  readonly events: SummaryEvent[] = [];
  readonly notes: { name: string; line: number }[] = [];
  readonly armed = new Set<string>();
  /** Each rule that changed something here, and the first line that shows it. */
  readonly fired = new Map<string, number>();
  readonly nearestMisses = new Map<string, NearestMiss>();
  /** The first release of a gate that nobody but `end` opened. */
  releasedByEnd: number | undefined;
  omitted = 0;
  /** Something that a verdict would compare is among the omitted. */
  incomplete = false;
  /** `t` of the last step or note. */
  lastActivity: number;
  lastLine: number;

  #pending = new Map<number, LoggedStep>();
  #expectedEvents: Set<string | undefined>;
  #factCharacters = 0;

  constructor(
    readonly start: RecordOf<'attempt.start'>,
    public replay: boolean,
  ) {
    this.lastActivity = start.t;
    this.lastLine = start.seq;
    for (const { id } of start.rules ?? []) this.armed.add(id);
    const expected = start.scenario && expectationOf(start.scenario, this.side);
    this.#expectedEvents = new Set(expected?.events?.flatMap(({ event }) => oneOrMany(event)));
  }

  get side(): string {
    return this.start.side ?? Object.keys(this.start.scenario?.expect ?? {})[0] ?? '';
  }

  get hasPendingSteps(): boolean {
    return this.#pending.size > 0;
  }

  /** The last `t` at which a held step's abort would still count as before the step that followed it. */
  get abortDeadline(): number {
    const [held] = [...this.#pending.values()].filter(({ injected }) => injected).slice(-1);
    const next = held && this.steps[this.steps.lastIndexOf(held) + 1];
    return next ? next.startedAt + ABORT_GRACE_MS : 0;
  }

  add(record: CaptureRecord, background?: Background): void {
    // Live, the summary is made just before the line that holds it.
    if (record.type === 'attempt.end') return;
    this.lastLine = record.seq;
    if ('injected' in record) {
      if (record.injected) this.#sawFault(record.rule ?? '', record.seq);
      this.replay ||= record.origin === REPLAYED;
    }
    switch (record.type) {
      case 'request':
        return isStep(record) ? this.#addStep(record, background) : undefined;
      case 'response':
        return isStep(record) ? this.#endStep(record) : undefined;
      case 'message':
        return this.#addEvent(record);
      case 'fault': {
        this.#sawFault(record.rule, record.seq);
        const step = this.#pending.get(record.exchange);
        if (step) Object.assign(step, { injected: true, rule: record.rule, faultLine: record.seq });
        return;
      }
      case 'release': {
        const step = this.#pending.get(record.exchange);
        if (step) step.release = { line: record.seq, by: record.by };
        if (record.by === 'end') this.releasedByEnd ??= record.seq;
        return;
      }
      case 'note':
        this.lastActivity = record.t;
        if (this.#hasRoom(this.notes)) this.notes.push({ name: record.name, line: record.seq });
        return;
      case 'rule.armed':
        this.armed.add(record.rule);
        return;
      case 'rule.disarmed':
        if (record.nearestMiss) this.nearestMisses.set(record.rule, record.nearestMiss);
        return;
      default:
    }
  }

  #sawFault(rule: string, line: number): void {
    if (!this.fired.has(rule)) this.fired.set(rule, line);
  }

  #hasRoom(entries: unknown[], limit: number = limits.attemptEntries): boolean {
    if (entries.length < limit && this.#factCharacters < MOST_FACT_CHARACTERS) return true;
    this.omitted++;
    this.incomplete = true;
    return false;
  }

  #addStep(request: RecordOf<'request'>, background: Background | undefined): void {
    this.lastActivity = request.t;
    if (!this.#hasRoom(this.steps)) return;
    const step: LoggedStep = {
      label: request.label ?? '',
      exchange: request.exchange,
      result: 'pending',
      injected: false,
      requestLine: request.seq,
      facts: request.facts ?? {},
      directory: request.directory,
      session: request.session,
      startedAt: request.t,
      gaveUp: false,
      firstRead: background?.firstRead,
      turn: background?.turn,
    };
    this.#factCharacters += step.facts.text?.length ?? 0;
    this.steps.push(step);
    this.#pending.set(request.exchange, step);
  }

  #endStep(response: RecordOf<'response'>): void {
    this.lastActivity = response.t;
    const step = this.#pending.get(response.exchange);
    if (!step) return;
    this.#pending.delete(response.exchange);
    this.#factCharacters += (response.facts?.skills?.length ?? 0) * 16;
    step.result = resultOf(response, this.start.scenario?.minWait ?? DEFAULT_MIN_WAIT_MS);
    step.injected = response.injected;
    step.rule = response.rule;
    step.status = response.status;
    step.responseLine = response.seq;
    step.durationMs = response.durationMs;
    step.facts = Object.assign({}, step.facts, response.facts);
    step.endedAt = response.t;
    step.gaveUp = response.outcome === 'client-abort';
  }

  #addEvent(message: RecordOf<'message'>): void {
    const { event, seq: line, direction, session, injected, rule, action } = message;
    // A flood of text deltas must not crowd out the events that the scenario is about.
    if (!this.#expectedEvents.has(event) && this.events.length >= limits.attemptEntries) {
      this.omitted++;
    } else if (this.#hasRoom(this.events, 2 * limits.attemptEntries)) {
      const delivered = message.delivered !== false;
      this.events.push({ event, line, direction, session, injected, delivered, rule, action });
    }
  }
}
