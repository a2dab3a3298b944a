import type { Claim } from '../attempts/arming.js';
import { roundMs } from '../model/duration.js';
import type { ErrorFacts } from '../model/errors.js';
import {
  INJECTED,
  type EntryOf,
  type Outcome,
  type RecordOf,
  type Releaser,
} from '../model/records.js';
import { replyFacts, requestFacts, serverVersion } from '../profiles/opencode/facts.js';
import { isListRead, readsReply } from '../profiles/opencode/routes.js';
import { secretScope, type SecretScope } from '../profiles/opencode/secrets.js';
import { learnHeaders, redactHeaders } from '../privacy/headers.js';
import { learnBody } from '../privacy/bodies.js';
import { redactTarget } from '../privacy/text.js';
import type { Content } from '../wire/content.js';
import { headerValue } from '../wire/headers.js';
import { isSuccess, type FaultTag, type ReplyHead } from '../wire/http.js';
import type { Arrival } from '../transports/http/arrival.js';
import { bodyFields, BodyTap } from './body-tap.js';
import type { Run } from './run.js';

export interface Ending {
  outcome: Outcome;
  error?: ErrorFacts;
  cutBy?: Releaser;
}

/** Writes one exchange's lines. It is the one place that tags an exchange as injected. */
export class ExchangeRecord {
  readonly request: Pick<RecordOf<'request'>, 'seq' | 't' | 'method' | 'url'>;
  readonly ids: { attempt?: string; exchange: number; label?: string; session?: string };
  readonly scope: SecretScope;
  /** The rule that was picked, until it fires or is skipped. */
  claim: Claim | undefined;
  /** The first fault on the exchange, or on any of its messages. */
  tag: FaultTag | undefined;
  requestTap: BodyTap | undefined;
  replyTap: BodyTap | undefined;
  /** Why a stream's messages are not being read. */
  uninspected: string | undefined;

  #head: ReplyHead | undefined;
  #isStream = false;
  #native: EntryOf<'response'>['native'];

  /** One synchronous step: attribute, label, pick a rule, write `request`. */
  constructor(
    private readonly run: Run,
    private readonly arrival: Arrival,
  ) {
    const { route, subject, content } = arrival;
    const { headers, session } = subject;
    const place = run.placement.ofRequest(route, arrival.named);
    const { attempt, directory, attribution } = place;
    const label = run.placement.label(route, place);
    subject.label = label;
    subject.directory = directory;
    this.ids = { attempt, exchange: ++run.lastExchange, label, session };
    this.scope = secretScope(subject.path);
    this.claim = run.arming.pick(subject, attempt);

    learnHeaders(headers, run.secrets);
    if (arrival.hasBody && !content) this.requestTap = new BodyTap(headers, this.#readsAllBodies);
    const entry: EntryOf<'request'> = {
      type: 'request',
      attempt,
      exchange: this.ids.exchange,
      label,
      method: subject.method,
      url: arrival.target,
      directory,
      session,
      attribution,
      facts: requestFacts(route, content?.json),
    };
    const body =
      content && bodyFields(content, headerValue(headers, 'content-type'), this.scope, run);
    if (run.storesBodies) {
      // The URL may mark a secret that a header quotes.
      entry.url = redactTarget(entry.url, run.secrets, label !== undefined);
      entry.headers = redactHeaders(headers, run.secrets);
    }
    const { seq, t, method, url } = run.journal.append(body ? Object.assign(entry, body) : entry);
    this.request = { seq, t, method, url };
  }

  get #readsAllBodies(): boolean {
    return this.run.storesBodies || this.scope.carriesSecrets;
  }

  /** Whether the upstream's own body has something to tell, even if the client never gets it. */
  get readsNativeBody(): boolean {
    return readsReply(this.arrival.route) || this.scope.carriesSecrets;
  }

  fire(): RecordOf<'fault'> {
    const { armed } = this.claim as Claim;
    this.claim = undefined;
    armed.fired++;
    this.tag = armed.tag;
    return this.run.journal.append({ type: 'fault', ...this.ids, ...armed.tag, origin: INJECTED });
  }

