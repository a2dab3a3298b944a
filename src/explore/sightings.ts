import { Tally } from '../verdicts/tally.js';
import { digText } from '../model/json.js';
import { NO_VOCABULARY } from '../model/labels.js';
import type { CaptureRecord, RecordOf } from '../model/records.js';
import { isJsonType } from '../wire/headers.js';
import type { Outcome } from '../runner/driver.js';
import { OUTCOME } from '../runner/trial.js';
import { eventOf, stepOf, type Target } from './targets.js';

/** More steps and kinds than this in one attempt could never be tried. */
const MOST_TARGETS = 500;

export interface Seen {
  target: Target;
  count: number;
  /** Of a step. */
  tally?: Tally;
  mayBeList?: boolean;
  /** Every run with no fault had it as many times. */
  isSteady?: boolean;
}

/** What the client did in one attempt, as the capture has it. */
export class Sighting {
  /** By name, in the order first seen. */
  readonly seen = new Map<string, Seen>();
  requests = 0;
  /** The user's text as it was noted, and so redacted. */
  outcome: Outcome = { status: 'stuck', text: '' };
  /** Why a rule that matched could not fire. */
  skipped: string | undefined;
  /** The upstream failed by itself, so the client's doings are not the fault's. */
  nativeError: number | undefined;
  /** When the attempt began, when its first fault fired, and when its outcome was noted. */
  readonly times: { start?: number; fault?: number; outcome?: number } = {};
  #open = new Map<number, Seen>();

  /** It had spent most of its patience before it met any fault, so something else held it up. */
  get wasHeldUp(): boolean {
    const { start = 0, fault = Infinity, outcome = 0 } = this.times;
    return this.outcome.status === 'stuck' && fault - start > outcome - fault;
  }

  see(target: Target): Seen | undefined {
    const tally = target.sort === 'step' && !this.seen.has(target.name) ? new Tally({}) : undefined;
    const seen = this.seen.get(target.name) ?? { target, count: 0, tally };
    if (!this.seen.has(target.name) && this.seen.size >= MOST_TARGETS) return undefined;
    this.seen.set(target.name, seen);
    seen.count++;
    return seen;
  }

  begin(request: RecordOf<'request'>, target: Target): void {
    this.requests++;
    const seen = this.see(target);
    seen?.tally?.add(request);
    if (seen) this.#open.set(request.exchange, seen);
  }

  end(response: RecordOf<'response'>): void {
    const seen = this.#open.get(response.exchange);
    this.#open.delete(response.exchange);
    seen?.tally?.add(response);
    if (seen && !response.injected && isJsonType(response.contentType)) seen.mayBeList = true;
    if (response.error?.code === 'ECONNREFUSED') this.nativeError ??= response.seq;
  }
}

/** Follows the records of the attempts that it is told to. */
export class Sightings {
  #vocabulary = NO_VOCABULARY;
  #watched = new Map<string | undefined, Sighting>();

  watch(attempt: string): Sighting {
    const sighting = new Sighting();
    this.#watched.set(attempt, sighting);
    return sighting;
  }

  readonly onRecord = (record: CaptureRecord): void => {
    if (record.type === 'run.start') this.#vocabulary = record.vocabulary ?? NO_VOCABULARY;
    const sighting = this.#watched.get(record.attempt);
    if (!sighting) return;
    sighting.times.start ??= record.t;
    if (record.type === 'fault') sighting.times.fault ??= record.t;
    if (record.type === 'request') sighting.begin(record, stepOf(record, this.#vocabulary));
    if (record.type === 'response') sighting.end(record);
    if (record.type === 'message' && !record.injected) sighting.see(eventOf(record));
    if (record.type === 'fault.skipped') sighting.skipped = record.reason;
    if (record.type === 'attempt.end') this.#watched.delete(record.attempt);
    if (record.type === 'note' && record.name === OUTCOME) {
      sighting.times.outcome = record.t;
      const status = digText(record.data, 'status') as Outcome['status'];
      sighting.outcome = { status, text: digText(record.data, 'text') ?? '' };
    }
  };
}
