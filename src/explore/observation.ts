import { mustBeNamed, NO_VOCABULARY } from '../model/labels.js';
import type { CaptureRecord, ExchangeOutcome, RecordOf } from '../model/records.js';
import type { Summary } from '../model/summary.js';
import type { RunVocabulary } from '../model/upstreams.js';
import { BYSTANDER_OUTCOME, OUTCOME, SERVER_OUTCOME } from '../runner/attempt.js';
import type { Outcome, ServerOutcomeNote } from '../runner/driver.js';
import { Tally } from '../verdicts/tally.js';
import { isJsonType } from '../wire/headers.js';
import { isSuccess } from '../wire/http.js';
import {
  eventOf,
  isKnownEnd,
  isNamedLikeEnd,
  isUpkeepMessage,
  stepOf,
  type Reply,
  type StepTarget,
  type Target,
  type Usage,
} from './targets.js';

/** Further targets in one attempt are ignored. No budget would be enough to try them. */
const MAX_TARGETS = 500;
const MAX_LOGGED_REQUESTS = 1000;

export interface ObservedAttempt {
  summary: Summary;
  observation: Observation;
}

/** One request that the client sent, and how it ended. */
export interface LoggedRequest {
  line: number;
  step: string;
  method: string;
  url: string;
  t: number;
  status?: number;
  outcome?: ExchangeOutcome;
  injected: boolean;
}

/** A request whose reply has not ended. */
interface OpenRequest {
  logged: LoggedRequest;
  usage: Usage<StepTarget>;
  /** Set if this is the reply that its step's `usage.reply` describes. */
  reply?: Reply;
  hasKnownEnd?: boolean;
}

/** What the client did in one attempt, according to the capture's records. */
export class Observation {
  /** Keyed by the target's name, in order of first use. */
  readonly usages = new Map<string, Usage>();
  readonly requestLog: LoggedRequest[] = [];
  /** When each rule fired, by its ID. */
  readonly firings = new Map<string, number[]>();
  requests = 0;
  /** Read from the `outcome` note, so its text is already redacted. */
  outcome: Outcome = { status: 'stuck', text: '' };
  /** A request still had no whole reply when the outcome was noted. */
  hadOpenRequest = false;
  /** What the server says became of the work, if the driver can ask it. */
  serverOutcome: ServerOutcomeNote | undefined;
  /** How the attempt's bystander ended, if it had one. */
  bystander: Outcome | undefined;
  /** While this attempt waited under its fault, another one started and came to an end. */
  wasOvertaken = false;
  /** When the attempt last had a line, on the clock of `performance.now()`. */
  lastActiveAt = performance.now();
  /** The line at which the first fault fired. */
  faultLine: number | undefined;
  /** Why a rule that matched could not fire. */
  skipReason: string | undefined;
  /** The first line at which the real upstream refused a connection. */
  upstreamRefusedAt: number | undefined;
  /** When the attempt began, when its first fault fired, and when its outcome was noted. */
  readonly times: { start?: number; fault?: number; outcome?: number } = {};
  /** Keyed by exchange number. */
  #open = new Map<number, OpenRequest>();

  /** The client is stuck, but most of its wait came before any fault, so the cause lies elsewhere. */
  get wasBlockedBeforeFault(): boolean {
    const { start = 0, fault = Infinity, outcome = 0 } = this.times;
    return this.outcome.status === 'stuck' && fault - start > outcome - fault;
  }

  addRequest(request: RecordOf<'request'>, target: StepTarget): void {
    this.requests++;
    const { seq: line, method, url, t } = request;
    const logged = { line, step: target.name, method, url, t, injected: false };
    if (this.requestLog.length < MAX_LOGGED_REQUESTS) this.requestLog.push(logged);
    const usage = this.#countUse(target);
    if (!usage) return;
    (usage.tally ??= new Tally({})).add(request);
    usage.hasOverlap ||= [...this.#open.values()].some(
      (other) => other.usage === usage && other.logged.url === url,
    );
    this.#open.set(request.exchange, { logged, usage });
  }

  addReplyHead(head: RecordOf<'response' | 'response.start'>): void {
    const request = this.#open.get(head.exchange);
    if (!request) return;
    request.logged.status = head.status;
    const isGood = head.transport !== undefined || isSuccess(head.status);
    if (!isGood || request.usage.reply || request.logged.injected) return;
    request.usage.reply = request.reply = {
      isJson: isJsonType(head.contentType),
      isSse: /^text\/event-stream/i.test(head.contentType ?? ''),
      bytes: 0,
      events: 0,
      hasFinalMarker: false,
      hasEnded: false,
    };
  }

