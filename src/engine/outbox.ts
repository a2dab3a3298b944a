import type { Journal } from '../capture/journal.js';
import { joinChunks } from '../wire/content.js';

const BATCH_BYTES = 256 * 1024;

/** Bytes on their way to a receiver. They are sent together, once their lines are in the file. */
export class Outbox {
  #chunks: Buffer[] = [];
  #size = 0;
  #isDue = false;
  #receiverIsFull = false;

  constructor(
    private readonly journal: Journal,
    private readonly write: (bytes: Buffer) => boolean,
    /** Called after each send. If the receiver is full, its own `drain` event must resume the sender. */
    private readonly onSent: (hasRoom: boolean) => void,
  ) {}

  get hasRoom(): boolean {
    return !this.#receiverIsFull && this.#size <= BATCH_BYTES;
  }

  add(bytes: Buffer): void {
    this.#chunks.push(bytes);
    this.#size += bytes.length;
  }

  /**
   * Reserves the next position. The function that fills it returns false if that batch was already sent.
   */
  reserve(): (bytes: Buffer) => boolean {
    const chunks = this.#chunks;
    const at = chunks.push(Buffer.alloc(0)) - 1;
    return (bytes) => {
      if (chunks !== this.#chunks) return false;
      chunks[at] = bytes;
      this.#size += bytes.length;
      return true;
    };
  }

  /** Sends after the journal's next write, which all lines of one event loop iteration share. */
  sendSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    this.journal.whenWritten(() => {
      this.#isDue = false;
      this.onSent(this.sendNow());
    });
  }

  sendNow(): boolean {
    if (this.#size === 0) return true;
    const bytes = joinChunks(this.#chunks);
    this.#chunks = [];
    this.#size = 0;
    this.#receiverIsFull = !this.journal.write() || !this.write(bytes);
    return !this.#receiverIsFull;
  }
}
