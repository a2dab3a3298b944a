/**
 * Inspects large bodies on a worker thread, for `inspectBody`. Nothing else uses this folder.
 *
 * The worker gets a body and a copy of the known secrets. It returns the secrets that it found, the
 * line's large fields as finished bytes, and any parsed value that was asked for.
 *
 * The main thread goes on learning secrets meanwhile, and the body may contain one of those. So the
 * finished bytes are searched for the new secrets, and the body is redacted again if one is there. The
 * last search runs on the main thread, in the same synchronous step that appends the line.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { LargeField } from '../../../capture/large-fields.js';
import type { Edited } from '../../../faults/json-edits.js';
import { roundMs } from '../../../model/duration.js';
import type { StoredBody } from '../../../model/records.js';
import type { Facts } from '../../../model/summary.js';
import type { KnownSecret, Secrets } from '../../../redaction/secrets.js';
import type { Content } from '../../../wire/content.js';
import { copyOf } from './handover.js';
import { jobs, knownSince, type BodyJob, type Privacy } from './jobs.js';
import { isHeavy, unpack } from './packed.js';
import { Thread } from './thread.js';

/** How many times the worker redacts one body before the main thread does it instead. */
const MAX_REDACTIONS = 3;
const YIELD_MS = 10;

/** A body as the worker read it. Its content has neither bytes nor text. */
export interface ReadBody {
  content: Content;
  /** The line's body fields, except for the body itself, which is in `largeFields`. */
  stored: StoredBody;
  idempotencyKey: string | undefined;
  edited: Edited | undefined;
}

/** The worker's jobs for one line. It collects the line's large fields in `largeFields`. */
export class LineTask {
  largeFields: LargeField[] = [];

  constructor(
    private readonly ask: Thread['ask'],
    private readonly secrets: Secrets,
  ) {}

  async readBody(chunks: Buffer[], job: Omit<BodyJob, 'bytes'>): Promise<ReadBody> {
    const bytes = await copyOf(chunks);
    const result = await this.ask('body', { ...job, bytes }, this.#privacy());
    const { uninspected, corrupt, stored, idempotencyKey, edited } = result;
    this.#take(result);
    const json = result.json && (await unpack(result.json));
    const view = result.view === 'json' ? json : result.view && (await unpack(result.view));
    return { content: { json, view, uninspected, corrupt }, stored, idempotencyKey, edited };
  }

  /**
   * Redacts facts on the worker if they are large. A prompt's text, for one, can be as large as its
   * body.
   */
  async redactFacts(facts: Facts | undefined): Promise<void> {
    if (!facts || !isHeavy(facts)) return;
    // Receiving a long text and sending it back are both slow. Let other requests run between the two.
    await sleep(YIELD_MS);
    const result = await this.ask('facts', facts, this.#privacy());
    this.#take(result);
    result.largeField.value = result.value ? await unpack(result.value) : facts;
  }

  /** Whether the large fields could contain one of these secrets. */
  async mayHold(known: KnownSecret[]): Promise<boolean> {
    if (known.length === 0 || this.largeFields.length === 0) return false;
    const bare = this.largeFields.map((each) => ({ ...each, value: undefined }));
    const { largeFields, found } = await this.ask('search', bare, known);
    this.largeFields = largeFields.map((each, at) => ({
      ...each,
      value: this.largeFields[at]?.value,
    }));
    return found;
  }

  #take({
    learned,
    largeField,
  }: {
    learned: KnownSecret[];
    largeField: LargeField | undefined;
  }): void {
    for (const [secret, kind] of learned) this.secrets.remember(secret, kind);
    if (largeField) this.largeFields.push(largeField);
  }

  #privacy(): Privacy {
    const { scopeOf: _, ...policy } = this.secrets.policy;
    return { policy, known: this.secrets.known() };
  }
}

/** `read` is undefined if the worker did not finish. The caller must then read the body itself. */
export type OnRead<T> = (
  read: (T & { largeFields: LargeField[] }) | undefined,
  readMs: number,
) => void;

/** Runs tasks on the worker one at a time, in the order that they came. */
export class WorkerQueue {
  #thread = new Thread();
  #queue = Promise.resolve();
  #unfinished = new Set<() => void>();
  #isClosed = false;

  constructor(private readonly secrets: Secrets) {}

  /**
   * Calls `done` exactly once. At that moment the large fields hold no known secret, so their line
   * must be appended before `done` returns. `work` may be run more than once.
   */
  run<T>(work: (task: LineTask) => Promise<T>, done: OnRead<T>): void {
    if (this.#isClosed) return done(undefined, 0);
    const started = performance.now();
    const finish = (read?: T & { largeFields: LargeField[] }): void => {
      if (this.#unfinished.delete(finish)) done(read, roundMs(performance.now() - started));
    };
    this.#unfinished.add(finish);
    this.#queue = this.#queue.then(async () => {
      await this.#redactUntilCurrent(work, finish);
      finish();
      this.#thread.stopWhenIdle();
    });
  }

  /** Stops the worker, and tells each unfinished task's caller to do without it. */
  close(): void {
    this.#isClosed = true;
    this.#thread.stop();
    for (const finish of this.#unfinished) finish();
  }

  async #redactUntilCurrent<T>(
    work: (task: LineTask) => Promise<T>,
    finish: (read: T & { largeFields: LargeField[] }) => void,
  ): Promise<void> {
    const { secrets } = this;
    for (let round = 0; round < MAX_REDACTIONS && !this.#isClosed; round++) {
      const task = new LineTask(this.#ask, secrets);
      let known = secrets.known();
      let result: T;
      try {
        result = await work(task);
        const newSecrets = knownSince(known, secrets);
        known = secrets.known();
        if (await task.mayHold(newSecrets)) continue;
      } catch {
        // If the worker died, for example for lack of memory, the caller reads the body itself.
        return;
      }
      // This search is synchronous, or we could never catch up with a client that sends a new token each
      // time.
      if (jobs.search(task.largeFields, knownSince(known, secrets)).found) continue;
      return finish({ ...result, largeFields: task.largeFields });
    }
  }

  #ask: Thread['ask'] = (name, ...input) =>
    this.#isClosed ? Promise.reject(new Error('the run ended')) : this.#thread.ask(name, ...input);
}
