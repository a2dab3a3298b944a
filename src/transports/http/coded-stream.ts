import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MessageRelay, Pace, RelayEnds } from '../../engine/message-relay.js';
import { errorFacts } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import type { StreamDecoder, Stretch } from '../../wire/codings.js';
import { joinChunks } from '../../wire/content.js';
import type { Seam } from '../../wire/seams.js';

const UNREAD_BYTES = 64 * 1024;
const PLAIN_STEP_BYTES = 64 * 1024;
/** How long whole messages wait for the seam that usually comes with them. */
const SEAM_PATIENCE_MS = 100;

export interface CodedEnds extends RelayEnds {
  /** Whether a rule could fire on the next message. */
  isWatched(): boolean;
  /** The stream cannot be read any further. If a rule has altered it, it cannot go on either. */
  unreadable(reason: string, wasAltered: boolean): void;
  closed(): void;
}

/**
 * Stands around the relay of a compressed stream, which so sees plain bytes. Until a rule fires, the
 * receiver gets the sender's own bytes, each stretch once the relay has passed all that it decodes
 * to. From then on it gets the relay's bytes, joined on at the last seam.
 */
export class CodedStream {
  readonly #relay: MessageRelay;
  #mode: 'verbatim' | 'altered' | 'unread' | 'closed' = 'verbatim';
  /** Where the receiver stands, if that is at a seam. */
  #seam: Seam | undefined;
  #unsent: (Stretch & { isOverdue?: boolean })[] = [];
  /** How much of what `#unsent` decodes to the relay has passed. */
  #passed = 0;
  #patience: NodeJS.Timeout | undefined;
  /** zlib is asynchronous, so all that the sender does waits its turn here. */
  #turn = Promise.resolve();
  #unreadBytes = 0;
  #wake: (() => void) | undefined;
  #isBreaking = false;

  constructor(
    private readonly decoder: StreamDecoder,
    private readonly ends: CodedEnds,
    makeRelay: (ends: RelayEnds) => MessageRelay,
  ) {
    this.#seam = decoder.start;
    this.#relay = makeRelay({
      write: (plain) => this.#write(plain),
      resumeSender: () => this.drained(),
      cut: () => ends.cut(),
      unalterable: () =>
        ends.unalterable?.() ??
        (this.#seam ? undefined : 'the compressed stream was not flushed before this message'),
      alter: () => this.#alter(),
    });
  }

  get hasRoom(): boolean {
    return this.#unreadBytes <= UNREAD_BYTES;
  }

  push(coded: Buffer): boolean {
    if (this.#mode === 'unread' && this.#unreadBytes === 0) return this.ends.write(coded);
    this.#unreadBytes += coded.length;
    this.#inTurn(async () => {
      await this.#read(coded);
      this.#unreadBytes -= coded.length;
      if (this.#unreadBytes === 0) this.ends.resumeSender();
    });
    return this.hasRoom;
  }

  /** The receiver takes more. */
  drained(): void {
    if (this.#relay.hasRoom) this.#wake?.();
  }

  pace(pace: Pace): void {
    this.#inTurn(() => this.#relay.pace(pace));
  }

  end(onEnd: () => void): void {
    this.#inTurn(() => {
      if (this.#mode === 'unread') return onEnd();
      this.#relay.end(() => {
        if (this.#mode === 'altered' && this.#seam) this.ends.write(this.#seam.end());
        onEnd();
      });
    });
  }

  /** The sender broke off. Calls back once what it had sent is read, and waits for no hold. */
  breakOff(onRead: () => void): void {
    this.#isBreaking = true;
    this.#wake?.();
    this.#inTurn(onRead);
  }

  close(): void {
    this.#stopReading();
    this.#mode = 'closed';
    this.ends.closed();
    this.#wake?.();
  }

  #inTurn(step: () => void | Promise<void>): void {
    this.#turn = this.#turn.then(() => (this.#mode === 'closed' ? undefined : step()));
  }

  async #read(coded: Buffer): Promise<void> {
    if (this.#mode === 'unread') return void this.ends.write(coded);
    if (this.#isBreaking && !this.#relay.hasRoom) return;
    const stretch = await this.decoder.decode(coded).catch((error) => errorFacts(error).message);
    if (this.#mode === 'closed') return;
    if (typeof stretch === 'string') return this.#giveUp(coded, stretch);
    if (this.#mode === 'verbatim') this.#unsent.push(stretch);
    let at = 0;
    do {
      // A few coded bytes can hold more messages than one turn of the event loop should.
      if (at > 0) await nextTurn();
      const hasRoom = this.#relay.push(stretch.plain.subarray(at, (at += PLAIN_STEP_BYTES)));
      if (stretch.plain.length === 0) this.#forward();
      if (!hasRoom && !this.#isBreaking) await new Promise<void>((wake) => (this.#wake = wake));
    } while (at < stretch.plain.length && !this.#isClosed);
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
    clearTimeout(this.#patience);
    for (const { coded } of this.#unsent.splice(0)) this.ends.write(coded);
  }

  #write(plain: Buffer): boolean {
    if (this.#mode !== 'altered' || !this.#seam) {
      this.#passed += plain.length;
      return this.#forward();
    }
    const { coded, seam } = this.#seam.add(plain);
    this.#seam = seam;
    return this.ends.write(coded);
  }

  /** While a rule could fire, the receiver is taken only from seam to seam. */
  #forward(): boolean {
    const goesAnywhere = !this.ends.isWatched() || this.#passed > limits.messageBytes;
    let [count, length] = [0, 0];
    for (const [at, { plain, seam, isOverdue }] of this.#unsent.entries()) {
      if ((length += plain.length) > this.#passed) break;
      if (seam || isOverdue || goesAnywhere) count = at + 1;
    }
    const going = this.#unsent.splice(0, count);
    for (const { plain, seam } of going) {
      this.#passed -= plain.length;
      this.#seam = seam;
    }
    if (count > 0) {
      clearTimeout(this.#patience);
      this.#patience = undefined;
    }
    if (this.#passed > 0) this.#patience ??= setTimeout(() => this.#hurry(), SEAM_PATIENCE_MS);
    return count === 0 || this.ends.write(joinChunks(going.map(({ coded }) => coded)));
  }

  #hurry(): void {
    this.#patience = undefined;
    for (const stretch of this.#unsent) stretch.isOverdue = true;
    this.#relay.passPart();
    this.#forward();
  }

  #alter(): void {
    if (this.#mode !== 'verbatim') return;
    this.#mode = 'altered';
    clearTimeout(this.#patience);
    const unsent = this.#unsent.splice(0).map(({ plain }) => plain);
    if (this.#passed > 0) this.#write(Buffer.concat(unsent, this.#passed));
  }
}
