import type { Observer, Profile } from './profile.js';
import type { Upstream } from './upstream.js';

/**
 * One service behind the proxy: where its requests go, and how its traffic is understood.
 *
 * A transport chooses the endpoint as a request arrives, usually by the port that it came in on, and
 * the call carries it from there. Endpoints outlive runs. All endpoints of a run share its capture,
 * attempts, rules, sessions and secrets.
 */
export interface Endpoint {
  /** The name that the user gave the upstream, if any. */
  readonly name: string | undefined;
  readonly upstream: Upstream;
  readonly profile: Profile;
}

/** There is always at least one. */
export type Endpoints = readonly [Endpoint, ...Endpoint[]];

/** An endpoint together with the state that one run keeps for it. */
export interface ObservedEndpoint extends Endpoint {
  readonly observer: Observer;
  /** The `origin` of every line that no rule changed. */
  readonly origin: string;
}
