import type { Claim } from '../attempts/arming.js';
import { CannotApply, type MessagePlan, type Outgoing } from '../faults/action.js';
import { limits } from '../model/limits.js';
import { joinChunks, readContent } from '../wire/content.js';
import type { Framer } from '../wire/framing.js';
import type { FaultTag } from '../wire/http.js';
import type { MessageRecord, SeenMessage } from './message-record.js';
import type { Run } from './run.js';
import { UnitReader, type Unit } from './unit-reader.js';

export interface RelayEnds {
  /** False asks for a pause. */
  write(bytes: Buffer): boolean;
  resumeSender(): void;
  cut(): void;
  /** Why no rule can change this stream, if that is so. */
  unalterable?: string;
  /** The fault that slows the whole stream, if one does. */
  pacedBy?: FaultTag;
}

interface Item extends Unit {
  seen?: SeenMessage;
}

interface Firing {
  item: Item;
  seen: SeenMessage;
  tag: FaultTag;
  plan: MessagePlan;
  cancel?: () => void;
}

/** Carries one direction of a stream, message by message, and acts out message rules on it. */
export class MessageRelay {
  #reader: UnitReader;
  #output: Buffer[] = [];
  /** Every held message; `#blocker` is the one that later messages queue behind. */
  #held = new Set<Firing>();
  #blocker: Firing | undefined;
  #queue: Item[] = [];
  #waitingBytes = 0;
  /** Releases that came while another message was half sent. */
  #deferred: Firing[] | undefined;
  /** A compressed message was meddled with, so later ones cannot lean on the shared history. */
  #historyBroken = false;
  #onEnd: (() => void) | undefined;
  #state: 'open' | 'cut' | 'closed' = 'open';

