import type { Outgoing } from '../faults/action.js';
import { joinChunks, readContent } from '../wire/content.js';
import type { Framer } from '../wire/framing.js';
import type { MessageRecord } from './message-record.js';
import type { Outbox } from './outbox.js';
import type { Firing, Item } from './waiting-room.js';

/** Puts outgoing messages into the outbox, and appends a line for each. */
export class MessageSender {
  /**
   * A rule fired on a compressed WebSocket message. Later ones may refer back to it through the shared
   * compression history, so they are sent uncompressed.
   */
  historyBroken = false;

  constructor(
    private readonly framer: Framer,
    private readonly record: MessageRecord,
    private readonly outbox: Outbox,
  ) {}

  pass(item: Item): void {
    this.outbox.add(this.#bytesOf(item));
    if (item.seen) this.record.write(item.seen);
  }

  act(firing: Firing): void {
    const { item, seen, tag, plan } = firing;
    if (item.pings && !plan.send.some(({ kind }) => kind === 'original'))
      this.outbox.add(item.pings);
    if (plan.send.length === 0) this.record.write(seen, tag, false);
    for (const outgoing of plan.send) this.#send(outgoing, firing);
  }

  /** Sends an extra message while the one that triggered the rule is still held. */
  add(payload: Buffer, firing: Firing): void {
    this.#send({ kind: 'new', payload }, firing);
  }

  #send(outgoing: Outgoing, { item, seen, tag, plan }: Firing): void {
    if (outgoing.kind === 'original' || outgoing.kind === 'copy') {
      // An original that is sent on time is not tagged, even if the rule adds messages after it.
      const untouched = outgoing.kind === 'original' && plan.wait === undefined;
      // A stream's last line may have no line ending, and needs one if the rule sends more after it.
      const needsEnd = item.kind === 'last' && plan.send.length > 1;
      const isBareCopy = outgoing.kind === 'copy' && item.pings !== undefined;
      const payload = (needsEnd || isBareCopy) && seen.wire.content.bytes;
      this.outbox.add(payload ? this.framer.encode(payload, seen.wire) : this.#bytesOf(item));
      return this.record.write(seen, untouched ? seen.tag : tag);
    }
    const isChange = outgoing.kind === 'changed';
    const model = isChange ? seen.wire : { crlf: seen.wire.crlf };
    const unnamed = { ...model, content: readContent(outgoing.payload) };
    const wire = (plan.event && this.framer.withEventName?.(unnamed, plan.event)) || unnamed;
    this.outbox.add(this.framer.encode(outgoing.payload, wire));
    // The new message belongs to the attempt of the one that triggered the rule, so the fault shows
    // there.
    const made = { ...this.record.see(wire, false), attempt: seen.attempt };
    this.record.write(made, tag, true, isChange ? seen : undefined);
  }

  #bytesOf({ bytes, message, begun, pings }: Item): Buffer {
    const payload = this.historyBroken && !begun && message?.compressed && message.content.bytes;
    if (!payload) return bytes;
    const plain = this.framer.encode(payload, message);
    return pings ? joinChunks([pings, plain]) : plain;
  }
}
