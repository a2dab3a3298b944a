/**
 * A profile tells the engine what a service's traffic means. For each request or message, it gives the
 * session and directory, the label, the facts to record, whether the body is needed, where the secrets
 * are, and what an error reply looks like.
 *
 * A `Profile` has no state. It makes an `Observer` for each run, which makes a `Route` for each request.
 * Verdicts and reports never call a profile. They read its vocabulary, which the capture stores.
 */
import type { AttributionHints } from './attempts/placement.js';
import type { Sessions } from './attempts/sessions.js';
import type { AgentTurns } from './attempts/turns.js';
import type { Direction } from '../model/match.js';
import type { ContainedEvent, RecordOf } from '../model/records.js';
import type { Facts } from '../model/summary.js';
import type { PrivacyPolicy } from '../redaction/policy.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Dialect } from '../rules/dialect.js';
import type { Subject } from '../rules/matcher.js';
import type { Content } from '../wire/content.js';
import type { WireMessage } from '../wire/framing.js';
import type { ReplyHead } from '../wire/http.js';

export interface Profile extends Dialect {
  privacy: PrivacyPolicy;
  /** The ID of a built-in rule, which the start-up banner suggests trying. */
  exampleRule?: string;
  /** Called once for each endpoint in each run. */
  observe(knowledge: Knowledge): Observer;
}

/** The state of a run that profiles read and add to. */
export interface Knowledge {
  sessions: Sessions;
  secrets: Secrets;
  /** Puts one of the vocabulary's `about` facts in the manifest. */
  learn(key: string, value: string | number): void;
  /** Reports that a size limit made the profile drop state that a directory's labels depend on. */
  forgot(directory: string, reason: string): void;
}

export interface Observer {
  /** Must have no side effects, because it may be called before the body is read and again after. */
  route(request: Subject, body: Content | undefined): Route;
  /** Set by a profile whose labels depend on the position of a request in an agent's turn. */
  turns?: AgentTurns;
}

export interface ExtractedFacts {
  facts?: Facts;
  /** Why a fact is missing, or cannot be relied on. */
  factProblems?: Record<string, string>;
}

export interface ReplyFacts extends ExtractedFacts {
  /** The reply has a successful status, and holds a JSON-RPC error. */
  rpcError?: RecordOf<'response'>['rpcError'];
}

/** What a profile makes of one message on a stream. */
export interface Meaning
  extends ExtractedFacts, Pick<AttributionHints, 'session' | 'directory' | 'root'> {
  /** The message's own type. */
  event?: string;
  kind?: string;
  /** For a message that carries a batch of events: each one, so that it can be expected on its own. */
  contains?: ContainedEvent[];
}

/** One request, as its profile reads it. */
export interface Route {
  /** The request's body must be read before the request can be recorded. */
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  /** The route reads bodies through `bodyView`. Other routes can rely only on a body's `json`. */
  readonly readsView?: boolean;
  /** Every key that the route reads in a reply, at any depth. The reply's `json` may lack all others. */
  readonly replyKeys?: string[];
  readonly attributionHints: AttributionHints;
  /** Identifies a call that a later request can cancel, as in MCP. */
  readonly callId?: string;
  /** The `callId` of the call that this request cancels. */
  readonly cancels?: string;
  /** Called once, as the request is recorded. `takesAll` is true if its attempt takes all traffic. */
  label(directory: string | undefined, takesAll: boolean): string | undefined;
  requestFacts(): ExtractedFacts;
  /**
   * Called as the request goes to the upstream. It is not called if a rule answers the request instead.
   */
  forwarded?(): void;
  /** The facts of a complete reply. `injected` is true if a rule changed it. */
  replyFacts(head: ReplyHead, body: Content, injected: boolean): ReplyFacts;
  /** Called with the upstream's own reply, if that is a success. */
  learn(head: ReplyHead, body: Content): void;
  /**
   * Interprets a message on this request's stream. `native` is false for a message that a rule made, and
   * the profile must learn nothing from such a message. `unnamed` is the name to use for a message that
   * has neither a name nor a type.
   */
  message(message: WireMessage, direction: Direction, native: boolean, unnamed?: string): Meaning;
  errorBody(status: number, message: string): unknown;
}
