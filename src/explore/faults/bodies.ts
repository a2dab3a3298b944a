// The reply starts well, with its real status and headers, and then its body goes wrong.
import type { RuleSettings, StepFault, StepSite } from './fault.js';

type Ending = 'close' | 'reset' | 'clean' | 'stall';

const hasPlainBody = ({ reply }: StepSite): boolean => reply?.events === 0 && reply.bytes > 1;
const hasHttpBody = (site: StepSite): boolean => hasPlainBody(site) && !site.target.isStdio;
/** A stream of one event needs no fault before its first, because that event gets its own. */
const hasLongStream = ({ reply }: StepSite): boolean =>
  reply !== undefined && reply.events > 1 && (reply.hasEnded || reply.hasFinalMarker);

function halfOfBody(ending: Ending): RuleSettings {
  return { action: 'truncate', fraction: 0.5, ending };
}

export const bodyCut: StepFault = {
  on: 'step',
  name: 'body-cut',
  category: 'broken-body',
  describe: (request) => `the reply to ${request} is cut off halfway`,
  appliesTo: hasPlainBody,
  rule: () => halfOfBody('close'),
  priority: () => 15,
};

export const bodyReset: StepFault = {
  on: 'step',
  name: 'body-reset',
  category: 'broken-body',
  describe: (request) => `the reply to ${request} is reset halfway`,
  appliesTo: hasHttpBody,
  rule: () => halfOfBody('reset'),
  priority: () => 42,
};

export const bodyShort: StepFault = {
  on: 'step',
  name: 'body-short',
  category: 'short-body',
  describe: (request) => `the reply to ${request} ends cleanly halfway`,
  appliesTo: hasHttpBody,
  rule: () => halfOfBody('clean'),
  priority: () => 32,
  // Half of a JSON document does not parse, but half of a text is still a text.
  looksLikeValidReply: ({ reply }) => !reply?.isJson,
};

export const bodyStall: StepFault = {
  on: 'step',
  name: 'body-stall',
  category: 'silent-body',
  describe: (request) => `the reply to ${request} stalls halfway`,
  appliesTo: hasHttpBody,
  rule: () => halfOfBody('stall'),
  priority: () => 22,
};

/** Finds a timeout that stops at the headers, when the idle timeout starts only with the first byte. */
export const headersOnly: StepFault = {
  on: 'step',
  name: 'headers-only',
  category: 'silent-body',
  describe: (request) => `${request} gets its headers and then nothing`,
  appliesTo: (site) => site.isRepresentative && (hasHttpBody(site) || hasLongStream(site)),
  rule: () => ({ action: 'truncate', bytes: 0, ending: 'stall' }),
  priority: () => 65,
};

export const emptyStream: StepFault = {
  on: 'step',
  name: 'empty-stream',
  category: 'short-body',
  describe: (request) => `the stream of ${request} ends cleanly before its first event`,
  appliesTo: hasLongStream,
  rule: () => ({ action: 'truncate', bytes: 0, ending: 'clean' }),
  priority: () => 52,
  looksLikeValidReply: ({ reply }) => !reply?.hasFinalMarker,
};

/** A subscription that has sent no event has none to be cut at, but its connection can still break. */
export const idleCut: StepFault = {
  on: 'step',
  name: 'idle-cut',
  category: 'broken-body',
  describe: (request) => `the stream of ${request} is cut while it is idle`,
  appliesTo: ({ reply }) => reply?.isSse === true && reply.events === 0 && !reply.hasEnded,
  rule: () => ({ action: 'truncate', bytes: 0, ending: 'close' }),
  priority: () => 16,
  onEveryRpcCall: true,
};

export const partialEvent: StepFault = {
  on: 'step',
  name: 'partial-event',
  category: 'short-body',
  describe: (request) => `the stream of ${request} stops inside an event`,
  appliesTo: ({ reply }) => reply !== undefined && reply.events > 0 && reply.hasEnded,
  rule({ reply }) {
    const { bytes = 0, events = 1, hasFinalMarker = false } = reply ?? {};
    // The middle of the middle event, if the events are of about the same size.
    const share = (Math.floor((events - 1) / 2) + 0.5) / events;
    // Parsers drop an unfinished event, so with no final marker a clean end could not be detected.
    const ending = hasFinalMarker ? 'clean' : 'close';
    return { action: 'truncate', bytes: Math.floor(bytes * share), ending };
  },
  priority: () => 54,
};

export const emptyList: StepFault = {
  on: 'step',
  name: 'empty-list',
  category: 'changed-content',
  describe: (request) => `${request} gets an empty list`,
  appliesTo: ({ target, reply }) =>
    reply?.isJson === true && !target.hasSideEffects && (target.isRpc || !target.api),
  rule: () => ({ action: 'empty-list' }),
  priority: () => 100,
  looksLikeValidReply: () => true,
};
