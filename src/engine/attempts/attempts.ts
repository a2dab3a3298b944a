/**
 * An attempt is one try at one scenario. A driver opens it, makes the client act, and ends it to get a
 * summary with a verdict. Its rules are armed only while it is open, and apply only to its own traffic.
 *
 * An attempt takes the traffic of one directory, of one session, or of everything. So attempts for /a
 * and /b can be open together, while one that takes everything must be alone.
 *
 * In this folder, placement.ts decides which attempt a request belongs to, arming.ts picks the rule that
 * fires on it, and holds.ts lists what the rules are holding. Verdicts come from the `Ledger`, which is
 * fed the journal's records, just as it is when a capture is read later.
 */
import { basename } from 'node:path';
import type { Journal } from '../../capture/journal.js';
import { nextRecord } from '../../capture/tail.js';
import type { AttemptLog } from '../../verdicts/attempt-log.js';
import { Ledger } from '../../verdicts/ledger.js';
import { summarise } from '../../verdicts/summary.js';
import { FaultlineError, type ErrorCode } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import type { RecordOf } from '../../model/records.js';
import { unknownWord } from '../../model/suggest.js';
import type { Summary } from '../../model/summary.js';
import type { Secrets } from '../../redaction/secrets.js';
import type { LiveGaps } from '../live-gaps.js';
import type { Arming } from './arming.js';
import { FinishedAttempts } from './finished.js';
import type { Pauses } from './pauses.js';
import type { AttemptPlan } from './plan.js';
import type { AgentTurns } from './turns.js';

/** How long an ending attempt waits for steps that are still in progress. */
const STEP_GRACE_MS = 1000;
/** How much longer than its `quiet` an attempt waits for a client that never falls silent. */
const MAX_EXTRA_QUIET_MS = 30_000;

/** What the attempts need of their run. */
export interface AttemptsContext {
  journal: Journal;
  arming: Arming;
  turns: AgentTurns | undefined;
  secrets: Secrets;
  pauses: Pauses;
  gaps: Pick<LiveGaps, 'collect'>;
}

export interface Attempt extends AttemptPlan {
  id: string;
  log: AttemptLog;
  ending?: Promise<Summary>;
  summary?: Summary;
}

/** Opens and ends the attempts of one run. */
export class Attempts {
  readonly open = new Map<string, Attempt>();
  readonly finished: FinishedAttempts;
  #byDirectory = new Map<string | undefined, Attempt>();
  #ledger = new Ledger();
  #numbered = 0;
  private readonly journal: Journal;
  private readonly arming: Arming;