  addMessage(message: RecordOf<'message'>, vocabulary: RunVocabulary): void {
    if (message.injected || isUpkeepMessage(message, vocabulary)) return;
    const request = this.#open.get(message.exchange);
    const target = eventOf(message, vocabulary, request?.usage.target);
    const isFirstOfItsName = this.#countUse(target)?.count === 1;
    if (!request?.reply || message.direction !== 'to-client') return;
    const { reply } = request;
    reply.events++;
    reply.lastEvent = target.name;
    request.hasKnownEnd ||= isKnownEnd(message, vocabulary);
    // An event such as `step.done` marks the end only if it comes once and nothing follows it.
    reply.hasFinalMarker = request.hasKnownEnd || (isFirstOfItsName && isNamedLikeEnd(message));
  }

  addResponse(response: RecordOf<'response'>): void {
    if (response.error?.code === 'ECONNREFUSED') this.upstreamRefusedAt ??= response.seq;
    const request = this.#open.get(response.exchange);
    if (!request) return;
    request.logged.outcome = response.outcome;
    request.logged.injected ||= response.injected;
    request.usage.tally?.add(response);
    this.addReplyHead(response);
    this.#open.delete(response.exchange);
    if (!request.reply) return;
    request.reply.bytes = response.bytes ?? 0;
    request.reply.hasEnded = response.outcome === 'complete';
  }

  addFault({ rule, exchange, seq, t }: RecordOf<'fault'>): void {
    this.times.fault ??= t;
    this.faultLine ??= seq;
    this.firings.set(rule, [...(this.firings.get(rule) ?? []), t]);
    const request = this.#open.get(exchange);
    if (request) request.logged.injected = true;
  }

  addNote(note: RecordOf<'note'>): void {
    // The runner validated these before it wrote their notes.
    if (note.name === SERVER_OUTCOME) this.serverOutcome = note.data as ServerOutcomeNote;
    if (note.name === BYSTANDER_OUTCOME) this.bystander = note.data as Outcome;
    if (note.name !== OUTCOME) return;
    this.times.outcome = note.t;
    this.hadOpenRequest = this.#open.size > 0;
    this.outcome = { text: '', ...(note.data as Pick<Outcome, 'status'>) };
  }

  #countUse<T extends Target>(target: T): Usage<T> | undefined {
    let usage = this.usages.get(target.name);
    if (!usage) {
      if (this.usages.size >= MAX_TARGETS) return undefined;
      usage = { target, count: 0 };
      this.usages.set(target.name, usage);
    }
    usage.count++;
    return usage as Usage<T>;
  }
}

/** Builds an observation of each watched attempt, from the records as the proxy writes them. */
export class Observer {
  #vocabulary = NO_VOCABULARY;
  #watched = new Map<string | undefined, Observation>();

  watch(attempt: string): Observation {
    const observation = new Observation();
    this.#watched.set(attempt, observation);
    return observation;
  }

  readonly onRecord = (record: CaptureRecord): void => {
    if (record.type === 'run.start') this.#vocabulary = record.vocabulary ?? NO_VOCABULARY;
    const observation = this.#watched.get(record.attempt);
    if (!observation) return;
    if ('exchange' in record && mustBeNamed(this.#vocabulary, record.upstream)) return;
    observation.times.start ??= record.t;
    observation.lastActiveAt = performance.now();
    if (record.type === 'request') observation.addRequest(record, stepOf(record, this.#vocabulary));
    if (record.type === 'response.start') observation.addReplyHead(record);
    if (record.type === 'message') observation.addMessage(record, this.#vocabulary);
    if (record.type === 'response') observation.addResponse(record);
    if (record.type === 'fault') observation.addFault(record);
    if (record.type === 'fault.skipped') observation.skipReason = record.reason;
    if (record.type === 'note') observation.addNote(record);
    if (record.type === 'attempt.end') this.#end(record.attempt, observation);
  };

  #end(attempt: string | undefined, { outcome, times: { start = 0 } }: Observation): void {
    this.#watched.delete(attempt);
    if (outcome.status === 'stuck') return;
    for (const other of this.#watched.values()) {
      const { fault = Infinity, outcome: endedAt } = other.times;
      if (fault < start && endedAt === undefined) other.wasOvertaken = true;
    }
  }
}
