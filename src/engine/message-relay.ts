import type { Claim } from './attempts/arming.js';
import { CannotApply, type MessagePlan } from '../faults/action.js';
import type { EarlyEnding } from '../faults/endings.js';
import type { Framer, WireMessage } from '../wire/framing.js';
import type { FaultTag } from '../wire/http.js';
import { LargeContent } from '../wire/large-content.js';
import { Backlog, type Cause } from './backlog.js';
import type { RunContext } from './context.js';
import { Intake } from './message-intake.js';
import type { MessageRecord, SeenMessage } from './message-record.js';
import { MessageSender } from './message-sender.js';
import { Outbox } from './outbox.js';
import { requireSupport } from './stream-support.js';
import { UnitReader, type Unit } from './unit-reader.js';
import { WaitingRoom, type Firing, type Item } from './waiting-room.js';
import { startWait, type WaitContext } from './waits.js';

export type RelayContext = WaitContext & RunContext<'gaps'>;

/**
 * A JSON-RPC call or reply on a stream. It waits in the queue like any message, and is then handed to
 * the transport, which treats it as an exchange.
 */
export interface Diverted {
  bytes: Buffer;
  message: WireMessage;
  lateBy: FaultTag | undefined;
  /**
   * Sends it on. It keeps its position if this is called at once, and otherwise follows the current
   * message.
   */
  deliver: (bytes: Buffer) => void;
  /** Keeps later messages back while a large one is inspected. Returns the function that ends this. */
  pause: () => () => void;
}

/** Ties a notification to a call that a rule has kept from the receiver, so that it cannot arrive first. */
export interface KeptCall {
  tag: FaultTag;
  /** Calls back once the call has been sent or has ended. Absent if the call has been given up. */
  whenGone?: (then: () => void) => void;
}

/** Lets a transport take JSON-RPC calls and replies out of a stream. */
export interface Diversion {
  wants(message: WireMessage): boolean;
  /** Returns false to hand the message back. */
  take(diverted: Diverted): boolean;
  /** Told of each other message as its turn comes. Returns the call that it must not overtake, if any. */
  notify(message: WireMessage): KeptCall | undefined;
}

/** What a relay needs from its transport. */
export interface RelayEnds {
  /**
   * Returns false if the receiver is full. Once it drains, the transport resumes the sender if
   * `hasRoom`.
   */
  write(bytes: Buffer): boolean;
  resumeSender(): void;
  /** Ends the stream early. */
  cut(ending: EarlyEnding): void;
  /** Why no rule can change the stream just now, if that is so. */
  unalterable?(): string | undefined;
  /** Called as a rule fires. From then on, the output may differ from the input. */
  alter?(): void;
  diversion?: Diversion;
  /** The transport needs each message to be handled before `push` returns, however large it is. */
  cannotWait?: boolean;
}

/**
 * The state of a fault on the whole exchange, such as a throttle. It is slowing the stream (a `Cause`),
 * or it has ended and a backlog is still arriving, or the stream is back to normal.
 */
export type Pace = Cause | 'catching-up' | 'on-time';

/**
 * Carries one direction of a stream (SSE, NDJSON, WebSocket or stdio), and applies message rules to it.
 *
 *     push > UnitReader > Intake > WaitingRoom > rule > MessageSender > Outbox > ends.write
 *
 * The reader splits chunks into messages. The intake keeps them in order behind a large one that the
 * worker thread is reading, and the waiting room behind any that a rule holds. The sender appends each
 * one's line through `MessageRecord`, and the outbox sends the bytes once those lines are in the file.
 */
export class MessageRelay {
  readonly #reader: UnitReader;
  readonly #outbox: Outbox;
  readonly #sender: MessageSender;
  readonly #room = new WaitingRoom();
  readonly #intake = new Intake(() => this.#advance());
  readonly #heldBacklog = new Backlog(() => !this.#outbox.hasRoom || this.#intake.isPaused);
  readonly #slowedBacklog = new Backlog(() => !this.#outbox.hasRoom || !this.hasRoom);
  readonly #stopWatching: () => void;
  /** Set while a message is partly sent. It collects the sends that must wait for that message's end. */
  #deferred: (() => void)[] | undefined;
  /** After the sender has finished, this is the function to call once nothing is held. */
  #state: 'open' | (() => void) | 'cut' | 'closed' = 'open';
  #cutEnding: EarlyEnding = 'close';

