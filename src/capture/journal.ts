import { createHash } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import pino from 'pino';
import { roundMs } from '../model/duration.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { CaptureRecord, Entry } from '../model/records.js';
import { redactEntry } from '../redaction/entries.js';
import type { Secrets } from '../redaction/secrets.js';
import { asBuffer } from '../wire/content.js';
import { attachLargeFields, type LargeField } from './large-fields.js';
import { LineIndex } from './line-index.js';
import { fieldsJson, toFileBytes } from './line-text.js';

/**
 * A larger batch would survive V8's young-generation collections, which costs more than a write.
 */
const MAX_BATCH_LENGTH = 32 * 1024;
/**
 * How much of a large body is hashed per turn of the event loop, so that traffic is not held up.
 */
const HASH_BYTES_PER_TURN = 1 << 20;
const MAX_OUTLINES = 1000;

export type Stamp = Pick<CaptureRecord, 'seq' | 'time' | 't'>;
export type RecordListener = (record: CaptureRecord) => void;

/**
 * The only writer of a capture's lines.
 *
 * `append` redacts an entry, numbers it and passes it to the listeners at once. The lines of one
 * turn of the event loop then go to the file in one synchronous write. Anything that must not
 * happen before its line is in the file waits in `whenWritten`. If a write fails, those callbacks
 * never run, so no traffic passes unrecorded.
 */
export class Journal {
  readonly index = new LineIndex();
  readonly listeners = new Set<RecordListener>();
  /**
   * The latest large records without their large fields, so that a reader can filter them without
   * parsing.
   */
  readonly outlines = new LRUCache<number, CaptureRecord>({ max: MAX_OUTLINES });
  seq = 0;
  /** The length of the file, in bytes. */
  size = 0;
  closed = false;
  failure: FaultlineError | undefined;

  #fd: number;
  #destination: { write(bytes: Buffer): unknown };
  #hash = createHash('sha256');
  /**
   * Bytes that are written but not yet hashed. Hashing comes after the waiting traffic is released.
   */
  #unhashed: Buffer[] = [];
  /**
   * Bytes of ordinary lines written in this turn. They are all hashed, or a backlog would grow
   * under load.
   */
  #batchedBytes = 0;
  #started = performance.now();
  #batch = '';
  #waiting: (() => void)[] = [];
  #scheduled = false;
  #clock = { ms: 0, iso: '' };

  constructor(
    readonly file: string,
    private readonly secrets: Secrets,
    private readonly onFailure: (error: FaultlineError) => void,
  ) {
    this.#fd = openSync(file, 'ax');
    const destination = pino.destination({ dest: this.#fd, sync: true, contentMode: 'buffer' });
    destination.on('error', (error) => this.fail(error));
    // pino's types do not cover `contentMode: 'buffer'`.
    this.#destination = destination as unknown as { write(bytes: Buffer): unknown };
  }

  /** Milliseconds since the run started. */
  now(): number {
    return roundMs(performance.now() - this.#started);
  }

  append<E extends Entry>(entry: E, largeFields?: LargeField[]): E & Stamp {
    if (largeFields?.length && !this.closed) return this.#appendLarge(entry, largeFields);
    redactEntry(entry, this.secrets);
    const fields = fieldsJson(entry);
    const record = entry as E & Stamp;
    record.seq = this.closed ? this.seq : ++this.seq;
    record.time = this.#time();
    record.t = this.now();
    if (this.closed) return record;
    this.#batch += `{"seq":${record.seq},"time":"${record.time}","t":${record.t},${fields}}\n`;
    if (this.#batch.length > MAX_BATCH_LENGTH) this.write();
    this.#schedule();
    for (const listener of this.listeners) listener(record);
    return record;
  }

  /** Runs `action` once every line appended so far is in the file. */
  whenWritten(action: () => void): void {
    this.#waiting.push(action);
    this.#schedule();
  }

  /**
   * Writes the pending lines. Returns false if the journal has failed, so that they will never be
   * written.
   */
  write(): boolean {
    if (this.#batch !== '' && !this.failure) {
      const bytes = toFileBytes(this.#batch);
      this.#batch = '';
      this.#batchedBytes += bytes.length;
      if (this.#put(bytes)) this.index.mark(this.seq, this.size);
    }
    return !this.failure;
  }

  /** Writes the pending lines, and runs the callbacks that waited for them. */
  flush(): void {
    const waiting = this.#waiting;
    this.#waiting = [];
    if (this.write()) for (const action of waiting) action();
  }

  /** Closes the file and returns its SHA-256. */
  close(): string {
    this.flush();
    this.#hashWritten(Infinity);
    this.closed = true;
    closeSync(this.#fd);
    return this.#hash.digest('hex');
  }

  fail(cause: unknown): void {
    if (this.failure) return;
    const problem = `cannot write the capture ${this.file}: ${errorFacts(cause).message}`;
    this.failure = new FaultlineError('failed', problem);
    this.closed = true;
    this.onFailure(this.failure);
  }

  /**
   * Appends a line whose large fields are already serialised. They are written last, without being
   * copied.
   */
  #appendLarge<E extends Entry>(entry: E, largeFields: LargeField[]): E & Stamp {
    this.write();
    for (const { field } of largeFields) Reflect.deleteProperty(entry, field);
    redactEntry(entry, this.secrets);
    const stamp = { seq: ++this.seq, time: this.#time(), t: this.now() };
    const outline = { ...stamp, ...entry };
    this.#put(toFileBytes(JSON.stringify(outline).slice(0, -1)));
    for (const { field, bytes } of largeFields) {
      this.#put(Buffer.from(`,"${field}":`));
      this.#put(asBuffer(bytes));
    }
    if (this.#put(Buffer.from('}\n'))) this.index.mark(this.seq, this.size);
    this.outlines.set(stamp.seq, outline as CaptureRecord);
    const record = { ...outline };
    attachLargeFields(record, largeFields);
    this.#schedule();
    for (const listener of this.listeners) listener(record as CaptureRecord);
    return record;
  }

  #put(bytes: Buffer): boolean {
    if (!this.failure) this.#destination.write(bytes);
    if (this.failure) return false;
    this.#unhashed.push(bytes);
    this.size += bytes.length;
    return true;
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.flush();
      this.#hashWritten(HASH_BYTES_PER_TURN + this.#batchedBytes);
      this.#batchedBytes = 0;
      if (this.#unhashed.length > 0) this.#schedule();
    });
  }

  #hashWritten(maxBytes: number): void {
    for (let left = maxBytes; left > 0;) {
      const bytes = this.#unhashed.shift();
      if (!bytes) return;
      if (bytes.length > left) this.#unhashed.unshift(bytes.subarray(left));
      this.#hash.update(bytes.length > left ? bytes.subarray(0, left) : bytes);
      left -= bytes.length;
    }
  }

  #time(): string {
    const ms = Date.now();
    if (ms !== this.#clock.ms) this.#clock = { ms, iso: new Date(ms).toISOString() };
    return this.#clock.iso;
  }
}