  constructor(
    private readonly run: Run,
    private readonly framer: Framer,
    private readonly record: MessageRecord,
    private readonly ends: RelayEnds,
  ) {
    this.#reader = new UnitReader(
      framer,
      () => this.#held.size > 0 || this.#historyBroken || record.isWatched,
    );
  }

  /** False while so much waits behind a hold that the sender must be pushed back. */
  get hasRoom(): boolean {
    const waiting = this.#queue.length + this.#held.size;
    return this.#waitingBytes <= limits.queuedBytes && waiting <= limits.queuedMessages;
  }

  push(chunk: Buffer): boolean {
    for (const item of this.#reader.read(chunk) as Iterable<Item>) {
      if (this.#state !== 'open') break;
      if (item.message) {
        const recordedFault = this.record.nextRecordedFault();
        item.seen = this.record.see(item.message);
        item.seen.tag = recordedFault ?? this.ends.pacedBy;
        if (recordedFault) this.record.fire(item.seen, recordedFault, true);
      }
      this.#accept(item);
    }
    return this.#flush() && this.hasRoom;
  }

  /** The sender is done. Calls back once nothing is held any more. */
  end(onEnd: () => void): void {
    this.#accept(this.#reader.rest());
    this.#onEnd = onEnd;
    this.#flush();
  }

  /** The exchange is over: what still waits is recorded as never delivered. */
  close(): void {
    this.#state = 'closed';
    for (const { seen, tag, cancel } of this.#held) {
      cancel?.();
      this.record.write(seen, tag, false);
    }
    for (const { seen } of this.#queue) if (seen) this.record.write(seen, seen.tag, false);
    this.#held.clear();
    this.#queue = [];
  }

  #accept(item: Item): void {
    const blocker = this.#blocker;
    const passes = item.kind === 'heartbeat' && !item.begun && blocker?.plan.wait !== 'stall';
    if (!blocker || passes) return this.#process(item);
    if (item.seen) item.seen.tag = { rule: blocker.tag.rule, action: 'queued' };
    this.#queue.push(item);
    this.#waitingBytes += item.bytes.length;
  }

  #process(item: Item): void {
    const { seen } = item;
    const claim = seen && this.record.pick(seen);
    if (!seen || !claim || !this.#fire(item, seen, claim)) {
      this.#output.push(this.#bytesOf(item));
      if (seen) this.record.write(seen);
    }
    if (item.kind === 'part') this.#deferred ??= [];
    else if (item.begun) {
      const deferred = this.#deferred ?? [];
      this.#deferred = undefined;
      for (const firing of deferred) this.#act(firing);
    }
  }

  /** False if the rule cannot apply. */
  #fire(item: Item, seen: SeenMessage, claim: Claim): boolean {
    const { armed, chance } = claim;
    const { content, compressed } = seen.wire;
    let plan: MessagePlan | undefined;
    let obstacle = this.ends.unalterable;
    if (content.uninspected) obstacle ??= `the message is ${content.uninspected}`;
    if (item.begun) obstacle ??= 'part of the message had passed when the rule was armed';
    try {
      if (!obstacle) plan = armed.fault.onMessage?.(content, chance);
    } catch (error) {
      if (!(error instanceof CannotApply)) throw error;
      obstacle = error.message;
    }
    if (!plan) {
      this.record.skip(seen, claim, obstacle ?? 'it acts only on whole requests');
      return false;
    }
    armed.fired++;
    this.#historyBroken ||= compressed === true;
    const fault = this.record.fire(seen, armed.tag);
    const firing: Firing = { item, seen, tag: armed.tag, plan };
    const onEnd = (): void => this.#release(firing);
    this.#held.add(firing);
    this.#waitingBytes += item.bytes.length;
    if (plan.wait === undefined) {
      this.#act(firing);
      return true;
    }
    if (!armed.rule.overtake) this.#blocker = firing;
    if (typeof plan.wait === 'number') {
      const timer = setTimeout(onEnd, Math.ceil(plan.wait) + 1);
      firing.cancel = () => clearTimeout(timer);
    } else {
      firing.cancel = this.run.holds.add({ fault, armed, isGate: true, onEnd });
    }
    return true;
  }

  #release(firing: Firing): void {
    if (this.#deferred) return void this.#deferred.push(firing);
    this.#act(firing);
    // What is left queues again, behind the next hold if there is one.
    for (const item of this.#blocker ? [] : this.#queue.splice(0)) {
      this.#waitingBytes -= item.bytes.length;
      if (this.#state === 'open') this.#accept(item);
      else this.#queue.push(item);
    }
    if (this.#flush() && this.hasRoom) this.ends.resumeSender();
  }

  #act(firing: Firing): void {
    const { item, seen, tag, plan } = firing;
    this.#held.delete(firing);
    this.#waitingBytes -= item.bytes.length;
    if (this.#blocker === firing) this.#blocker = undefined;
    if (!plan.send.some(({ kind }) => kind === 'original'))
      this.#output.push(...(item.pings ?? []));
    if (plan.send.length === 0) this.record.write(seen, tag, false);
    for (const outgoing of plan.send) this.#send(outgoing, firing);
    if (plan.cut) this.#state = 'cut';
  }

  #send(outgoing: Outgoing, { item, seen, tag, plan }: Firing): void {
    if (outgoing.kind === 'original' || outgoing.kind === 'copy') {
      // An original that went on time is as the upstream sent it, whatever follows it.
      const untouched = outgoing.kind === 'original' && plan.wait === undefined;
      this.#output.push(this.#bytesOf(item));
      return this.record.write(seen, untouched ? seen.tag : tag);
    }
    const isChange = outgoing.kind === 'changed';
    const wire = { ...(isChange ? seen.wire : {}), content: readContent(outgoing.payload) };
    this.#output.push(this.framer.encode(outgoing.payload, wire));
    // It stays with the attempt of the message that set it off, so that attempt shows the fault.
    const made = { ...this.record.see(wire, false), attempt: seen.attempt };
    this.record.write(made, tag, true, isChange ? seen : undefined);
  }

  #bytesOf({ bytes, message, begun, pings = [] }: Item): Buffer {
    const payload = this.#historyBroken && !begun && message?.compressed && message.content.bytes;
    return payload ? joinChunks([...pings, this.framer.encode(payload, message)]) : bytes;
  }

  /** Each message's line is in the file before the message goes on. */
  #flush(): boolean {
    const bytes = joinChunks(this.#output);
    this.#output = [];
    if (this.#state === 'closed' || !this.run.journal.write()) return false;
    const hasRoom = bytes.length === 0 || this.ends.write(bytes);
    if (this.#state === 'cut') this.ends.cut();
    else if (this.#held.size === 0) this.#onEnd?.();
    return hasRoom;
  }
}
