import type { Claim } from './attempts/arming.js';
import type { Direction } from '../model/match.js';
import { INJECTED, type EntryOf, type RecordOf } from '../model/records.js';
import { asPlainValue } from '../redaction/bodies.js';
import type { SecretScope } from '../redaction/policy.js';
import type { Subject } from '../rules/matcher.js';
import type { WireMessage } from '../wire/framing.js';
import { isEventStreamType } from '../wire/headers.js';
import type { FaultTag } from '../wire/http.js';
import type { LargeContent } from '../wire/large-content.js';
import { bodyFields } from './bodies/fields.js';
import type { Inspection } from './bodies/inspect.js';
import type { Call } from './call.js';
import type { RunContext } from './context.js';
import type { Meaning } from './profile.js';

export type RecordContext = RunContext<
  'journal' | 'secrets' | 'storesBodies' | 'bodies' | 'arming' | 'placement'
>;

const LONGEST_NAME = 200;
/** Messages are stored as plain text: they have no content type, and their spacing may matter. */
const AS_SENT = 'text/plain';
/** What the SSE standard calls an event with no `event:` name. */
const UNNAMED = 'message';

/** A message with the directory and attempt that it belonged to when it arrived. */
export interface SeenMessage {
  wire: WireMessage;
  attempt: string | undefined;
  cleanUp?: true;
  directory: string | undefined;
  session: string | undefined;
  meaning: Meaning & { eventName?: string };
  /** A fault that affected it before any message rule saw it, such as a hold that it queued behind. */
  tag?: FaultTag;
}

type MessageIds = Pick<
  EntryOf<'message'>,
  | 'transport'
  | 'upstream'
  | 'attempt'
  | 'exchange'
  | 'label'
  | 'path'
  | 'direction'
  | 'event'
  | 'eventName'
  | 'kind'
  | 'session'
>;

/**
 * The scope for a stream's messages. A route such as a terminal's has secrets in its JSON bodies, but
 * free text in its messages.
 */
export function freeTextScope(scope: SecretScope): SecretScope {
  return { ...scope, carriesSecrets: false };
}

/** Writes the lines for one direction of a stream. Only this class tags a message as injected. */
export class MessageRecord {
  #stream: Subject;
  #scope: SecretScope;
  /** The name of a message that has neither a name nor a type. */
  #unnamed: string | undefined;
  #arrived = 0;
  /** The large message whose redaction the worker thread has just finished. */
  #inspected: { content: LargeContent; inspection: Inspection } | undefined;

  constructor(
    private readonly run: RecordContext,
    private readonly call: Call,
    private readonly direction: Direction,
    isFreeText = true,
  ) {
    this.#stream = { ...call.subject, message: { direction, json: undefined } };
    const isKind = call.endpoint.profile.vocabulary.kinds.some(({ id }) => id === UNNAMED);
    if (!isKind && isEventStreamType(call.replyTap?.contentType)) this.#unnamed = UNNAMED;
    this.#scope = isFreeText ? freeTextScope(call.scope) : call.scope;
  }

