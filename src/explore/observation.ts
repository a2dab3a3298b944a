import { Tally } from '../verdicts/tally.js';
import { digText } from '../model/json.js';
import { NO_VOCABULARY } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import type { Summary } from '../model/summary.js';
import { isJsonType } from '../wire/headers.js';
import type { Outcome } from '../runner/driver.js';
import { OUTCOME } from '../runner/attempt.js';
import { eventOf, stepOf, type Target, type Usage } from './targets.js';

/** Further targets in one attempt are ignored. No budget would be enough to try them. */
const MAX_TARGETS = 500;

export interface ObservedAttempt {
  summary: Summary;
  observation: Observation;
}

/** What the client did in one attempt, according to the capture's records. */
export class Observation {
  /** Keyed by the target's name, in order of first use. */
  readonly usages = new Map<string, Usage>();
  requests = 0;
  /** Read from the `outcome` note, so its text is already redacted. */
  outcome: Outcome = { status: 'stuck', text: '' };
  /** Why a rule that matched could not fire. */
  skipReason: string | undefined;
  /** The first line at which the real upstream refused a connection. */
  upstreamRefusedAt: number | undefined;
  /** When the attempt began, when its first fault fired, and when its outcome was noted. */
  readonly times: { start?: number; fault?: number; outcome?: number } = {};
  /** The requests that have no response yet, by exchange number. */
  #open = new Map<number, Usage>();

  /** The client is stuck, but most of its wait came before any fault, so the cause lies elsewhere. */
  get wasBlockedBeforeFault(): boolean {
    const { start = 0, fault = Infinity, outcome = 0 } = this.times;
    return this.outcome.status === 'stuck' && fault - start > outcome - fault;
  }

  countUse(target: Target): Usage | undefined {
    let usage = this.usages.get(target.name);
    if (!usage) {
      if (this.usages.size >= MAX_TARGETS) return undefined;
      usage = { target, count: 0, tally: target.type === 'step' ? new Tally({}) : undefined };
      this.usages.set(target.name, usage);
    }
    usage.count++;
    return usage;
  }

  addRequest(request: RecordOf<'request'>, target: Target): void {
    this.requests++;
    const usage = this.countUse(target);
    usage?.tally?.add(request);
    if (usage) this.#open.set(request.exchange, usage);
  }

  addResponse(response: RecordOf<'response'>): void {
    const usage = this.#open.get(response.exchange);
    this.#open.delete(response.exchange);
    usage?.tally?.add(response);
    if (usage && !response.injected && isJsonType(response.contentType)) usage.hasJsonReply = true;
    if (response.error?.code === 'ECONNREFUSED') this.upstreamRefusedAt ??= response.seq;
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
    observation.times.start ??= record.t;
    if (record.type === 'fault') observation.times.fault ??= record.t;
    if (record.type === 'request') observation.addRequest(record, stepOf(record, this.#vocabulary));
    if (record.type === 'response') observation.addResponse(record);
    if (record.type === 'message' && !record.injected) observation.countUse(eventOf(record));
    if (record.type === 'fault.skipped') observation.skipReason = record.reason;
    if (record.type === 'attempt.end') this.#watched.delete(record.attempt);
    if (record.type === 'note' && record.name === OUTCOME) {
      observation.times.outcome = record.t;
      const status = digText(record.data, 'status') as Outcome['status'];
      observation.outcome = { status, text: digText(record.data, 'text') ?? '' };
    }
  };
}
