import type { Claim } from '../attempts/arming.js';
import type { Direction } from '../model/match.js';
import { INJECTED, type EntryOf, type RecordOf } from '../model/records.js';
import { eventFacts } from '../profiles/opencode/events.js';
import type { SecretScope } from '../profiles/opencode/secrets.js';
import type { Subject } from '../rules/matcher.js';
import type { WireMessage } from '../wire/framing.js';
import type { FaultTag } from '../wire/http.js';
import { bodyFields } from './body-tap.js';
import type { ExchangeRecord } from './call.js';
import type { Run } from './run.js';

const LONGEST_NAME = 200;

/** A message, placed in its directory and attempt at the moment it arrived. */
export interface SeenMessage {
  wire: WireMessage;
  attempt: string | undefined;
  subject: Subject;
  event: string | undefined;
  /** What changed it before any message rule saw it. */
  tag?: FaultTag;
}

type MessageIds = Pick<
  EntryOf<'message'>,
  'attempt' | 'exchange' | 'label' | 'direction' | 'event' | 'session'
>;

/** Writes the lines of one direction of a stream. It is the one place that tags a message. */
export class MessageRecord {
  #stream: Subject;
  #scope: SecretScope;

  constructor(
    private readonly run: Run,
    private readonly exchange: ExchangeRecord,
    request: Subject,
    private readonly direction: Direction,
  ) {
    this.#stream = { ...request, message: { direction, event: undefined, json: undefined } };
    // A terminal's route carries secrets in its JSON, but its frames are free text.
    this.#scope = { ...exchange.scope, carriesSecrets: false };
  }

  /** Whether a rule could fire on the next message. */
  get isWatched(): boolean {
    return this.run.arming.watches(this.#stream);
  }

  see(wire: WireMessage, native = true): SeenMessage {
    const { json } = wire.content;
    const facts = eventFacts(json);
    if (native && this.direction === 'to-client') this.run.sessions.learnFromEvent(facts, json);
    // A terminal's messages name nothing, and are its directory's. The event stream is everyone's.
    const inherits = this.#stream.label === undefined && !facts.session && !facts.directory;
    const own = inherits ? this.#stream : facts;
    const { directory, attempt } = this.run.placement.ofMessage(own.directory, own.session);
    const event = (facts.event ?? wire.name)?.slice(0, LONGEST_NAME);
    const session = own.session?.slice(0, LONGEST_NAME);
    const message = { direction: this.direction, event, json };
    return { wire, attempt, event, subject: { ...this.#stream, directory, session, message } };
  }

  pick({ subject, attempt }: SeenMessage): Claim | undefined {
    return this.run.arming.pick(subject, attempt);
  }

  fire(seen: SeenMessage, tag: FaultTag, replayed?: true): RecordOf<'fault'> {
    this.exchange.tag ??= tag;
    return this.run.journal.append({
      type: 'fault',
      ...this.#ids(seen),
      ...tag,
      origin: INJECTED,
      replayed,
    });
  }

  skip(seen: SeenMessage, { armed }: Claim, reason: string): void {
    const { seq } = this.run.journal.append({
      type: 'fault.skipped',
      ...this.#ids(seen),
      ...armed.tag,
      reason,
    });
    armed.unclaim(reason, seen.subject, seq);
  }

  /** `native` is the message that a rule made this one from. */
  write(seen: SeenMessage, tag = seen.tag, delivered = true, native?: SeenMessage): void {
    const { run } = this;
    const { content, fields, binary } = seen.wire;
    const entry: EntryOf<'message'> = {
      type: 'message',
      ...this.#ids(seen),
      directory: seen.subject.directory,
      origin: tag ? INJECTED : run.upstream.origin,
      injected: tag !== undefined,
      rule: tag?.rule,
      action: tag?.action,
      delivered: delivered ? undefined : false,
      bytes: content.bytes?.length,
      binary: binary || undefined,
      fields: run.storesBodies ? fields : undefined,
    };
    if (native) {
      const body = bodyFields(native.wire.content, undefined, this.#scope, run);
      entry.native = { event: native.event, session: native.subject.session, ...body };
    }
    run.journal.append(Object.assign(entry, bodyFields(content, undefined, this.#scope, run)));
  }

  #ids({ attempt, subject, event }: SeenMessage): MessageIds {
    const { exchange, label } = this.exchange.ids;
    return { attempt, exchange, label, direction: this.direction, event, session: subject.session };
  }
}
