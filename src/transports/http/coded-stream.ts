import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { MessageRelay, Pace, RelayEnds } from '../../engine/message-relay.js';
import { errorFacts } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import type { StreamDecoder, DecodedChunk } from '../../wire/codings.js';
import { joinChunks } from '../../wire/content.js';
import type { FlushPoint } from '../../wire/flush-points.js';

const UNREAD_BYTES = 64 * 1024;
const PLAIN_STEP_BYTES = 64 * 1024;
/** How long complete messages wait for the compressor's flush, which usually arrives with them. */
const FLUSH_WAIT_MS = 100;

export interface CodedEnds extends RelayEnds {
  /** Whether a rule could fire on the next message. */
  isWatched(): boolean;
  /** The stream cannot be read any further. If a rule has altered it, it cannot go on either. */
  unreadable(reason: string, wasAltered: boolean): void;
  closed(): void;
}

/**
 * Wraps the relay of a compressed stream, so that the relay sees plain bytes.
 *
 * Until a rule fires, the receiver gets the sender's own compressed bytes. Each chunk is sent once the
 * relay has passed everything that it decodes to. After a rule fires, the receiver gets the relay's
 * output, encoded by us. We can switch only at a point where the sender flushed its compressor.
 */
export class CodedStream {
  readonly #relay: MessageRelay;
  #mode: 'verbatim' | 'altered' | 'unread' | 'closed' = 'verbatim';
  /** Set if the bytes that the receiver has got so far end at a flush point. */
  #flushPoint: FlushPoint | undefined;
  #unsent: (DecodedChunk & { isOverdue?: boolean })[] = [];
  /** How many of the decoded bytes of `#unsent` the relay has passed. */
  #passed = 0;
  #flushTimer: NodeJS.Timeout | undefined;
  /** zlib is asynchronous, so everything that the sender does is queued here to keep its order. */
  #queue = Promise.resolve();
  #unreadBytes = 0;
  #wake: (() => void) | undefined;
  #isBreaking = false;

