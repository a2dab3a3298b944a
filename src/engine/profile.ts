/**
 * A profile says what a service's traffic means. The engine asks it six things about a request or
 * message: where it belongs, its label, its facts, whether its body is needed, where its secrets sit,
 * and what an error looks like. What verdicts need of it is its vocabulary, which the capture keeps.
 */
import type { AttributionHints } from './attempts/placement.js';
import type { Sessions } from './attempts/sessions.js';
import type { AgentTurns } from './attempts/turns.js';
import type { Direction } from '../model/match.js';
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
  /** A shipped rule for the banner's example. */
  exampleRule?: string;
  /** Called once for each run. */
  observe(knowledge: Knowledge): Observer;
}

/** What a run knows, and a profile adds to. */
export interface Knowledge {
  sessions: Sessions;
  secrets: Secrets;
  /** Puts one of the vocabulary's `about` facts in the manifest. */
  learn(key: string, value: string | number): void;
  /** Says that a bounded table has let go of something that a directory's labels rest on. */
  forgot(directory: string, reason: string): void;
}

export interface Observer {
  /** Changes nothing: it may be asked before the body is read, and again after. */
  route(request: Subject, body: Content | undefined): Route;
  /** Where labels are counted by turn. */
  turns?: AgentTurns;
}

export interface ExtractedFacts {
  facts?: Facts;
  /** Why a fact is missing, or cannot be relied on. */
  factProblems?: Record<string, string>;
}

export interface Meaning extends ExtractedFacts, Pick<AttributionHints, 'session' | 'directory'> {
  /** The message's own type. */
  event?: string;
  kind?: string;
}

/** One request, as its profile reads it. */
export interface Route {
  /** The request's body must be read before the request can be recorded. */
  readonly readsRequest: boolean;
  readonly readsReply: boolean;
  /** It reads bodies through `bodyView`. Any other route gets only the `json` of a large body. */
  readonly readsView?: boolean;
  /** Every key, at any depth, that it reads in a reply. A large one's `json` has no others. */
  readonly replyKeys?: string[];
  readonly attributionHints: AttributionHints;
  /** Called once, as the request is recorded. `takesAll` says that its attempt names no directory. */
  label(directory: string | undefined, takesAll: boolean): string | undefined;
  requestFacts(): ExtractedFacts;
  /** Called as the request goes to the upstream, which one that a rule answered never does. */
  forwarded?(): void;
  /** Of a whole reply. `injected` says that a rule had a hand in it. */
  replyFacts(head: ReplyHead, body: Content, injected: boolean): ExtractedFacts;
  /** Called with the upstream's own reply, if that is a success. */
  learn(head: ReplyHead, body: Content): void;
  /**
   * Of a message on this request's stream. One that a rule made is not `native`, and teaches nothing.
   * `unnamed` is what it answers to if it has neither a name nor a type.
   */
  message(message: WireMessage, direction: Direction, native: boolean, unnamed?: string): Meaning;
  errorBody(status: number, message: string): unknown;
}