  constructor(
    private readonly run: AttemptsContext,
    start: RecordOf<'run.start'>,
  ) {
    const { journal } = run;
    this.journal = journal;
    this.arming = run.arming;
    this.finished = new FinishedAttempts(journal);
    this.#ledger.add(start);
    journal.listeners.add((record) => this.#ledger.add(record));
  }

  /** The attempt that takes this directory's traffic. */
  taking(directory: string | undefined): Attempt | undefined {
    return this.#byDirectory.get(directory) ?? this.#byDirectory.get(undefined);
  }

  /** The open attempts that name a session and no directory. */
  get ofSessions(): Attempt[] {
    if (this.open.size === this.#byDirectory.size) return [];
    return [...this.open.values()].filter((attempt) => this.#isSessionOnly(attempt));
  }

  /** The one open attempt that names this session. */
  naming(session: string | undefined): Attempt | undefined {
    if (session === undefined) return undefined;
    const naming = [...this.open.values()].filter((attempt) => attempt.session === session);
    return naming.length === 1 ? naming[0] : undefined;
  }

  async start(plan: AttemptPlan, wanted: string | undefined): Promise<Attempt> {
    const id = wanted ?? this.#nextId();
    if (this.open.has(id) || (this.finished.mayHave(id) && (await this.#wasUsed(id)))) {
      throw new FaultlineError('conflict', `the attempt ID "${id}" was used before in this run`);
    }
    const { directory, session, side, scenario } = plan;
    this.#refuseOverlap(plan);
    this.run.turns?.close(directory);
    const rules = [...plan.rules.values()];
    this.journal.append({
      type: 'attempt.start',
      attempt: id,
      directory,
      session,
      side,
      rules,
      scenario,
    });
    const log = this.#ledger.open.get(id);
    if (!log) throw new FaultlineError('conflict', 'the run has ended');
    const attempt = { ...plan, id, log };
    this.open.set(id, attempt);
    if (!this.#isSessionOnly(plan)) this.#byDirectory.set(directory, attempt);
    for (const rule of rules) this.arming.arm(rule, id);
    return attempt;
  }

  /** An open attempt's summary so far, or an ended attempt's final summary. */
  async summary(id: string, ifUnknown: ErrorCode): Promise<Summary> {
    const attempt = this.open.get(id);
    const summary = attempt ? this.summaryOf(attempt) : await this.finished.find(id);
    if (summary) return summary;
    throw new FaultlineError(ifUnknown, unknownWord('attempt', id, this.open.keys()));
  }

  summaryOf({ id, log }: Attempt): Summary {
    const summary = summarise(log, basename(this.journal.file));
    const nearestMisses = summary.rules.unused.flatMap(
      (rule) =>
        this.arming.find(rule, id)?.nearestMiss(this.run.secrets) ??
        log.rules.nearestMisses.get(rule) ??
        [],
    );
    return { ...summary, nearestMisses };
  }

  /** Ending twice is harmless: it gives the same summary. */
  end(id: string): Promise<Summary> {
    const attempt = this.open.get(id);
    if (!attempt) return this.summary(id, 'not-found');
    attempt.ending ??= this.#waitAndEnd(attempt);
    return attempt.ending;
  }

  /** Ends every open attempt now, with no waiting. */
  abandonAll(): void {
    for (const attempt of this.open.values()) {
      this.arming.disarm(this.arming.of(attempt.id), 'end');
      this.#recordEnd(attempt);
    }
  }

  #nextId(): string {
    let id: string;
    do id = `a${++this.#numbered}`;
    while (this.open.has(id) || this.finished.mayHave(id));
    return id;
  }

  async #wasUsed(id: string): Promise<boolean> {
    return (await this.finished.find(id)) !== undefined || this.open.has(id);
  }

  /**
   * A profile that tracks turns does so by directory, so there a session alone cannot identify an
   * attempt's requests.
   */
  #isSessionOnly({ directory, session }: AttemptPlan): boolean {
    return directory === undefined && session !== undefined && !this.run.turns;
  }

  #refuseOverlap(plan: AttemptPlan): void {
    const { directory, session } = plan;
    let other = directory === undefined ? [...this.open.values()][0] : this.taking(directory);
    if (this.#isSessionOnly(plan)) other = this.taking(undefined) ?? this.naming(session);
    if (other) {
      const takes = other.directory ?? (this.#isSessionOnly(other) ? other.session : 'all traffic');
      throw new FaultlineError('conflict', `attempt ${other.id} is open and takes ${takes}`);
    }
    if (this.open.size >= limits.openAttempts) {
      throw new FaultlineError(
        'conflict',
        `the limit of ${limits.openAttempts} open attempts is reached`,
      );
    }
  }

  async #waitAndEnd(attempt: Attempt): Promise<Summary> {
    const { id, log, scenario } = attempt;
    // Wait for the client to time out on a held request. Ending the hold first would put the blame on
    // the client.
    const { abortDeadline } = log;
    await this.#waitUntil(attempt, () => Math.min(abortDeadline, log.abortDeadline));
    this.arming.disarm(this.arming.of(id), 'end');
    const graceEnds = this.journal.now() + STEP_GRACE_MS;
    await this.#waitUntil(attempt, () => (log.hasPendingSteps ? graceEnds : 0));
    const quiet = scenario?.quiet;
    if (quiet) {
      const latest = this.journal.now() + quiet + MAX_EXTRA_QUIET_MS;
      await this.#waitUntil(attempt, () => Math.min(log.lastActivity + quiet, latest));
    }
    // If the proxy was stalled, first process what arrived meanwhile: it may belong to this attempt.
    const catchUpEnds = this.journal.now() + STEP_GRACE_MS;
    await this.#waitUntil(attempt, () => Math.min(this.run.pauses.caughtUpAt, catchUpEnds));
    return attempt.summary ?? this.#recordEnd(attempt);
  }

  /**
   * Waits until a time on the journal's clock. `deadline` is called again after each of the attempt's
   * records.
   */
  async #waitUntil({ id }: Attempt, deadline: () => number): Promise<void> {
    while (!this.journal.closed && this.journal.now() <= deadline()) {
      const timeout = AbortSignal.timeout(Math.max(0, Math.ceil(deadline() - this.journal.now())));
      await nextRecord(this.journal, (record) => record.attempt === id, timeout);
    }
  }

  #recordEnd(attempt: Attempt): Summary {
    const { id, log, directory } = attempt;
    const raised = this.run.gaps.collect(id);
    const doubts = raised.length > 0 ? raised : undefined;
    const end = { seq: this.journal.seq + 1, t: this.journal.now(), doubts };
    const summary = summarise(log, basename(this.journal.file), end);
    this.journal.append({ type: 'attempt.end', attempt: id, summary, doubts });
    this.open.delete(id);
    if (!this.#isSessionOnly(attempt)) this.#byDirectory.delete(directory);
    this.run.turns?.close(directory);
    this.finished.add(summary, log.start.seq);
    return (attempt.summary = summary);
  }
}
