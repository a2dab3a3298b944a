/**
 * What verdicts need to know about agent servers. Such a server keeps sessions. A prompt starts a
 * turn in a session, and the turn's events arrive later, on a stream. A prompt can also wait in a
 * queue, and a turn can start child sessions that go on working after it.
 *
 * So the traffic alone does not say whose an event is, or whether more are to come.
 * child-sessions.ts decides which events belong to an attempt's session and its descendants.
 * pending-work.ts decides whether those sessions still had work to do. late-prompts.ts finds, for
 * reports, a prompt that came just after its attempt ended. All three learn the names of steps and
 * events from the profile's vocabulary, and know no product.
 */
export { eventsByAncestry, hasUnknownRoot, untracedSessionGap } from './child-sessions.js';
export { hasPendingWork } from './pending-work.js';