  constructor(
    private readonly decoder: StreamDecoder,
    private readonly ends: CodedEnds,
    makeRelay: (ends: RelayEnds) => MessageRelay,
  ) {
    this.#flushPoint = decoder.start;
    this.#relay = makeRelay({
      write: (plain) => this.#write(plain),
      resumeSender: () => this.drained(),
      cut: (ending) => {
        if (ending === 'clean') this.#endCompression();
        ends.cut(ending);
      },
      unalterable: () =>
        ends.unalterable?.() ??
        (this.#flushPoint
          ? undefined
          : 'the compressed stream was not flushed before this message'),
      alter: () => this.#alter(),
      cannotWait: true,
    });
  }

  get hasRoom(): boolean {
    return this.#unreadBytes <= UNREAD_BYTES;
  }

  push(coded: Buffer): boolean {
    if (this.#mode === 'unread' && this.#unreadBytes === 0) return this.ends.write(coded);
    this.#unreadBytes += coded.length;
    this.#enqueue(async () => {
      await this.#read(coded);
      this.#unreadBytes -= coded.length;
      if (this.#unreadBytes === 0) this.ends.resumeSender();
    });
    return this.hasRoom;
  }

  /** The receiver has room again. */
  drained(): void {
    if (this.#relay.hasRoom) this.#wake?.();
  }

  pace(pace: Pace): void {
    this.#enqueue(() => this.#relay.pace(pace));
  }

  end(onEnd: () => void): void {
    this.#enqueue(() => {
      if (this.#mode === 'unread') return onEnd();
      this.#relay.end(() => {
        this.#endCompression();
        onEnd();
      });
    });
  }

  /** The sender broke off. Calls back once what it had sent is read, and waits for no hold. */
  breakOff(onRead: () => void): void {
    this.#isBreaking = true;
    this.#wake?.();
    this.#enqueue(onRead);
  }

  close(): void {
    this.#stopReading();
    this.#mode = 'closed';
    this.ends.closed();
    this.#wake?.();
  }

  #endCompression(): void {
    if (this.#mode === 'altered' && this.#flushPoint) this.ends.write(this.#flushPoint.end());
  }

  #enqueue(step: () => void | Promise<void>): void {
    this.#queue = this.#queue.then(() => (this.#mode === 'closed' ? undefined : step()));
  }

  async #read(coded: Buffer): Promise<void> {
    if (this.#mode === 'unread') return void this.ends.write(coded);
    if (this.#isBreaking && !this.#relay.hasRoom) return;
    const decoded = await this.decoder.decode(coded).catch((error) => errorFacts(error).message);
    if (this.#mode === 'closed') return;
    if (typeof decoded === 'string') return this.#giveUp(coded, decoded);
    if (this.#mode === 'verbatim') this.#unsent.push(decoded);
    let at = 0;
    do {
      // A few compressed bytes can hold so many messages that they would block the event loop.
      if (at > 0) await yieldToEventLoop();
      const hasRoom = this.#relay.push(decoded.plain.subarray(at, (at += PLAIN_STEP_BYTES)));
      if (decoded.plain.length === 0) this.#forward();
      if (!hasRoom && !this.#isBreaking) await new Promise<void>((wake) => (this.#wake = wake));
    } while (at < decoded.plain.length && !this.#isClosed);
  }

  get #isClosed(): boolean {
    return this.#mode === 'closed';
  }

  #giveUp(coded: Buffer, reason: string): void {
    const wasAltered = this.#mode === 'altered';
    this.#stopReading();
    this.#mode = 'unread';
    this.ends.unreadable(reason, wasAltered);
    if (!wasAltered) this.ends.write(coded);
  }

  #stopReading(): void {
    this.#relay.close();
    this.decoder.close();
    clearTimeout(this.#flushTimer);
    for (const { coded } of this.#unsent.splice(0)) this.ends.write(coded);
  }

  #write(plain: Buffer): boolean {
    if (this.#mode !== 'altered' || !this.#flushPoint) {
      this.#passed += plain.length;
      return this.#forward();
    }
    const { coded, flushPoint } = this.#flushPoint.add(plain);
    this.#flushPoint = flushPoint;
    return this.ends.write(coded);
  }

  /** Sends the chunks that the relay has passed. While a rule could fire, it stops only at a flush point. */
  #forward(): boolean {
    const mayStopAnywhere = !this.ends.isWatched() || this.#passed > limits.messageBytes;
    let [count, length] = [0, 0];
    for (const [at, { plain, flushPoint, isOverdue }] of this.#unsent.entries()) {
      if ((length += plain.length) > this.#passed) break;
      if (flushPoint || isOverdue || mayStopAnywhere) count = at + 1;
    }
    const going = this.#unsent.splice(0, count);
    for (const { plain, flushPoint } of going) {
      this.#passed -= plain.length;
      this.#flushPoint = flushPoint;
    }
    if (count > 0) {
      clearTimeout(this.#flushTimer);
      this.#flushTimer = undefined;
    }
    if (this.#passed > 0)
      this.#flushTimer ??= setTimeout(() => this.#stopWaitingForFlush(), FLUSH_WAIT_MS);
    return count === 0 || this.ends.write(joinChunks(going.map(({ coded }) => coded)));
  }

  #stopWaitingForFlush(): void {
    this.#flushTimer = undefined;
    for (const decoded of this.#unsent) decoded.isOverdue = true;
    this.#relay.passPart();
    this.#forward();
  }

  #alter(): void {
    if (this.#mode !== 'verbatim') return;
    this.#mode = 'altered';
    clearTimeout(this.#flushTimer);
    const unsent = this.#unsent.splice(0).map(({ plain }) => plain);
    if (this.#passed > 0) this.#write(Buffer.concat(unsent, this.#passed));
  }
}