  /** Whether a rule could fire on the next message. */
  get isWatched(): boolean {
    return this.run.arming.watches(this.#stream);
  }

  /**
   * Has the worker thread parse and redact a large message. The redaction is up to date only during
   * `onDone`, so a message that a rule holds for longer is redacted again when it is written.
   */
  inspect(content: LargeContent, onDone: () => void): void {
    const headers = ['content-type', AS_SENT];
    const needs = { json: true, view: this.call.route.readsView };
    const body = { source: [content.source], headers, scope: this.#scope, needs };
    const take = (inspection: Inspection): void => {
      content.parsed = inspection.body?.content;
      this.#inspected = { content, inspection };
      onDone();
      if (this.#inspected?.content === content) this.#inspected = undefined;
    };
    this.run.bodies.inspectBody({ body }, { onDone: take });
  }

  /** Asks the profile what a message is, and finds its attempt. */
  see(wire: WireMessage, native = true): SeenMessage {
    const { direction } = this;
    const meaning: SeenMessage['meaning'] = this.call.route.message(
      wire,
      direction,
      native,
      this.#unnamed,
    );
    const { directory, attempt, cleanUp } = this.run.placement.ofMessage(meaning);
    const event = (meaning.event = (meaning.event ?? wire.name)?.slice(0, LONGEST_NAME));
    const name = wire.name?.slice(0, LONGEST_NAME);
    meaning.eventName = name === event ? undefined : name;
    if (!event && !name && !wire.content.uninspected) meaning.eventName = this.#unnamed;
    const session = meaning.session?.slice(0, LONGEST_NAME);
    return { wire, attempt, cleanUp, directory, session, meaning };
  }

  /** Call once for each message that arrives. In a replay, returns the fault that was recorded on it. */
  nextRecordedFault(): FaultTag | undefined {
    return this.direction === 'to-client'
      ? this.call.recordedFaults.get(++this.#arrived)
      : undefined;
  }

  pick(seen: SeenMessage): Claim | undefined {
    if (seen.cleanUp) return undefined;
    const { arming } = this.run;
    const isArmed = arming.of(seen.attempt).length > 0 || arming.of(undefined).length > 0;
    const { vocabulary } = this.call.endpoint.profile;
    return isArmed ? arming.pick(this.#subjectOf(seen), seen.attempt, vocabulary) : undefined;
  }

  fire(seen: SeenMessage, tag: FaultTag, replayed?: true): RecordOf<'fault'> {
    this.call.messageWasInjected(tag, seen.attempt);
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
    armed.unclaim(reason, this.#stream, seq);
  }

  /** Appends a `message` line. If a rule changed the message, `native` is the original. */
  write(seen: SeenMessage, tag = seen.tag, delivered = true, native?: SeenMessage): void {
    const { run } = this;
    const { content, fields, binary } = seen.wire;
    const { transport, exchange, label, path } = this.call.ids;
    const original = native && this.#native(native);
    const ready = this.#inspected?.content === content ? this.#inspected.inspection : undefined;
    const stored = ready?.body?.fields() ?? bodyFields(content, AS_SENT, this.#scope, run);
    // The fields are listed one by one, because a spread is slow and this runs for every message.
    const entry: EntryOf<'message'> = {
      type: 'message',
      transport,
      upstream: this.call.endpoint.name,
      attempt: seen.attempt,
      cleanUp: seen.cleanUp,
      exchange,
      label,
      path,
      direction: this.direction,
      event: seen.meaning.event,
      eventName: seen.meaning.eventName,
      kind: seen.meaning.kind,
      session: seen.session,
      directory: seen.directory,
      facts: seen.meaning.facts,
      factProblems: seen.meaning.factProblems,
      contains: seen.meaning.contains,
      origin: tag ? INJECTED : this.call.endpoint.origin,
      injected: tag !== undefined,
      rule: tag?.rule,
      action: tag?.action,
      delivered: delivered ? undefined : false,
      bytes: content.bytes?.length,
      binary: binary || undefined,
      fields: run.storesBodies ? fields : undefined,
      native: original,
      body: stored.body,
      bodyEncoding: stored.bodyEncoding,
      uninspected: stored.uninspected,
    };
    run.journal.append(entry, ready?.largeFields);
  }

  #native({ wire, meaning, session }: SeenMessage): EntryOf<'message'>['native'] {
    const { event, eventName, kind, facts } = meaning;
    const stored = asPlainValue(bodyFields(wire.content, AS_SENT, this.#scope, this.run));
    return { event, eventName, kind, facts, session, ...stored };
  }

  #subjectOf({ wire, directory, session, meaning }: SeenMessage): Subject {
    const { direction } = this;
    const { event, eventName, kind, facts, contains } = meaning;
    const { json, text } = wire.content;
    const message = { direction, event, eventName, kind, facts, contains, json, text };
    // On stdio no request opened the stream, so the method is the message's own.
    const method = this.#stream.method || (wire.name ?? '');
    const { label, path, query, headers, body, transport, connection } = this.#stream;
    return {
      upstream: this.call.endpoint.name,
      label,
      method,
      path,
      query,
      headers,
      directory,
      session,
      body,
      transport,
      connection,
      direction: this.#stream.direction,
      message,
    };
  }

  #ids({ attempt, session, meaning }: SeenMessage): MessageIds {
    const { transport, exchange, label, path } = this.call.ids;
    const { direction } = this;
    const { event, eventName, kind } = meaning;
    return {
      transport,
      upstream: this.call.endpoint.name,
      attempt,
      exchange,
      label,
      path,
      direction,
      event,
      eventName,
      kind,
      session,
    };
  }
}
