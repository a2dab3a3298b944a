import type { MessagePlan } from '../faults/action.js';
import { limits } from '../model/limits.js';
import type { FaultTag } from '../wire/http.js';
import type { Cause } from './backlog.js';
import type { SeenMessage } from './message-record.js';
import type { Unit } from './unit-reader.js';

export interface Item extends Unit {
  seen?: SeenMessage;
  /** It is a JSON-RPC call or reply, which the transport handles itself. */
  isDiverted?: boolean;
  /** The fault that kept it waiting. */
  lateBy?: FaultTag;
}

/** A rule at work on one message. */
export interface Firing {
  item: Item;
  seen: SeenMessage;
  tag: FaultTag;
  plan: MessagePlan;
  /** The tag and line for the messages that have to wait behind this one. */
  cause: Cause;
  /** Later messages may pass this one while it is held. */
  overtake: boolean;
  cancel?: () => void;
}

/**
 * The messages that rules are holding, and those that queue behind them. This class only tracks their
 * order and size. The relay decides what is sent.
 */
export class WaitingRoom {
  readonly held = new Set<Firing>();
  #blocker: Firing | undefined;
  /** Items before `#next` have left. They are removed in batches, because `shift` copies a long array. */
  #queue: Item[] = [];
  #next = 0;
  #bytes = 0;

  get queued(): Item[] {
    return this.#queue.slice(this.#next);
  }

  get isFull(): boolean {
    const count = this.#queue.length - this.#next + this.held.size;
    return this.#bytes > limits.queuedBytes || count > limits.queuedMessages;
  }

  /** The held message that the queue is waiting for. */
  get foremost(): Firing | undefined {
    return this.#blocker ?? this.held.values().next().value;
  }

  hold(firing: Firing): void {
    this.held.add(firing);
    this.#bytes += firing.item.bytes.length;
    if (!firing.overtake) this.#blocker = firing;
  }

  letGo(firing: Firing): void {
    if (this.held.delete(firing)) this.#bytes -= firing.item.bytes.length;
    if (this.#blocker === firing) this.#blocker = undefined;
  }

  /**
   * Queues a new item and returns true, unless the item may pass at once. Heartbeats pass all but a
   * stall.
   */
  queueIfBlocked(item: Item): boolean {
    if (this.held.size === 0 && this.#next === this.#queue.length) return false;
    const isHeartbeat = item.kind === 'heartbeat' && !item.begun;
    const waits = isHeartbeat
      ? this.#blocker?.plan.wait === 'stall'
      : this.#next < this.#queue.length || this.#isBlocked(item);
    if (!waits) return false;
    item.lateBy = this.foremost?.cause.tag ?? item.lateBy;
    if (item.seen) item.seen.tag = item.lateBy;
    this.#queue.push(item);
    this.#bytes += item.bytes.length;
    return true;
  }

  /** Takes the first queued item, unless a hold still blocks it. */
  next(): Item | undefined {
    const item = this.#queue[this.#next];
    if (!item || this.#isBlocked(item)) return undefined;
    this.#bytes -= item.bytes.length;
    if (++this.#next * 2 >= this.#queue.length) {
      this.#queue = this.queued;
      this.#next = 0;
    }
    return item;
  }

  /** The hold, if any, that is keeping one of this attempt's messages from its receiver. */
  holdThatDelays(attempt: string): Firing | undefined {
    for (const firing of this.held) if (firing.seen.attempt === attempt) return firing;
    return this.queued.some(({ seen, isDiverted }) => isDiverted || seen?.attempt === attempt)
      ? this.foremost
      : undefined;
  }

  /**
   * A receiver ignores whatever follows a stream's closing message, so that never overtakes a held one.
   */
  #isBlocked({ kind, begun }: Item): boolean {
    return this.#blocker !== undefined || (kind === 'last' && !begun && this.held.size > 0);
  }
}
