import * as bodies from './bodies.js';
import * as errorReplies from './error-replies.js';
import type { Fault } from './fault.js';
import * as missingReplies from './missing-replies.js';
import * as streams from './streams.js';

/**
 * Every fault that `explore` tries, in the order of the report's columns. To add one, write it in
 * a file of similar faults or in a new one, and list it here. `fault.ts` explains the fields.
 */
export const faults: readonly Fault[] = [
  errorReplies.error,
  errorReplies.errors,
  errorReplies.rateLimit,
  errorReplies.gatewayError,
  errorReplies.gatewayErrors,
  errorReplies.rpcError,
  missingReplies.reset,
  missingReplies.resets,
  missingReplies.noAnswer,
  missingReplies.noAnswers,
  missingReplies.lostReply,
  bodies.bodyCut,
  bodies.bodyReset,
  bodies.bodyShort,
  bodies.bodyStall,
  bodies.headersOnly,
  bodies.emptyStream,
  bodies.idleCut,
  bodies.partialEvent,
  bodies.emptyList,
  streams.cut,
  streams.streamReset,
  streams.earlyEnd,
  streams.errorEvent,
  streams.stall,
  streams.heartbeats,
  streams.delay,
  streams.lost,
  streams.doubled,
];