  skip(reason: string): void {
    if (!this.claim) return;
    const { armed } = this.claim;
    this.claim = undefined;
    armed.unclaim(reason, this.arrival.subject, this.request.seq);
    this.run.journal.append({ type: 'fault.skipped', ...this.ids, ...armed.tag, reason });
  }

  wasInjected(tag: FaultTag): void {
    this.tag ??= tag;
    this.run.journal.append({
      type: 'fault',
      ...this.ids,
      ...tag,
      origin: INJECTED,
      replayed: true,
    });
  }

  /** The upstream's reply, seen by a rule before the client gets anything. */
  sawNative(head: ReplyHead, content: Content = {}): void {
    const { route } = this.arrival;
    learnHeaders(head.headers, this.run.secrets);
    learnBody(content, this.scope, this.run.secrets);
    this.#learn(head.status, content);
    const facts = isListRead(route) ? replyFacts(route, head.status, content) : {};
    this.#native = { status: head.status, facts };
  }

  /** The head that the client gets. */
  sawHead(head: ReplyHead, isStream: boolean): void {
    const { run, arrival, ids } = this;
    this.#head = head;
    this.#isStream = isStream;
    learnHeaders(head.headers, run.secrets);
    // A rule's own reply to a step is read too, to tell whether a client could use it.
    const isNeeded =
      this.#readsAllBodies || readsReply(arrival.route) || (!!this.tag && !!ids.label);
    this.replyTap = new BodyTap(head.headers, isNeeded && !isStream);
    if (!isStream) return;
    run.journal.append({
      type: 'response.start',
      ...ids,
      status: head.status,
      contentType: this.replyTap.contentType,
      headers: run.storesBodies ? redactHeaders(head.headers, run.secrets) : undefined,
      uninspected: this.uninspected,
    });
  }

  /** `nativeHead` is true when the client got the upstream's own head. */
  respond({ outcome, error, cutBy }: Ending, nativeHead: boolean): void {
    this.skip(`the exchange ended first (${outcome})`);
    const { run, ids, tag, replyTap, requestTap } = this;
    const head = this.#head;
    const sent = requestTap?.content();
    const sentFields = sent && bodyFields(sent, requestTap?.contentType, this.scope, run);
    const content = this.#isStream ? undefined : replyTap?.content();
    const whole = outcome === 'complete' && head ? content : undefined;
    if (head && outcome === 'complete' && nativeHead && !this.#native)
      this.#learn(head.status, whole);
    const native = tag && (outcome !== 'complete' || !nativeHead) ? this.#native : undefined;
    const entry: EntryOf<'response'> = {
      type: 'response',
      attempt: ids.attempt,
      exchange: ids.exchange,
      label: ids.label,
      session: ids.session,
      origin: tag ? INJECTED : run.upstream.origin,
      injected: tag !== undefined,
      outcome,
      status: head?.status,
      durationMs: roundMs(run.journal.now() - this.request.t),
      bytes: replyTap?.bytes ?? 0,
      contentType: replyTap?.contentType,
      facts: head && whole ? this.#facts(head.status, whole) : {},
    };
    if (tag) Object.assign(entry, tag, { cutBy, native });
    if (error) entry.error = error;
    if (this.uninspected) entry.uninspected = this.uninspected;
    const body = content && bodyFields(content, replyTap?.contentType, this.scope, run);
    if (run.storesBodies && head) entry.headers = redactHeaders(head.headers, run.secrets);
    if (body) Object.assign(entry, body);
    if (sentFields) {
      entry.requestBody = sentFields.body;
      entry.requestBodyEncoding = sentFields.bodyEncoding;
      entry.requestUninspected = sentFields.uninspected;
    }
    run.journal.append(entry);
  }

  #facts(status: number, content: Content): EntryOf<'response'>['facts'] {
    const { route } = this.arrival;
    // A native reply to a post is not judged, so that both body modes give the same verdict.
    return isListRead(route) || this.tag ? replyFacts(route, status, content) : {};
  }

  #learn(status: number, content: Content | undefined): void {
    const { route, content: sent } = this.arrival;
    if (route.kind === 'other' || !isSuccess(status)) return;
    this.run.sessions.learnFromExchange(route, sent?.json, content?.json);
    const version = serverVersion(route, content?.json);
    if (version) this.run.capture.sawVersion(this.run.secrets.scrub(version).slice(0, 100));
  }
}
