// What a file in apis/ provides, so that the `http` profile understands one kind of traffic.
import type { Meaning, Route } from '../../engine/profile.js';
import type { MessageKind } from '../../model/apis.js';
import type { ApiTraits, LabelTraits } from '../../model/vocabulary.js';
import type { Subject } from '../../rules/matcher.js';
import type { Content } from '../../wire/content.js';

export interface Api {
  traits: ApiTraits;
  /** Those of its step names that need traits of their own, such as `background`. */
  labels?: LabelTraits[];
  /** Called once for each run. The recogniser keeps whatever it learns from the traffic. */
  observe(): Recogniser;
}

export interface Recogniser {
  /** Whether it needs the body to tell. The proxy then holds the request until it has all of it. */
  needsBody?(request: Subject): boolean;
  /**
   * `body` is given only if some API needed it. This may be called several times for one request,
   * so it must have no side effects.
   */
  recognise(request: Subject, body: Content | undefined): Recognised | undefined;
}

export interface ApiMessage extends Pick<Meaning, 'event' | 'facts'> {
  kind?: MessageKind;
}

/** What an API knows about one request. */
export interface Recognised extends Pick<Route, 'callId' | 'cancels'> {
  /** The ID in the API's traits. Plain HTTP has none. */
  api?: string;
  /** The step's name, if that is not its method and path. */
  name?: string;
  /** Sending it twice may do the work twice. */
  isWrite: boolean;
  /** Its sender expects no answer, as with a JSON-RPC notification. */
  isOneWay?: boolean;
  /** The body with which the service itself would send this status. */
  errorBody?(status: number, message: string): unknown;
  /** Reads one JSON message of the reply's stream. `isNative` is false if a rule made it. */
  readMessage?(json: unknown, isNative: boolean): ApiMessage | undefined;
  /** Called as the request goes to the upstream. */
  forwarded?(): void;
  /** A reply with a successful status may still be a JSON-RPC error, so it has to be read. */
  isRpcCall?: boolean;
  /** Gets the JSON of a successful reply. */
  learn?(json: unknown): void;
}