  constructor(
    private readonly run: RelayContext,
    private readonly framer: Framer,
    private readonly record: MessageRecord,
    private readonly ends: RelayEnds,
  ) {
    this.#outbox = new Outbox(
      run.journal,
      (bytes) => ends.write(bytes),
      (hasRoom) => this.#sent(hasRoom),
    );
    this.#sender = new MessageSender(framer, record, this.#outbox);
    this.#reader = new UnitReader(
      framer,
      () =>
        !!ends.diversion ||
        this.#intake.isPaused ||
        this.#room.held.size > 0 ||
        this.#sender.historyBroken ||
        record.isWatched,
    );
    this.#stopWatching = run.gaps.watch((attempt) => {
      if (this.#intake.isPaused) {
        const reason = 'the proxy was still reading a large message that may be its own';
        return { about: ends.diversion ? 'traffic' : 'messages', line: run.journal.seq, reason };
      }
      const cause = this.#room.holdThatDelays(attempt)?.cause ?? this.#heldBacklog.cause;
      const reason = 'a message that may be its own was still behind a hold';
      return (
        cause && { about: ends.diversion ? 'traffic' : 'disturbance', line: cause.line, reason }
      );
    });
  }

  /** False while the sender must be paused, behind a large message or a hold with a long queue. */
  get hasRoom(): boolean {
    return !this.#room.isFull && !this.#intake.isPaused;
  }

  get #isOver(): boolean {
    return this.#state === 'cut' || this.#state === 'closed';
  }

  /** Returns false if the sender should pause. */
  push(chunk: Buffer): boolean {
    this.#heldBacklog.saw(chunk.length);
    this.#slowedBacklog.saw(chunk.length);
    this.#reader.read(chunk, (unit) => this.#arrive(unit));
    this.#advance();
    return this.#outbox.hasRoom && this.hasRoom;
  }

  pace(pace: Pace): void {
    if (pace === 'on-time') this.#slowedBacklog.clear();
    else if (pace === 'catching-up') this.#slowedBacklog.drain();
    else this.#slowedBacklog.grow(pace);
  }

  /** Sends the first part of an unfinished message. No rule can change that message afterwards. */
  passPart(): void {
    const part = this.#reader.giveUpPart();
    if (part) this.#arrive(part);
    this.#advance();
  }

  /** The sender broke off, so the rest of a message will never come. */
  breakOff(onRead: () => void): void {
    this.passPart();
    this.#intake.whenIdle(onRead);
  }

  /** Reserves the next position for bytes that are not ready yet, or do not come from the sender. */
  reserve(): Diverted['deliver'] {
    const fill = this.#deferred ? undefined : this.#outbox.reserve();
    return (bytes) => {
      if (this.#state === 'closed') return;
      if (!fill?.(bytes)) this.#betweenMessages(() => this.#outbox.add(bytes));
      this.#outbox.sendSoon();
    };
  }

  /** Sends now. False if the lines could not be written. */
  flush(): boolean {
    this.#outbox.sendNow();
    return this.run.journal.write();
  }

  /** The sender is done. Calls back once nothing is held any more. */
  end(onEnd: () => void): void {
    this.#arrive(this.#reader.rest());
    if (!this.#isOver) this.#state = onEnd;
    this.#advance();
  }

  /** The exchange is over: what still waits is recorded as never delivered. */
  close(): void {
    if (this.#state === 'closed') return;
    const unread = this.#state === 'cut' ? [] : this.#intake.units;
    this.#state = 'closed';
    this.#stopWatching();
    this.#heldBacklog.clear();
    this.#slowedBacklog.clear();
    this.#outbox.sendNow();
    for (const { seen, tag, cancel } of this.#room.held) {
      cancel?.();
      this.record.write(seen, tag, false);
    }
    for (const item of this.#room.queued) {
      // A call that never left the queue did not become an exchange, so it is recorded as a message.
      if (item.isDiverted) this.#see(item);
      if (item.seen) this.record.write(item.seen, item.seen.tag, false);
    }
    for (const { message } of unread)
      if (message) this.record.write(this.record.see(this.#interpret(message)), undefined, false);
  }

  #arrive(unit: Unit): void {
    if (this.#intake.isIdle) this.#read(unit);
    else this.#intake.units.push(unit);
  }

  /** Accepts a unit at once, or after the worker thread has read it if it is a large message. */
  #read(unit: Unit): void {
    if (this.#isOver) return;
    const content = unit.message?.content;
    if (!(content instanceof LargeContent) || this.ends.cannotWait) return this.#accept(unit);
    const resume = this.#intake.pause();
    // It stays first in the intake, so that it is recorded even if the exchange ends meanwhile.
    this.#intake.units.unshift(unit);
    this.record.inspect(content, () => {
      this.#intake.units.shift();
      if (!this.#isOver) this.#accept(unit);
      resume();
    });
  }

  #interpret(message: WireMessage): WireMessage {
    return this.framer.interpret?.(message) ?? message;
  }

  #accept(item: Item): void {
    item.message &&= this.#interpret(item.message);
    item.lateBy = (this.#heldBacklog.cause ?? this.#slowedBacklog.cause)?.tag;
    if (item.message && this.ends.diversion?.wants(item.message)) item.isDiverted = true;
    else this.#see(item);
    if (!this.#room.queueIfBlocked(item)) this.#process(item);
  }

  #see(item: Item): void {
    if (!item.message) return;
    const recordedFault = this.record.nextRecordedFault();
    item.seen = this.record.see(item.message);
    item.seen.tag = recordedFault ?? item.lateBy;
    if (recordedFault) this.record.fire(item.seen, recordedFault, true);
  }

  #divert(item: Item): boolean {
    const { bytes, message, lateBy } = item;
    const pause = (): (() => void) => this.#intake.pause();
    const diverted = message && { bytes, message, lateBy, deliver: this.reserve(), pause };
    if (diverted && this.ends.diversion?.take(diverted)) return true;
    this.#see(item);
    return false;
  }

  #process(item: Item): void {
    if (item.isDiverted && this.#divert(item)) return;
    const { seen } = item;
    const kept = seen && !item.begun && this.ends.diversion?.notify(seen.wire);
    if (kept) return this.#follow(item, seen, kept);
    const claim = seen && this.record.pick(seen);
    const plan = claim && this.#plan(item, seen, claim);
    if (plan) this.#fire(item, seen, claim, plan);
    else this.#sender.pass(item);
    if (item.kind === 'part') this.#deferred ??= [];
    else if (this.#deferred) {
      const deferred = this.#deferred;
      this.#deferred = undefined;
      for (const act of deferred) act();
    }
  }

  /** Gives a message the fate of the call that it refers to: it goes after that call, or not at all. */
  #follow(item: Item, seen: SeenMessage, { tag, whenGone }: KeptCall): void {
    seen.tag = tag;
    const cause = { tag, line: this.record.fire(seen, tag).seq };
    if (!whenGone) return this.record.write(seen, tag, false);
    const plan: MessagePlan = { wait: 'gate', send: [] };
    const waiting: Firing = { item, seen, tag, plan, cause, overtake: false };
    this.#room.hold(waiting);
    whenGone(() => {
      if (this.#isOver) return;
      this.#room.letGo(waiting);
      this.#process(item);
      this.#advance();
    });
  }

  /** Asks the rule's action what to do. If it cannot apply, records that and returns undefined. */
  #plan({ begun }: Item, seen: SeenMessage, claim: Claim): MessagePlan | undefined {
    const { content } = seen.wire;
    const { onMessage } = claim.armed.fault;
    try {
      if (content.uninspected) throw new CannotApply(`the message is ${content.uninspected}`);
      if (begun) throw new CannotApply('part of the message had passed when the rule was armed');
      if (!onMessage) throw new CannotApply('it acts only on whole requests');
      const obstacle = this.ends.unalterable?.();
      if (obstacle) throw new CannotApply(obstacle);
      const plan = onMessage(content, claim.chance);
      requireSupport(plan, this.framer, this.ends.diversion !== undefined);
      return plan;
    } catch (error) {
      if (!(error instanceof CannotApply)) throw error;
      this.record.skip(seen, claim, error.message);
      return undefined;
    }
  }

  #fire(item: Item, seen: SeenMessage, { armed }: Claim, plan: MessagePlan): void {
    const { tag, rule } = armed;
    armed.fired++;
    this.#sender.historyBroken ||= seen.wire.compressed === true;
    this.ends.alter?.();
    const fault = this.record.fire(seen, tag);
    const cause = { tag: { rule: tag.rule, action: 'queued' }, line: fault.seq };
    const firing: Firing = { item, seen, tag, plan, cause, overtake: rule.overtake === true };
    if (plan.wait === undefined) return this.#act(firing);
    this.#room.hold(firing);
    const ms = typeof plan.wait === 'number' ? plan.wait : undefined;
    const beat = (): void => {
      if (!this.#outbox.hasRoom || this.#isOver) return;
      if (!plan.heartbeatMessage) return this.reserve()(this.framer.heartbeat());
      this.#sender.add(plan.heartbeatMessage, firing);
      this.#outbox.sendSoon();
    };
    const heartbeats = plan.heartbeatMs && setInterval(beat, plan.heartbeatMs);
    const cancelWait = startWait(this.run, { fault, armed }, ms, () => {
      clearInterval(heartbeats);
      this.#betweenMessages(() => this.#act(firing));
      this.#advance();
    });
    firing.cancel = () => {
      clearInterval(heartbeats);
      cancelWait();
    };
  }

  #betweenMessages(act: () => void): void {
    if (this.#deferred) this.#deferred.push(act);
    else act();
  }

  #act(firing: Firing): void {
    if (this.#isOver) return;
    this.#room.letGo(firing);
    this.#sender.act(firing);
    if (!firing.plan.cut) return;
    this.#state = 'cut';
    this.#cutEnding = firing.plan.cut;
  }

  /** Processes the queued messages that nothing blocks any more, and schedules a send. */
  #advance(): void {
    while (!this.#isOver && !this.#intake.isPaused) {
      const item = this.#room.next();
      const unit = item ? undefined : this.#intake.units.shift();
      if (item) this.#process(item);
      else if (unit) this.#read(unit);
      else break;
    }
    const blocker = this.#room.isFull && this.#state === 'open' && this.#room.foremost;
    if (blocker) this.#heldBacklog.grow(blocker.cause);
    else this.#heldBacklog.drain();
    this.#outbox.sendSoon();
  }

  #sent(receiverHasRoom: boolean): void {
    const state = this.#state;
    if (state === 'cut') this.ends.cut(this.#cutEnding);
    else if (state === 'open' && receiverHasRoom && this.hasRoom) this.ends.resumeSender();
    else if (typeof state === 'function' && this.#room.held.size === 0 && this.#intake.isIdle)
      state();
  }
}
