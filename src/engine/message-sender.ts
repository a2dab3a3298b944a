import type { Outgoing } from '../faults/action.js';
import { joinChunks, readContent } from '../wire/content.js';
import type { Framer } from '../wire/framing.js';
import type { MessageRecord } from './message-record.js';
import type { Outbox } from './outbox.js';
import type { Firing, Item } from './waiting-room.js';

/** Puts what is to go on into the outbox, each message with its line. */
export class MessageSender {
  /** A compressed message was meddled with, so later ones cannot lean on the shared history. */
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

  #send(outgoing: Outgoing, { item, seen, tag, plan }: Firing): void {
    if (outgoing.kind === 'original' || outgoing.kind === 'copy') {
      // An original that went on time is as the upstream sent it, whatever follows it.
      const untouched = outgoing.kind === 'original' && plan.wait === undefined;
      // A last line may lack the line end that would part it from what follows.
      const needsEnd = item.kind === 'last' && plan.send.length > 1;
      const isBareCopy = outgoing.kind === 'copy' && item.pings !== undefined;
      const payload = (needsEnd || isBareCopy) && seen.wire.content.bytes;
      this.outbox.add(payload ? this.framer.encode(payload, seen.wire) : this.#bytesOf(item));
      return this.record.write(seen, untouched ? seen.tag : tag);
    }
    const isChange = outgoing.kind === 'changed';
    const model = isChange ? seen.wire : { crlf: seen.wire.crlf };
    const wire = { ...model, content: readContent(outgoing.payload) };
    this.outbox.add(this.framer.encode(outgoing.payload, wire));
    // It stays with the attempt of the message that set it off, so that attempt shows the fault.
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
